"""JSON and CSV."""

import csv
import json
import math
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.io.limits import check_file, refusing
from mottle.io.transaction import recover

FORMAT = 1
MAX_TEXT_BYTES = 256 * 10**6


def read_json(path: str | PathLike[str], newest: int = FORMAT) -> dict[str, Any]:
    """One of mottle's JSON files, in UTF-8 or UTF-16, with or without a byte-order mark. Its "format" is checked."""
    path = Path(path)
    recover(path.parent)
    check_file(path, MAX_TEXT_BYTES)
    with refusing(path, "JSON"):
        content = json.loads(path.read_bytes())
    if not isinstance(content, dict) or "format" not in content:
        raise InputError(f'{path} was not written by mottle: it has no "format" entry.')
    if content["format"] not in range(1, newest + 1):
        raise InputError(
            f"{path} has format {content['format']!r}, and this version of mottle reads up to format {newest}."
        )
    return content


def write_json(path: Path, content: Mapping[str, Any]) -> None:
    """Write strict JSON with its "format". NaN and infinity become null, and ASCII suits every default encoding."""
    text = json.dumps({"format": FORMAT, **plain(content)}, indent=2, allow_nan=False)
    path.write_text(text + "\n", encoding="ascii")


def plain(value: Any) -> Any:
    """`value` as lists, dicts, text and finite numbers."""
    if type(value) in (str, int, NoneType):  # most cells of a table, and the tests below are slow
        return value
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, Mapping):
        return {str(key): plain(entry) for key, entry in value.items()}
    if isinstance(value, list | tuple):
        return [plain(entry) for entry in value]
    return value


def write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Write a table in which a spreadsheet runs no formula. The byte-order mark tells Excel that it is UTF-8."""
    with path.open("w", encoding="utf-8-sig", errors="replace", newline="") as stream:
        # Quoting all text keeps a name whole where the list separator is a semicolon.
        writer = csv.writer(stream, quoting=csv.QUOTE_NONNUMERIC)
        stream.write(",".join(header) + "\r\n")
        writer.writerows([_inert(plain(cell)) for cell in row] for row in rows)


def _inert(cell: Any) -> Any:
    return "'" + cell if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
