"""Saved results, as a user names them."""

from fnmatch import fnmatchcase
from pathlib import Path

from mottle.core.errors import InputError
from mottle.result import Result
from mottle.saving.loader import load


def load_all(folder: Path) -> list[Result]:
    loaded = load(folder)
    return loaded if isinstance(loaded, list) else [loaded]


def named(results: list[Result], pattern: str) -> list[Result]:
    chosen = [result for result in results if pattern == result.image.name or fnmatchcase(result.image.name, pattern)]
    if not chosen:
        raise InputError(f"No image matches {pattern!r}; the names are {[result.image.name for result in results]}.")
    return chosen
