"""The course of `mottle simulate`."""

from dataclasses import asdict, replace
from typing import Any

import numpy as np
import typer

from mottle import __version__, potts
from mottle.cli.commands._potts_model import levels_of
from mottle.cli.commands._potts_options import Recipe
from mottle.cli.options import RunOptions, numbers
from mottle.cli.progress import run_job
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.core.validation import seed_of, whole_number
from mottle.io import read_mask
from mottle.io.maps import Map, write_map
from mottle.io.text import write_json
from mottle.io.transaction import check_vacant, staged
from mottle.potts.checks import real_number
from mottle.potts.graph import Graph
from mottle.potts.priors import known_levels
from mottle.potts.simulation import check_size, transition
from mottle.saving.maps import float_type

MAX_COUNT = 10_000
_RECORD = "simulation.json"
_BYTES_PER_SITE = 24  # the labels, and the image as it is made


def simulate_files(recipe: Recipe, run: RunOptions) -> None:
    """Write each image, its labels counted from 1, and a record of the settings and the true fractions."""
    graph, grey = Graph.of(numbers(recipe.shape, int, "--shape")), known_levels(levels_of(recipe.levels))
    check_size(graph, _BYTES_PER_SITE)
    beta = round(0.99 * transition(graph, grey.size), 3) if recipe.beta is None else recipe.beta
    noise = 0.4 * np.ptp(grey) / (grey.size - 1) if recipe.noise is None else real_number(recipe.noise, "--noise", 0)
    count = whole_number(recipe.count, "--count", 1, MAX_COUNT)
    stems = ["potts" + f"-{n + 1}" * (count > 1) for n in range(count)]
    names = [_RECORD, *(f"{stem}{kind}.tif" for stem in stems for kind in ("", "_truth"))]
    if recipe.mask is not None and recipe.mask.resolve() in {(run.out / name).resolve() for name in names}:
        raise InputError(f"The results would replace the input {recipe.mask}; choose another folder.")
    check_vacant(run.out, names, run.overwrite)
    blank = Image(graph.inside)
    options: dict[str, Any] = {"sweeps": recipe.sweeps, "method": recipe.method, "threads": run.threads}
    options["mask"] = None if recipe.mask is None else read_mask(recipe.mask, blank)

    def make(stem: str, rng: np.random.Generator, progress: Progress) -> dict[str, Any]:
        labels = potts.simulate(graph.shape, grey.size, beta, **options, rng=rng, progress=progress) + np.uint8(1)
        image = rng.normal(np.append(np.nan, grey)[labels], noise).astype(float_type(grey.min(), grey.max()))
        write_map(stage / f"{stem}.tif", Map.of(image[None]), blank)
        write_map(stage / f"{stem}_truth.tif", Map.of(labels[None]), blank)
        sizes = np.array([np.count_nonzero(labels == label) for label in range(1, grey.size + 1)])
        return {"image": f"{stem}.tif", "truth": f"{stem}_truth.tif", "fractions": sizes / sizes.sum()}

    def work(progress: Progress) -> list[dict[str, Any]]:
        rngs = np.random.default_rng(seed_of(run.seed)).spawn(count)
        return [make(stems[n], rngs[n], portion(progress, n / count, (n + 1) / count)) for n in range(count)]

    with staged(run.out, run.overwrite) as stage:
        images = run_job(work, run.quiet)
        settings = asdict(replace(recipe, beta=beta, noise=noise))
        settings |= {"shape": graph.shape, "levels": grey, "mask": recipe.mask and recipe.mask.name, "seed": run.seed}
        write_json(stage / _RECORD, {"mottle": __version__, "settings": settings, "images": images})
    if not run.quiet:
        typer.echo(f"Beta is {beta:g} and the noise's sd {noise:g}. The images and their truth are in {run.out}")
