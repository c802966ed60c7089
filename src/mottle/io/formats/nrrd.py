"""NRRD, with its header attached or detached."""

import codecs
import io
import math
import re
from dataclasses import replace
from pathlib import Path
from typing import Any, BinaryIO

import nrrd
import numpy as np

from mottle.core.validation import METRES
from mottle.io.calibration import PixelSize, calibrated, known_unit
from mottle.io.formats.arrays import packed
from mottle.io.formats.detached import data_files, from_files
from mottle.io.limits import DEFLATE_RATIO, check_holds
from mottle.io.placement import LPS, placement
from mottle.io.source import Request, Source

_KINDS = {"domain": "Q", "space": "Q", "???": "Q", "none": "Q", "time": "T", "rgb-color": "S", "rgba-color": "S"}
_SPACES = {"ras": (1, 1, 1), "las": (-1, 1, 1), "lps": LPS}


def open_nrrd(path: Path, request: Request) -> Source:
    """The axes are in C order, slices first, which is the reverse of the header's."""
    with path.open("rb") as stream:
        header, following = _header(stream)
        start = stream.tell()
    paths = [path]
    if (entry := header.pop("datafile", None)) is not None:
        paths, start = data_files(path, entry, following), 0
    shape, dtype, axes = tuple(map(int, header["sizes"][::-1])), _number_type(header), _axes(header)
    count = math.prod(shape) // len(paths)
    if ratio := {"raw": 1, "gzip": DEFLATE_RATIO, "gz": DEFLATE_RATIO}.get(header["encoding"]):
        for file in paths:
            check_holds(file, count * dtype.itemsize, ratio)

    def read(file: Path) -> np.ndarray:
        with file.open("rb") as stream:
            stream.seek(start)
            return nrrd.read_data(header | {"dimension": 1, "sizes": np.array([count])}, stream)

    if header["encoding"] == "raw" and len(paths) == 1 and paths[0].stat().st_size == start + count * dtype.itemsize:
        source = packed(paths[0], "NRRD", shape, dtype, axes[::-1], start)
    else:
        source = from_files("NRRD", shape, dtype, axes[::-1], paths, read)
    alpha = "RGBA-color" in header.get("kinds", ())
    return replace(source, calibration=_calibration(header, axes), alpha=alpha, metadata=_placement(header, axes))


def _header(stream: BinaryIO) -> tuple[dict[str, Any], list[str]]:
    """The fields, and the lines after a `data file: LIST`."""
    if stream.read(3) != codecs.BOM_UTF8:
        stream.seek(0)
    lines: list[str] = []
    # pynrrd drops what is not ASCII from bytes, which would turn µm into m.
    while line := stream.readline(2**16).decode("utf-8", "replace").rstrip():
        lines.append(re.sub("^data file:", "datafile:", line))
        if not lines[0].startswith("NRRD") or lines[-1].startswith("datafile: LIST"):
            return nrrd.read_header(lines), stream.read(2**24).decode("utf-8", "replace").splitlines()
    return nrrd.read_header(lines), []


def _number_type(header: dict[str, Any]) -> np.dtype:
    """pynrrd knows the many names of each type, and shows which is meant by reading one value of it."""
    stated = {name: header[name] for name in ("type", "endian") if name in header}
    blank = {"endian": "little", "encoding": "text", "dimension": 1, "sizes": np.array([1])}
    return nrrd.read_data(blank | stated, io.BytesIO(b"0")).dtype


def _axes(header: dict[str, Any]) -> str:
    letters = [_KINDS.get(kind.lower(), "C") for kind in header.get("kinds", ["domain"] * header["dimension"])]
    for index, direction in enumerate(header.get("space directions", ())):
        if letters[index] == "Q" and (direction is None or np.isnan(direction).all()):
            letters[index] = "C"
    if letters.count("Q") > 3:
        return "".join(letters)
    spatial = iter("XYZ")
    return "".join(next(spatial) if letter == "Q" else letter for letter in letters)


def _signs(header: dict[str, Any]) -> tuple[int, ...] | None:
    """Of an anatomical space, whose name may be spelled out."""
    space = header.get("space", "").lower()
    return _SPACES.get(("".join(word[:1] for word in space.split("-")) if "-" in space else space)[:3])


def _steps(header: dict[str, Any], axes: str) -> dict[str, np.ndarray]:
    vectors = zip(axes, header.get("space directions", ()), strict=False)
    return {axis: np.asarray(vector) for axis, vector in vectors if axis in "XYZ"}


def _placement(header: dict[str, Any], axes: str) -> dict[str, Any]:
    if not (signs := _signs(header)):
        return {}
    return placement(header.get("space origin", np.zeros(3)), list(_steps(header, axes).values()), signs)


def _calibration(header: dict[str, Any], axes: str) -> PixelSize:
    if not (steps := _steps(header, axes)):
        sized = zip(axes, header.get("spacings", ()), header.get("units", [None] * len(axes)), strict=False)
        return calibrated({axis: (abs(size), unit) for axis, size, unit in sized if axis in "XYZ"}, "the NRRD header")
    unit, factors = None, np.ones(len(steps["X"]))
    units = [known_unit(spelling) for spelling in header.get("space units", ())]
    if units and units[0]:
        # These are the units of the world's axes, not of the array's. The last of them may be time.
        unit = units[0][0]
        factors = np.array([found[1] * METRES[found[0]] / METRES[unit] if found else 0 for found in units])
    sizes = {axis: np.linalg.norm(step * factors) for axis, step in steps.items()}
    if not units and _signs(header) and set(sizes.values()) != {1}:
        unit = "mm"  # medical programs leave it out
    return calibrated({axis: (size, unit) for axis, size in sizes.items()}, "the NRRD header")
