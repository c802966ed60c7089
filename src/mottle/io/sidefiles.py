"""The text that instruments write beside a picture, or into one of its tags, with its pixel size."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

from mottle.core.records import Notice
from mottle.io.calibration import RESOLUTION_TAGS, PixelSize, calibrated, from_metres, number
from mottle.io.source import Source

_MOST_BYTES = 10**6
_ENTRY = re.compile(r"(?:\$+(\w+)[ \t]|\b([A-Za-z]\w{0,40})[ \t]*=)([^\r\n]*)")


def entries_of(text: bytes) -> dict[str, str]:
    """Lines of `Key=value` or of JEOL's `$KEY value`. Without its zero bytes, UTF-16 reads as well as ASCII."""
    found = _ENTRY.findall(text.replace(b"\0", b"").decode("latin-1"))
    return {jeol or plain: value.strip() for jeol, plain, value in found}


def _read(path: Path) -> bytes:
    return path.read_bytes() if path.is_file() and path.stat().st_size <= _MOST_BYTES else b""


def with_side_file(path: Path, source: Source) -> Source:
    """With what a JEOL, Hitachi or Tescan microscope wrote beside a picture. Only resolution tags yield to that."""
    if source.calibration.steps and source.calibration.origin != RESOLUTION_TAGS:
        return source
    for name in f"{path.stem}.txt", f"{path.stem}.TXT", f"{path.stem}-{path.suffix[1:]}.hdr", f"{path.stem}.hdr":
        if (described := with_entries(source, entries_of(_read(path.with_name(name))), name)) is not source:
            return described
    return source


def with_entries(source: Source, entries: Mapping[str, str], where: str) -> Source:
    """With the pixel size and the data bar that these entries give, if they are a microscope's."""
    rows, columns = (dict(zip(source.axes, source.shape, strict=True)).get(letter, 0) for letter in "YX")
    scanned = entries.get("CM_FULL_SIZE") or entries.get("DataSize", "")
    width, height = [*map(int, re.findall("[0-9]{1,9}", scanned)), columns, rows][:2]
    if "PixelSizeX" in entries and "PixelSizeY" in entries:
        scale = from_metres({axis: entries[f"PixelSize{axis}"] for axis in "YX"}, f"Tescan's PixelSizeX in {where}")
        height -= int(strip) if (strip := entries.get("ImageStripSize", "")).isdecimal() else 0
    elif "PixelSize" in entries and ("InstructName" in entries or "DataSize" in entries):
        scale = calibrated(dict.fromkeys("YX", (entries["PixelSize"], "nm")), f"Hitachi's PixelSize in {where}")
    elif marker := re.fullmatch(r"([0-9.,]+) *(.+)", entries.get("SM_MICRON_MARKER", "")):
        metres = {"nm": 1e-9, "mm": 1e-3}.get(marker[2], 1e-6)  # µ has many encodings
        size = number(marker[1]) * metres / (number(entries.get("SM_MICRON_BAR")) or float("nan"))
        scale = from_metres(dict.fromkeys("YX", size), f"JEOL's scale bar in {where}")
    else:
        return source
    if width != columns:
        text = f"The pixel size in {where} was not used: it is for a picture {width} pixels wide, not {columns}."
        return replace(source, notices=(*source.notices, Notice("resized", text)))
    found = scale if scale.steps else source.calibration
    return replace(source, calibration=found, picture_rows=height if 0 < height < rows else source.picture_rows)


def bruker_size(stem: Path, step: int) -> PixelSize | None:
    """Bruker's reconstruction program writes the voxel size in a log that is named like its slices."""
    log = stem.with_name(stem.name.rstrip("0123456789") + ".log")
    text = _read(log).replace(b"\0", b"").decode("latin-1")
    if not (sizes := re.findall(r"^Pixel Size \(um\)=\s*([0-9]+(?:[.,][0-9]+)?)", text, re.MULTILINE)):
        return None
    size = number(sizes[-1])
    return calibrated({"Z": (size * step, "um"), "Y": (size, "um"), "X": (size, "um")}, f"Pixel Size in {log.name}")
