"""ITK's MetaImage, with its header attached (.mha) or detached (.mhd)."""

import math
import zlib
from dataclasses import replace
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.io.calibration import in_customary_unit, number
from mottle.io.formats.arrays import packed
from mottle.io.formats.detached import data_files, from_files
from mottle.io.limits import DEFLATE_RATIO, check_holds
from mottle.io.placement import LPS, placement
from mottle.io.source import Request, Source

_TYPES = {
    **{"CHAR": "i1", "SHORT": "i2", "INT": "i4", "LONG": "i4", "LONG_LONG": "i8", "FLOAT": "f4"},
    **{"UCHAR": "u1", "USHORT": "u2", "UINT": "u4", "ULONG": "u4", "ULONG_LONG": "u8", "DOUBLE": "f8"},
}
_SYNONYMS = {
    **dict.fromkeys(("Position", "Origin"), "Offset"),
    **dict.fromkeys(("Orientation", "Rotation"), "TransformMatrix"),
    "BinaryDataByteOrderMSB": "ElementByteOrderMSB",
}
_MOST_LINES = 10_000


def open_metaimage(path: Path, request: Request) -> Source:
    """The axes are in C order, slices first, which is the reverse of the header's."""
    header, paths, start = _header(path)
    sizes, channels = [int(size) for size in header["DimSize"].split()], int(header.get("ElementNumberOfChannels", 1))
    shape, axes = (*sizes[::-1], channels), "XYZTQQ"[: len(sizes)][::-1] + "C"
    kind = header["ElementType"].removeprefix("MET_").removesuffix("_ARRAY")
    if kind not in _TYPES or not _is_set(header, "BinaryData", "True"):
        raise InputError(f"{path} holds its {header['ElementType']} values in a way that mottle does not read.")
    dtype = np.dtype((">" if _is_set(header, "ElementByteOrderMSB") else "<") + _TYPES[kind])
    size, skip = math.prod(shape) * dtype.itemsize // len(paths), int(header.get("HeaderSize", 0))
    compressed = _is_set(header, "CompressedData")
    for file in paths:
        check_holds(file, start + size, DEFLATE_RATIO if compressed else 1)

    def offset(file: Path) -> int:
        return file.stat().st_size - size if skip == -1 else skip or start

    def read(file: Path) -> np.ndarray:
        if not compressed:
            return np.fromfile(file, dtype, size // dtype.itemsize, offset=offset(file))
        stream = np.fromfile(file, np.uint8, offset=offset(file)).data
        return np.frombuffer(bytearray(zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(stream, size)), dtype)

    if len(paths) == 1 and not compressed:
        source = packed(paths[0], "MetaImage", shape, dtype, axes, offset(paths[0]))
    else:
        source = from_files("MetaImage", shape, dtype, axes, paths, read)
    steps = _numbers(header, "ElementSpacing", _numbers(header, "ElementSize", np.ones(len(sizes))))
    directions = _numbers(header, "TransformMatrix", np.eye(len(sizes))).reshape(len(sizes), -1)
    placed = placement(_numbers(header, "Offset", np.zeros(len(sizes))), directions * steps[:, None], LPS)
    unit = header.get("DistanceUnits", "").strip("?") or None
    return replace(source, calibration=in_customary_unit(steps, unit, "the MetaImage header"), metadata=placed)


def _header(path: Path) -> tuple[dict[str, str], list[Path], int]:
    """The fields, the data files, and where the values start. The entry that names the files is the last."""
    header = {}
    with path.open("rb") as stream:
        for _ in range(_MOST_LINES):
            name, _, value = (part.strip() for part in stream.readline(2**16).decode("utf-8-sig").partition("="))
            header[_SYNONYMS.get(name, name)] = value
            if name == "ElementDataFile" and value.upper() == "LOCAL":
                return header, [path], stream.tell()
            if name == "ElementDataFile":
                return header, data_files(path, value, stream.read(2**24).decode().splitlines()), 0
    raise ValueError("its header has no ElementDataFile")


def _is_set(header: dict[str, str], name: str, default: str = "False") -> bool:
    return header.get(name, default).lower() in ("true", "t", "1")


def _numbers(header: dict[str, str], name: str, default: np.ndarray) -> np.ndarray:
    return np.array([number(word) for word in header[name].split()]) if name in header else default
