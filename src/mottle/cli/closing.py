"""What a run prints at its end."""

import math
from collections.abc import Iterable, Sequence
from pathlib import Path

import typer

from mottle.records import Estimate
from mottle.result import Result


def show_table(rows: Sequence[Sequence[str]]) -> None:
    """Print rows in aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        typer.echo("  ".join(_printable(cell).ljust(width) for cell, width in zip(row, widths, strict=True)).rstrip())


def show_results(results: Sequence[Result], folder: Path) -> None:
    """Print each image's phases with their fractions."""
    for result in results:
        typer.secho(_printable(result.image.name), bold=True)
        show_table([("Label", "Phase", "Grey level", "Fraction (95% interval)"), *_rows(result)])
        typer.echo()
    typer.echo(f"Results are in {folder}")


def show_warnings(results: Sequence[Result]) -> None:
    """Print each warning once on standard error, with the names of its images unless it concerns them all."""
    concerned: dict[str, list[str]] = {}
    for result in results:
        for notice in dict.fromkeys(result.warnings):
            concerned.setdefault(notice.message, []).append(result.image.name)
    for message, names in concerned.items():
        about = "" if len(names) == len(results) else f" ({', '.join(names)})"
        typer.secho(_printable(f"Warning{about}: {message}"), fg="yellow", err=True)


def percent(estimate: Estimate, row: int) -> str:
    """A fraction with its interval, to as many decimals as the interval's width supports."""
    value, low, high = (100 * float(part[row]) for part in (estimate.value, estimate.low, estimate.high))
    decimals = min(max(1 - math.floor(math.log10(high - low)), 1), 4) if high > low else 2
    interval = f" ({low:.{decimals}f} to {high:.{decimals}f})" if math.isfinite(high - low) else ""
    return f"{value:.{decimals}f}%{interval}"


def _rows(result: Result) -> Iterable[tuple[str, ...]]:
    for row, phase in enumerate(result.phases):
        levels = ", ".join(f"{level:.5g}" for level in phase.level[:4]) + (", ..." if len(phase.level) > 4 else "")
        yield str(phase.label), phase.name, levels, percent(result.fractions, row)


def _printable(text: str) -> str:
    """Names come from files, and must not steer the terminal."""
    return "".join(letter if letter.isprintable() else "?" for letter in text)
