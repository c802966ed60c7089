"""An audit's points as a CSV, to be answered in a spreadsheet beside any viewer."""

import csv
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.io.limits import check_file, refusing
from mottle.io.text import write_csv
from mottle.result.audit.audit import CANNOT_TELL, Audit, Point

_MOST_BYTES = 50 * 10**6


def write_points(audit: Audit, count: int, path: Path) -> None:
    """Ask for `count` points, and write them with an empty column for their labels."""
    asked = set(map(id, audit.next_points(count)))
    rows = [
        (number, audit.results[point.image].image.name, *_place(audit, point), None)
        for number, point in enumerate(audit.record.points, 1)
        if id(point) in asked
    ]
    write_csv(path, ("point", "image", *_axes(audit), "label"), rows)


def read_points(audit: Audit, path: Path) -> int:
    """Take the answers in a file of `write_points`, all or none, and return how many there were."""
    meanings = {phase.name.casefold(): phase.label for phase in audit.phases}
    meanings |= {str(label): label for label in (CANNOT_TELL, *(phase.label for phase in audit.phases))}
    meanings |= {"?": CANNOT_TELL, "cannot tell": CANNOT_TELL}
    answers: dict[int, tuple[Point, int]] = {}
    for line, row in _rows(path, ("point", *_axes(audit), "label")):
        point = _point(audit, row)
        if point is None:
            raise InputError(f"Line {line} of {path} is not a point of this audit: its number or position differs.")
        if not row["label"]:
            continue
        if (label := meanings.get(row["label"].casefold())) is None:
            known = ", ".join(f"{phase.label} ({phase.name})" for phase in audit.phases)
            raise InputError(f"Line {line} of {path} has the label {row['label']!r}; give {known} or 0 (cannot tell).")
        if answers.setdefault(id(point), (point, label))[1] != label:
            raise InputError(f"Line {line} of {path} gives point {row['point']} a second, different label.")
    for point, label in answers.values():
        point.label = label
    return len(answers)


def _axes(audit: Audit) -> str:
    return "xyz"[: audit.results[0].labels.ndim]


def _place(audit: Audit, point: Point) -> list[int]:
    """With x first, whichever axis of the array that is."""
    letters = audit.results[point.image].image.axis_letters
    return [point.position[axis] for axis in np.argsort(list(letters))]


def _point(audit: Audit, row: dict[str, str]) -> Point | None:
    if not re.fullmatch(r"[1-9][0-9]{0,8}", row["point"]) or int(row["point"]) > len(audit.record.points):
        return None
    point = audit.record.points[int(row["point"]) - 1]
    return point if [row[axis] for axis in _axes(audit)] == list(map(str, _place(audit, point))) else None


def _rows(path: Path, columns: tuple[str, ...]) -> Iterator[tuple[int, dict[str, str]]]:
    """The cells as spreadsheets save them: in any of their encodings and separators, and with 2 perhaps as 2.0."""
    check_file(path, _MOST_BYTES)
    with refusing(path, "CSV"):
        lines = _decoded(path.read_bytes()).splitlines() or [""]
        header, *rows = csv.reader(lines, delimiter=max(",;\t", key=lines[0].count))
    header = [name.strip().casefold() for name in header]
    if missing := [name for name in columns if name not in header]:
        raise InputError(f"{path} has no column named {missing[0]!r}; it must be a CSV from mottle audit --export.")
    for line, row in enumerate(rows, 2):
        cells = dict(zip(header, (re.sub(r"^(\d+)[.,]0*$", r"\1", cell.strip()) for cell in row), strict=False))
        if any(cells.values()):
            yield line, {name: cells.get(name, "") for name in columns}


def _decoded(content: bytes) -> str:
    try:
        return content.decode("utf-16" if content[:2] in (b"\xff\xfe", b"\xfe\xff") else "utf-8-sig")
    except UnicodeDecodeError:
        return content.decode("cp1252", "replace")
