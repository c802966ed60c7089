"""NRRD, with its header attached or detached."""

import codecs
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np
from nrrd.reader import _determine_datatype

from mottle.core.errors import InputError
from mottle.io.calibration import Calibration, calibrated
from mottle.io.limits import DEFLATE_RATIO, byte_count, check_holds
from mottle.io.source import Request, Source

_KINDS = {"domain": "Q", "space": "Q", "???": "Q", "none": "Q", "time": "T", "rgb-color": "S", "rgba-color": "S"}


def open_nrrd(path: Path, request: Request) -> Source:
    """The axes are in C order, slices first, which is the reverse of the header's."""
    with path.open("rb") as stream:
        header = _header(stream)
    shape, dtype = tuple(map(int, header["sizes"][::-1])), _determine_datatype(header)
    data_file = path.parent / header.get("data file", header.get("datafile", path.name))
    if not data_file.is_file():
        raise InputError(f"{path} keeps its pixels in {data_file}, which is missing.")
    if ratio := {"raw": 1, "gzip": DEFLATE_RATIO, "gz": DEFLATE_RATIO}.get(header["encoding"]):
        check_holds(data_file, byte_count(shape, dtype), ratio)

    def read() -> np.ndarray:
        with path.open("rb") as stream:
            return nrrd.read_data(_header(stream), stream, str(path), index_order="C")

    axes = _axes(header)
    alpha = "RGBA-color" in header.get("kinds", ())
    return Source("NRRD", shape, dtype, axes[::-1], read, _calibration(header, axes), alpha=alpha)


def _header(stream: BinaryIO) -> dict[str, Any]:
    if stream.read(3) != codecs.BOM_UTF8:
        stream.seek(0)
    # pynrrd drops what is not ASCII from bytes, which would turn µm into m.
    return nrrd.read_header(line.decode("utf-8", "replace") for line in iter(lambda: stream.readline(2**16), b""))


def _axes(header: dict[str, Any]) -> str:
    letters = [_KINDS.get(kind.lower(), "C") for kind in header.get("kinds", ["domain"] * header["dimension"])]
    for index, direction in enumerate(header.get("space directions", ())):
        if letters[index] == "Q" and (direction is None or np.isnan(direction).all()):
            letters[index] = "C"
    if letters.count("Q") > 3:
        return "".join(letters)
    spatial = iter("XYZ")
    return "".join(next(spatial) if letter == "Q" else letter for letter in letters)


def _calibration(header: dict[str, Any], axes: str) -> Calibration:
    if "space directions" in header:
        sizes = [np.nan if vector is None else np.linalg.norm(vector) for vector in header["space directions"]]
        # Medical programs leave the unit out of an anatomical space, and mean millimetres.
        anatomical = header.get("space", "").lower().startswith(("left", "right", "lps", "ras", "las"))
        units = [header.get("space units", ["mm" if anatomical and set(sizes) != {1} else None])[0]] * len(axes)
    else:
        sizes, units = header.get("spacings", ()), header.get("units", [None] * len(axes))
    lengths = {axis: (float(size), unit) for axis, size, unit in zip(axes, sizes, units, strict=False) if axis in "XYZ"}
    return calibrated(lengths, "the NRRD header")
