"""What a run prints at its end."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import typer

from mottle.cli.tables import printable, show_table
from mottle.core.image import Image
from mottle.report import notation
from mottle.report.verdict import concerned_images
from mottle.result.pool import Pool
from mottle.result.segmentation import Segmentation


def show_results(results: Sequence[Segmentation], folder: Path) -> None:
    """Print each image's phases with their fractions."""
    tables = [(f"{_heading(result.image)}; verdict: {result.verdict}", _phase_rows(result)) for result in results]
    tables += [(f"All {len(results)} images", _pooled_rows(results))] if len(results) > 1 else []
    for heading, rows in tables:
        typer.secho(printable(heading), bold=True)
        show_table(list(rows))
        typer.echo()
    typer.echo("Intervals are 95%. The material's also allow for how small a sample of it was imaged.")
    typer.echo(f"Results are in {folder}; start with report.html.")


def show_warnings(results: Sequence[Segmentation]) -> None:
    """Print each warning once on standard error, with the names of its images unless it concerns them all."""
    for (_, message), names in concerned_images(results).items():
        about = "" if len(names) == len(results) else f" ({', '.join(names)})"
        typer.secho(printable(f"Warning{about}: {message}"), fg="yellow", err=True)


def _phase_rows(result: Segmentation) -> Iterator[tuple[str, ...]]:
    yield "Label", "Phase", "Grey level", "This image, %", "The material, %"
    shares = notation.percentages(result.fractions), notation.material_percentages(result.specimen)
    for row, phase in enumerate(result.phases):
        levels = ", ".join(f"{level:.5g}" for level in phase.level[:4]) + (", ..." if len(phase.level) > 4 else "")
        yield str(phase.label), phase.name, levels, *(share[row] for share in shares)


def _pooled_rows(results: Sequence[Segmentation]) -> Iterator[tuple[str, ...]]:
    yield "Label", "Phase", "The material, %"
    share = notation.material_percentages(Pool.of(results))
    for row, phase in enumerate(results[0].phases):
        yield str(phase.label), phase.name, share[row]


def _heading(image: Image) -> str:
    scale = "" if image.spacing is None else " of " + " x ".join(f"{step:.4g}" for step in image.spacing)
    kind = "voxels" if len(image.shape) == 3 else "pixels"
    return f"{image.name}: {' x '.join(map(str, image.shape))} {kind}{scale} {image.unit or ''}".rstrip()
