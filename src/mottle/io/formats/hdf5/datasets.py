"""HDF5, with the axes that ilastik writes and the voxel size that Fiji writes."""

import json
from collections import deque
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mottle.core.errors import InputError
from mottle.core.records import Notice
from mottle.io.calibration import calibrated
from mottle.io.formats.arrays import named_axes, unnamed_axes
from mottle.io.formats.choice import listed
from mottle.io.formats.hdf5 import nexus
from mottle.io.formats.hdf5.storage import check_stored, load_filters
from mottle.io.lazy import Window
from mottle.io.source import Request, Source


def open_hdf5(path: Path, request: Request) -> Source:
    """Describe the file's one image, its NeXus signal, or the dataset that `request.select` names."""
    with h5py.File(path, "r") as file:
        name = _choose(path, file, request.select)
        dataset, source = file[name], dataset_source(path, file, name)
        if named := _named_axes(dataset):
            source = source.with_axes(named)
        sizes = np.ravel(dataset.attrs.get("element_size_um", ()))[::-1]
        lengths = {axis: (size, "um") for axis, size in zip("XYZ", sizes, strict=False)}
        source = replace(source, calibration=calibrated(lengths, "the attribute element_size_um"))
        source = nexus.with_axes(path, source, file[name.rpartition("/")[0] or "/"], dataset)
        return replace(source, chunks=dict(zip(source.axes, dataset.chunks or (), strict=False)))


def dataset_source(path: Path, file: h5py.File, name: str) -> Source:
    """One dataset, as an array that names no axes."""
    dataset = file[name]
    plugins = check_stored(path, dataset)
    axes, notices = unnamed_axes(path, dataset.shape)
    if dataset.chunks and not dataset.is_virtual:
        chunks = np.prod(np.ceil(np.divide(dataset.shape, dataset.chunks)))
        if missing := int(chunks) - dataset.id.get_num_chunks():
            text = f"{missing} chunks of {name} in {path.name} were never written, and read as {dataset.fillvalue}."
            notices += (Notice("unwritten", text),)

    def read(window: Window = ()) -> np.ndarray:
        if plugins:
            load_filters()  # here, since this may run in another process
        with h5py.File(path, "r") as file:
            return file[name][window]

    source = Source("HDF5", dataset.shape, dataset.dtype, axes, read, metadata={"dataset": name}, notices=notices)
    return replace(source, part=read, from_array=True)


def _choose(path: Path, file: h5py.File, select: str | None) -> str:
    members = _members(file)
    # What a broken link led to may well have been the image.
    images = {name: item for name, item in members.items() if not isinstance(item, h5py.Group) and _may_be_image(item)}
    if select is not None and _may_be_image(file.get(select, 0)):
        return select.strip("/")
    candidates = [name for name in nexus.signals(file, members) if name in images] or list(images)
    # NeXus links one dataset into several groups.
    names = list({name if images[name] is None else images[name]: name for name in reversed(candidates)}.values())[::-1]
    name = select.strip("/") if select is not None else names[0] if len(names) == 1 else None
    if name in images and images[name] is None:
        link = file.get(name, getlink=True)
        raise InputError(f"{name} in {path} is a link to {getattr(link, 'filename', link.path)}, which is missing.")
    if name in images:
        return str(name)
    if not names:
        raise InputError(f"{path} holds no dataset of numbers with two or more axes.")
    raise InputError(f"The images in {path} are {listed(names)}; choose one, as in --select {names[0]}.")


def _members(file: h5py.File) -> dict[str, Any]:
    """Every group and dataset by name, through links, which h5py's visitors do not follow. A broken link gives None."""
    members, groups, seen = {}, deque([("", file["/"])]), {file["/"]}
    while groups:
        prefix, group = groups.popleft()
        for key in group:
            members[prefix + key] = item = group.get(key)
            if isinstance(item, h5py.Group) and item not in seen:
                seen.add(item)
                groups.append((f"{prefix}{key}/", item))
    return members


def _may_be_image(item: object) -> bool:
    if not isinstance(item, h5py.Dataset):
        return item is None
    return item.dtype.kind in "buif" and sum(size > 1 for size in item.shape or ()) > 1


def _named_axes(dataset: h5py.Dataset) -> str:
    if "axistags" in dataset.attrs:
        return named_axes((axis["key"] for axis in json.loads(dataset.attrs["axistags"])["axes"]), dataset.ndim)
    return named_axes((dimension.label for dimension in dataset.dims), dataset.ndim)
