"""`mottle compare`."""

from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import mottle
from mottle.cli.options import Overwrite
from mottle.core.errors import InputError

if TYPE_CHECKING:
    from mottle.api.comparison import Comparison
    from mottle.result import Result

_TABLE = "comparison.csv"
_PARTS = ("first", "second", "difference")


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The saved results of the first specimen.")],
    other: Annotated[Path | None, Argument(metavar="[DIR]", help="Those of the second, if they are apart.")] = None,
    first: Annotated[str, Option(metavar="NAMES", help="The first specimen's images, as in 'annealed*'.")] = "*",
    second: Annotated[str, Option(metavar="NAMES", help="The second specimen's images.")] = "*",
    out: Annotated[Path | None, Option("--out", "-o", metavar="DIR", help=f"Also write {_TABLE} there.")] = None,
    overwrite: Overwrite = False,
) -> None:
    """Give the difference in phase fractions between two specimens.

    Each image is one field of its specimen. It is best to segment both specimens in one run, so that a label means
    the same in both, and to tell them apart here with --first and --second.
    """
    saved = _load(folder)
    together = other is None or other.resolve() == folder.resolve()
    ours, theirs = _named(saved, first), _named(saved if together or other is None else _load(other), second)
    if shared := [result.image.name for result in ours if result in theirs]:
        raise InputError(f"{shared[0]} is in both specimens; give two folders, or choose with --first and --second.")
    comparison = mottle.compare(ours, theirs)
    if out is not None:
        _write(comparison, out, overwrite)
    _show(comparison, ours, theirs)


def _load(folder: Path) -> list["Result"]:
    loaded = mottle.load(folder)
    return loaded if isinstance(loaded, list) else [loaded]


def _named(results: list["Result"], pattern: str) -> list["Result"]:
    chosen = [result for result in results if pattern == result.image.name or fnmatchcase(result.image.name, pattern)]
    if not chosen:
        raise InputError(f"No image matches {pattern!r}; the names are {[result.image.name for result in results]}.")
    return chosen


def _show(comparison: "Comparison", ours: list["Result"], theirs: list["Result"]) -> None:
    from mottle.cli.printout import show_table, show_warnings
    from mottle.report.notation import interval, percent

    show_warnings([*ours, *theirs])
    sides = zip(("First", "Second"), (ours, theirs), comparison.audited, strict=True)
    show_table([(side, ", ".join(r.image.name for r in fields) + " (audited)" * by) for side, fields, by in sides])
    typer.echo("\nThe materials' fractions, with 95% intervals")
    columns = [percent(getattr(comparison, part)) for part in _PARTS]
    rows = [
        (phase.name, *(interval(column, row) for column in columns), "yes" if comparison.differs[row] else "not shown")
        for row, phase in enumerate(comparison.phases)
    ]
    show_table([("Phase", "First, %", "Second, %", "Second - first, points", "Differs"), *rows])


def _write(comparison: "Comparison", folder: Path, overwrite: bool) -> None:
    from mottle.io.text import write_csv
    from mottle.io.transaction import staged

    rows = [
        (part, phase.label, phase.name, found.value[row], found.low[row], found.high[row], "1")
        for part, found in ((part, getattr(comparison, part)) for part in _PARTS)
        for row, phase in enumerate(comparison.phases)
    ]
    with staged(folder, overwrite) as stage:
        write_csv(stage / _TABLE, ("measurement", "label", "phase", "value", "low", "high", "unit"), rows)
