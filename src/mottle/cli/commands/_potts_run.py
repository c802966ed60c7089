"""The course of `mottle potts`: build the model, sample, write, show."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import typer

from mottle import __version__, potts
from mottle.cli.commands._potts_model import levels_of, model_of
from mottle.cli.commands._potts_options import ModelOptions, SamplingOptions
from mottle.cli.inputs import open_inputs
from mottle.cli.job import spare_inputs
from mottle.cli.options import Inputs, RunOptions
from mottle.cli.printout import show_table
from mottle.cli.progress import run_job
from mottle.core.image import Image
from mottle.core.progress import Progress
from mottle.io.maps import Map, map_suffix, write_map
from mottle.io.text import write_csv, write_json
from mottle.io.transaction import SEAL, check_vacant, staged
from mottle.potts.checks import one_of
from mottle.potts.export import require_xarray
from mottle.potts.modes import SEARCHES
from mottle.saving.maps import float_type
from mottle.saving.names import distinctly_named


def sample_files(inputs: Inputs, options: ModelOptions, sampling: SamplingOptions, run: RunOptions) -> None:
    """Everything that can be refused is refused before the sampling."""
    model = model_of(options)
    if sampling.map_estimate is not None:
        one_of(sampling.map_estimate, "--map-estimate", SEARCHES)
    if sampling.netcdf:
        require_xarray()

    def work(progress: Progress) -> tuple[potts.PottsPosterior, list[np.ndarray]]:
        progress("Reading", 0)
        opened = open_inputs(inputs)
        images = distinctly_named(opened.images)
        names = [SEAL, "draws.csv", "traces.png"] + ["posterior.nc"] * sampling.netcdf
        names += [name for image in images for name in _files(image, sampling).values()]
        spare_inputs(inputs, [run.out / name for name in names])
        check_vacant(run.out, names, run.overwrite)
        lengths = {name: getattr(sampling, name) for name in ("draws", "warmup", "chains", "cluster_every")}
        posterior = model.sample(
            images, mask=opened.masks, **lengths, threads=run.threads, rng=run.seed, progress=progress
        )
        search: Any = sampling.map_estimate
        return posterior, posterior.map_estimate(search) if search else []

    posterior, maxima = run_job(work, run.quiet)
    summary = posterior.summary()
    with staged(run.out, run.overwrite) as stage:
        _write_maps(stage, posterior, maxima, sampling)
        _write_draws(stage, posterior, sampling.netcdf)
        write_json(stage / SEAL, _described(posterior, summary, options, sampling))
    if not run.quiet:
        rows = [(name, *_cells(row)) for name, row in summary.items()]
        show_table([("", "Mean", "SD", "2.5%", "97.5%", "R-hat", "ESS"), *rows])
        typer.echo(f"\nResults are in {run.out}")
    for notice in posterior.warnings:
        typer.secho(f"Warning: {notice}", fg="yellow", err=True)


def _files(image: Image, sampling: SamplingOptions) -> dict[str, str]:
    kinds = ["labels", "probabilities", "mean", "variance"] + ["map"] * bool(sampling.map_estimate)
    return {kind: f"{image.name}_{kind}{map_suffix(image)}" for kind in kinds}


def _write_maps(
    folder: Path, posterior: potts.PottsPosterior, maxima: list[np.ndarray], sampling: SamplingOptions
) -> None:
    low, high = float(posterior.levels.min()), float(posterior.levels.max())
    dtype = float_type(low, high)
    for n, image in enumerate(posterior.images):
        maps = {
            "labels": Map.of(posterior.labels[n][None]),
            "probabilities": Map.of(posterior.probabilities[n], limits=(0, 1)),
            "mean": Map.of(posterior.mean[n][None].astype(dtype), limits=(low, high)),
            "variance": Map.of(posterior.variance[n][None].astype(dtype), limits=(0, (high - low) ** 2 / 4)),
        }
        if maxima:
            maps["map"] = Map.of(maxima[n][None].astype(dtype), limits=(low, high))
        for kind, name in _files(image, sampling).items():
            write_map(folder / name, maps[kind], image)


def _write_draws(folder: Path, posterior: potts.PottsPosterior, netcdf: bool) -> None:
    places = np.indices(posterior.draws["beta"].shape)
    columns = [column.ravel().tolist() for column in (*places, *posterior.traces.values())]
    write_csv(folder / "draws.csv", ["chain", "draw", *posterior.traces], zip(*columns, strict=True))
    posterior.plot_traces().savefig(folder / "traces.png", dpi=100)
    if netcdf:
        posterior.to_netcdf(folder / "posterior.nc")


def _described(
    posterior: potts.PottsPosterior,
    summary: dict[str, potts.Marginal],
    options: ModelOptions,
    sampling: SamplingOptions,
) -> dict[str, Any]:
    return {
        "mottle": __version__,
        "command": "potts",
        "settings": asdict(options) | asdict(sampling) | {"levels": levels_of(options.levels), "seed": posterior.seed},
        "images": [
            {"name": image.name, "shape": image.shape, "files": _files(image, sampling)} for image in posterior.images
        ],
        "levels": posterior.levels,
        "parameters": {name: row._asdict() for name, row in summary.items()},
        "table_error": posterior.table_error,
        "converged": posterior.convergence.converged,
        "warnings": [asdict(notice) for notice in posterior.warnings],
    }


def _cells(row: potts.Marginal) -> list[str]:
    """Two digits of the sd, and the rest to the same place."""
    places = 1 - int(np.floor(np.log10(row.sd)))
    return [*(f"{round(value, places):.{max(places, 0)}f}" for value in row[:4]), f"{row.rhat:.3f}", f"{row.ess:.0f}"]
