"""Gatan DigitalMicrograph's DM3 and DM4."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.io.calibration import calibrated
from mottle.io.formats.arrays import packed
from mottle.io.formats.choice import chosen
from mottle.io.formats.vendors.gatan_tags import read_tags
from mottle.io.limits import byte_count
from mottle.io.source import Request, Source

_TYPES = {1: "i2", 2: "f4", 6: "u1", 7: "i4", 9: "i1", 10: "u2", 11: "u4", 12: "f8", 14: "u1", 39: "i8", 40: "u8"}
_COLOUR = (8, 23)  # four bytes a pixel
_KIND = "DigitalMicrograph"


def open_dm(path: Path, request: Request) -> Source:
    """Describe the one image beside the thumbnail, or the one that `request.select` numbers or names."""
    tags, order = read_tags(path)
    thumbnails = {entry["ImageIndex"] for entry in tags.get("Thumbnails", {}).values()}
    images = [image for index, image in enumerate(tags["ImageList"].values()) if index not in thumbnails]
    image = images[chosen(path, [_text(image, "Name") for image in images], request.select)]["ImageData"]
    shape, code = tuple(map(int, image["Dimensions"].values()))[::-1], int(image["DataType"])
    if code not in _TYPES and code not in _COLOUR:
        raise InputError(f"{path} holds complex numbers, as a Fourier transform does, or others of type {code}.")
    dtype = np.dtype(order + _TYPES.get(code, "u4"))
    if image["Data"].size != byte_count(shape, dtype):
        raise ValueError(f"its values do not fill the shape {shape}")
    stated = list(image.get("Calibrations", {}).get("Dimension", {}).values())[: len(shape)]
    units = [_text(axis, "Units") for axis in stated] + [""] * (len(shape) - len(stated))
    axes = _axes(units)
    lengths = {axis: (entry.get("Scale"), unit) for axis, entry, unit in zip(axes, stated, units, strict=False)}
    source = packed(path, _KIND, shape, dtype, axes[::-1], image["Data"].offset)
    if code in _COLOUR:
        source = _unpacked(source)
    scale = calibrated({axis: lengths[axis] for axis in "XYZ" if axis in lengths}, f"{_KIND}'s calibration")
    return replace(source, calibration=scale)


def _text(group: dict[Any, Any], name: str) -> str:
    return group[name].text if name in group else ""


def _axes(units: list[str]) -> str:
    """From the fastest axis. One in electronvolts is a spectrum, and one in seconds is time."""
    spatial = iter("XYZ")
    return "".join({"eV": "C", "keV": "C", "s": "T", "ms": "T"}.get(unit) or next(spatial, "Q") for unit in units)


def _unpacked(source: Source) -> Source:
    """A colour is one number, with red in its third byte and blue in its first."""

    def read() -> np.ndarray:
        stored = source.read()
        return np.stack([(stored >> shift).astype(np.uint8) for shift in (16, 8, 0)], -1)

    return Source(_KIND, (*source.shape, 3), np.dtype(np.uint8), source.axes + "S", read)
