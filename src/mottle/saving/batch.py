"""images.csv: a row for each image, with its verdict and main numbers."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from mottle.io.text import write_csv
from mottle.report.table import quantity_rows
from mottle.result.audit.audit import audit_of
from mottle.result.segmentation import Segmentation


def write_images(path: Path, results: Sequence[Segmentation], unreadable: Mapping[Path, str]) -> None:
    """`unreadable` has the files that were left out, each with the cause."""
    rows = [_row(result) for result in results]
    rows += [{"file": file.name, "verdict": "unreadable", "warnings": cause} for file, cause in unreadable.items()]
    header = sorted(dict.fromkeys(name for row in rows for name in row), key=lambda name: name == "notes")
    write_csv(path, header, ([row.get(name) for name in header] for row in rows))


def unreadable_in(path: Path) -> dict[Path, str]:
    """The files that an images.csv names as left out, if there is one."""
    lines = path.read_text("utf-8-sig", errors="replace").splitlines(keepends=True) if path.exists() else []
    return {Path(row["file"]): row["warnings"] for row in csv.DictReader(lines) if row.get("verdict") == "unreadable"}


def _row(result: Segmentation) -> dict[str, Any]:
    """Columns are named by label, since the phases' names are the user's text."""
    row: dict[str, Any] = {
        "image": result.image.name,
        "file": result.image.metadata.get("file"),
        "verdict": result.verdict,
        "warnings": " ".join(dict.fromkeys(notice.code for notice in result.warnings)),
        "pixels": result.specimen.fields[0].pixels,
        "length_unit": result.image.length_unit,
        **{f"phase_{phase.label}": phase.name for phase in result.phases},
    }
    quantities = [*(audit.quantities() if (audit := audit_of([result])) else ()), *result.quantities()]
    notes = []
    for cell in quantity_rows(None, result.phases, (quantity for quantity in quantities if quantity.main)):
        labels = (label for label in (cell.label, cell.other_label, cell.third_label) if label is not None)
        name = "_".join([cell.measurement, *map(str, labels)]) + ("" if cell.axis is None else f"_axis{cell.axis}")
        row |= {name: cell.value, f"{name}_low": cell.low, f"{name}_high": cell.high}
        notes += [f"{name}: {cell.note}"] if cell.note else []
    return row | {"notes": "; ".join(notes)}
