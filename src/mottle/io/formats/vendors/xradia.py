"""Zeiss Xradia's TXM volumes, and its TXRM and XRM projections: OLE files with a stream for each slice."""

import struct
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import olefile

from mottle.core.errors import InputError
from mottle.io.calibration import calibrated
from mottle.io.formats.arrays import by_slice
from mottle.io.limits import byte_count, check_holds
from mottle.io.source import Request, Source

_TYPES = {2: "i1", 3: "u1", 4: "<i2", 5: "<u2", 6: "<i4", 7: "<u4", 10: "<f4", 11: "<f8"}


def open_txm(path: Path, request: Request) -> Source:
    """The rows are stored from the bottom, and are turned as Zeiss's viewer shows them."""
    with olefile.OleFileIO(str(path)) as file:
        count, rows, columns, code = (
            _entry(file, name, "<I") for name in ("NoOfImages", "ImageHeight", "ImageWidth", "DataType")
        )
        if code not in _TYPES:
            raise InputError(f"{path} holds numbers of Xradia's type {code}, which mottle does not read.")
        shape, dtype = (count, rows, columns), np.dtype(_TYPES[code])
        check_holds(path, byte_count(shape, dtype))
        for index in range(count):
            if not file.exists(_stream(index)) or file.get_size(_stream(index)) < byte_count(shape[1:], dtype):
                raise InputError(f"{path} is cut short or damaged: slice {index + 1} of {count} is missing.")
        size = np.float32(_entry(file, "PixelSize", "<f")) if file.exists("ImageInfo/PixelSize") else 0

    def planes(indices: range) -> Iterator[np.ndarray]:
        with olefile.OleFileIO(str(path)) as file:
            for index in indices:
                stored = np.frombuffer(file.openstream(_stream(index)).read(), dtype, rows * columns)
                yield stored.reshape(rows, columns)[::-1]

    axes = "ZYX" if path.suffix.lower() == ".txm" else "TYX"
    scale = calibrated(dict.fromkeys(axes.removeprefix("T"), (size, "um")), "the Xradia header's PixelSize")
    source = by_slice("TXM", shape, dtype, axes, planes)
    return replace(source, calibration=scale, series="not a reconstructed volume but a rotation series")


def _entry(file: olefile.OleFileIO, name: str, layout: str) -> Any:
    return struct.unpack_from(layout, file.openstream(f"ImageInfo/{name}").read())[0]


def _stream(index: int) -> str:
    return f"ImageData{index // 100 + 1}/Image{index + 1}"
