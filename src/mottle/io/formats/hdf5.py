"""HDF5, with the axes that ilastik writes and the voxel size that Fiji writes."""

import json
from pathlib import Path

import h5py
import numpy as np

from mottle.core.errors import InputError
from mottle.io.calibration import Calibration, calibrated
from mottle.io.formats.arrays import unnamed_axes
from mottle.io.lazy import Window
from mottle.io.source import Request, Source


def open_hdf5(path: Path, request: Request) -> Source:
    """Describe the file's one image, or the dataset that `request.select` names."""
    with h5py.File(path, "r") as file:
        name = _choose(path, file, request.select)
        dataset = file[name]
        if dataset.external or (not dataset.is_virtual and dataset.size and not dataset.id.get_storage_size()):
            raise InputError(f"The dataset {name} of shape {dataset.shape} has no values stored in {path}.")
        shape, dtype, scale = dataset.shape, dataset.dtype, _calibration(dataset)
        axes, notices = (named, ()) if (named := _named_axes(dataset)) else unnamed_axes(path, shape)
        chunks = dict(zip(axes, dataset.chunks or (), strict=False))

    def read(window: Window = ()) -> np.ndarray:
        with h5py.File(path, "r") as file:
            return file[name][window]

    metadata = {"dataset": name}
    return Source("HDF5", shape, dtype, axes, read, scale, metadata=metadata, notices=notices, part=read, chunks=chunks)


def _choose(path: Path, file: h5py.File, select: str | None) -> str:
    names: list[str] = []

    def note(name: str, item: object) -> None:
        if isinstance(item, h5py.Dataset) and item.dtype.kind in "buif" and np.sum(np.greater(item.shape or 0, 1)) > 1:
            names.append(name)

    file.visititems(note)
    if select is not None and select.strip("/") in names:
        return select.strip("/")
    if select is None and len(names) == 1:
        return names[0]
    if not names:
        raise InputError(f"{path} holds no dataset of numbers with two or more axes.")
    listed = ", ".join(names[:8]) + (" and more" if len(names) > 8 else "")
    raise InputError(f"The images in {path} are {listed}; choose one, as in --select {names[0]}.")


def _named_axes(dataset: h5py.Dataset) -> str:
    if "axistags" in dataset.attrs:
        labels = [axis["key"].upper() for axis in json.loads(dataset.attrs["axistags"])["axes"]]
    else:
        labels = [dimension.label.upper() for dimension in dataset.dims]
    return "".join(labels) if len(set(labels) & set("TZYXC")) == len(labels) == dataset.ndim else ""


def _calibration(dataset: h5py.Dataset) -> Calibration:
    sizes = np.ravel(dataset.attrs.get("element_size_um", ()))[::-1]
    lengths = {axis: (size, "um") for axis, size in zip("XYZ", sizes, strict=False)}
    return calibrated(lengths, "the attribute element_size_um")
