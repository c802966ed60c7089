"""`mottle compare`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import mottle
from mottle.cli.options import Measure, Overwrite
from mottle.core.errors import InputError

if TYPE_CHECKING:
    from mottle.api.comparison import Comparison, Difference
    from mottle.api.result import Result
    from mottle.core.progress import Progress
    from mottle.report.table import Row
    from mottle.result.segmentation import Segmentation

_PARTS = ("first", "second", "difference")


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The saved results of the first specimen.")],
    other: Annotated[Path | None, Argument(metavar="[DIR]", help="Those of the second, if they are apart.")] = None,
    first: Annotated[str, Option(metavar="NAMES", help="The first specimen's images, as in 'annealed*'.")] = "*",
    second: Annotated[str, Option(metavar="NAMES", help="The second specimen's images.")] = "*",
    out: Annotated[Path | None, Option("--out", "-o", metavar="DIR", help="Also write the tables there.")] = None,
    overwrite: Overwrite = False,
    measure: Measure = "default",
) -> None:
    """Give the difference in phase fractions and other measurements between two specimens.

    Each image is one field of its specimen. It is best to segment both specimens in one run, so that a label means
    the same in both, and to tell them apart here with --first and --second.
    """
    from mottle.api.loader import load_all, named

    saved = load_all(folder)
    together = other is None or other.resolve() == folder.resolve()
    ours, theirs = named(saved, first), named(saved if together or other is None else load_all(other), second)
    if shared := [result.image.name for result in ours if result in theirs]:
        raise InputError(f"{shared[0]} is in both specimens; give two folders, or choose with --first and --second.")
    comparison = mottle.compare(ours, theirs, measurements=measure)
    _measure([result for specimen in comparison.specimens for result in specimen.results])
    if out is not None:
        _write(comparison, out, overwrite)
    _show(comparison, ours, theirs)


def _measure(fields: list["Segmentation"]) -> None:
    from mottle.cli.progress import run_job
    from mottle.core.progress import portion

    def job(progress: "Progress") -> None:
        for index, result in enumerate(fields):
            result.quantities(portion(progress, index / len(fields), (index + 1) / len(fields)))

    run_job(job, quiet=False)


def _cells(comparison: "Comparison", found: "Difference") -> Iterator[tuple["Row", "Row", "Row", str]]:
    """Each number of a measurement in the first specimen and the second, their difference, and what that shows."""
    from mottle.report.table import quantity_rows

    quantities = (replace(found.quantity, estimate=getattr(found, part)) for part in _PARTS)
    for first, second, gap in zip(*(quantity_rows(None, comparison.phases, [q]) for q in quantities), strict=True):
        shown = (gap.low or 0) > 0 or (gap.high or 0) < 0
        yield first, second, gap, ("yes" if shown else "not shown") if found.sampled else "needs more fields"


def _show(comparison: "Comparison", ours: list["Result"], theirs: list["Result"]) -> None:
    import numpy as np

    from mottle.cli.printout import show_warnings
    from mottle.cli.tables import show_table
    from mottle.report.notation import interval, material_percentages

    def text(row: "Row", scale: float = 1) -> str:
        return interval(mottle.Estimate(*scale * np.array([[row.value], [row.low], [row.high]], float)), 0)

    show_warnings([*ours, *theirs])
    sides = zip(("First", "Second"), (ours, theirs), comparison.audited, strict=True)
    show_table([(side, ", ".join(r.image.name for r in fields) + " (audited)" * by) for side, fields, by in sides])
    typer.echo("\nThe materials' fractions, with 95% intervals")
    materials = map(material_percentages, comparison.specimens, (comparison.first, comparison.second))
    shares = zip(_cells(comparison, comparison), *materials, strict=True)
    rows: list[tuple[str, ...]] = [(c[0].phase, first, second, text(c[2], 100), c[3]) for c, first, second in shares]
    show_table([("Phase", "First, %", "Second, %", "Second - first, points", "Differs"), *rows])
    for found in (one for one in comparison.measurements[1:] if one.quantity.main):
        typer.echo(f"\n{found.quantity.title}" + f", {found.quantity.unit}" * bool(found.quantity.power))
        rows = [(_place(c[0]), *map(text, c[:3]), c[3]) for c in _cells(comparison, found)]
        show_table([("Phase", "First", "Second", "Second - first", "Differs"), *rows])


def _place(row: "Row") -> str:
    if row.third_label is not None:
        return f"{row.label}, {row.other_label} and {row.third_label}"
    return row.phase if row.axis is None else f"{row.phase}, axis {row.axis}"


def _write(comparison: "Comparison", folder: Path, overwrite: bool) -> None:
    from mottle.io.text import write_csv
    from mottle.io.transaction import staged

    shares = [
        (part, phase.label, phase.name, found.value[row], found.low[row], found.high[row], "1")
        for part, found in ((part, getattr(comparison, part)) for part in _PARTS)
        for row, phase in enumerate(comparison.phases)
    ]
    keys = ["measurement", "label", "phase", "other_label", "third_label", "axis", "position", "position_unit", "unit"]
    header = [*keys, *(part + end for part in _PARTS for end in ("", "_low", "_high")), "differs"]
    rows = (
        [*(getattr(c[0], key) for key in keys), *(x for row in c[:3] for x in (row.value, row.low, row.high)), c[3]]
        for found in comparison.measurements
        for c in _cells(comparison, found)
    )
    with staged(folder, overwrite) as stage:
        write_csv(stage / "comparison.csv", ("measurement", "label", "phase", "value", "low", "high", "unit"), shares)
        write_csv(stage / "differences.csv", header, rows)
