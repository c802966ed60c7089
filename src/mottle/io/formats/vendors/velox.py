"""EMD, as Thermo Fisher's Velox writes it. The Berkeley format of the same name is plain HDF5."""

import json
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py

from mottle.io.calibration import PixelSize, calibrated, from_metres
from mottle.io.formats.choice import chosen
from mottle.io.formats.hdf5.datasets import dataset_source, open_hdf5
from mottle.io.source import Request, Source


def open_emd(path: Path, request: Request) -> Source:
    """Describe the one image, or the one that `request.select` numbers or whose detector it names."""
    with h5py.File(path, "r") as file:
        if "Version" not in file or "Data" not in file:
            return open_hdf5(path, request)
        groups = list(file.get("Data/Image", {}).values())
        headers = [_header(group) for group in groups]
        index = chosen(path, [header.get("Detector") or "image" for header in headers], request.select)
        source = dataset_source(path, file, f"{groups[index].name}/Data")
    source = source.with_axes("YXT").turned([2, 0, 1])
    return replace(source, format="Velox EMD", calibration=_calibration(headers[index]))


def _header(group: h5py.Group) -> dict[str, Any]:
    """Each frame has a column of JSON, padded with zeros."""
    return json.loads(group["Metadata"][:, 0].tobytes().partition(b"\0")[0]).get("BinaryResult", {})


def _calibration(header: dict[str, Any]) -> PixelSize:
    stated, unit = header.get("PixelSize", {}), header.get("PixelUnitX")
    sizes, origin = {"Y": stated.get("height"), "X": stated.get("width")}, "the Velox header's PixelSize"
    if unit == "m":
        return from_metres(sizes, origin)
    return calibrated({axis: (size, unit) for axis, size in sizes.items()}, origin)
