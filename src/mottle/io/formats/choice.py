"""Choosing one of the images in a file."""

from collections.abc import Sequence
from pathlib import Path

from mottle.core.errors import InputError


def listed(names: Sequence[str], most: int = 8) -> str:
    return ", ".join(names[:most]) + f" and {len(names) - most} more" * (len(names) > most)


def chosen(path: Path, names: Sequence[str], select: str | None) -> int:
    """The index of the only image, or of the one that `select` names or numbers from 1."""
    if not names:
        raise InputError(f"{path} holds no image.")
    if select is None and len(names) == 1:
        return 0
    if select is not None and select.isdecimal() and 1 <= int(select) <= len(names):
        return int(select) - 1
    if select is not None and names.count(select) == 1:
        return names.index(select)
    numbered = [f"{number} ({name})" for number, name in enumerate(names, 1)]
    raise InputError(f"The images in {path} are {listed(numbered)}; choose one, as in --select 1.")
