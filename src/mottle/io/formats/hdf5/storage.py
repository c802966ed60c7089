"""Whether a dataset's values can all be had. HDF5 reads a lost part of a virtual dataset as its fill value."""

import math
from importlib import import_module
from pathlib import Path

import h5py
import numpy as np

from mottle.core.errors import InputError
from mottle.io.extras import require_extra

_BUILT_IN = {1, 2, 3, 4, 5, 6, h5py.h5z.FILTER_LZF}
_DEEPEST = 8  # virtual datasets within each other


def load_filters() -> None:
    """Blosc, bitshuffle, LZ4, Zstandard and others register themselves with h5py when this is imported."""
    import_module("hdf5plugin")


def check_stored(path: Path, dataset: h5py.Dataset, depth: int = 0) -> bool:
    """Refuse a dataset with values that are lost or cannot be decoded. Returns whether it needs `load_filters`."""
    if dataset.is_virtual:
        return _check_virtual(path, dataset, depth)
    if dataset.external or (dataset.size and not dataset.id.get_storage_size()):
        raise InputError(f"The dataset {dataset.name} of shape {dataset.shape} has no values stored in {path}.")
    layout = dataset.id.get_create_plist()
    codes = {layout.get_filter(index)[0] for index in range(layout.get_nfilters())} - _BUILT_IN
    if codes:
        require_extra(f"{path} is compressed with an HDF5 filter that needs an extra", "hdf5plugin", extra="hdf5")
        load_filters()
    if unknown := [code for code in codes if not h5py.h5z.filter_avail(code)]:
        raise InputError(f"{path} is compressed with the HDF5 filter {unknown[0]}, which mottle cannot decode.")
    return bool(codes)


def _check_virtual(path: Path, dataset: h5py.Dataset, depth: int) -> bool:
    if depth > _DEEPEST:
        raise InputError(f"The virtual datasets of {path} lead round in a circle.")
    holder, plugins, covered = Path(dataset.file.filename), False, 0
    for target, file_name, name, wanted in dataset.virtual_sources():
        lost = InputError(f"A part of the virtual dataset in {path} is missing or cut short: {name} in {file_name}.")
        # The places where HDF5 looks, in its order.
        places = [holder] if file_name == "." else [holder.parent / file_name, holder.parent / Path(file_name).name]
        if not (found := next(filter(Path.is_file, [*places, Path(file_name)]), None)):
            raise lost
        with h5py.File(found, "r") as file:
            if not isinstance(part := file.get(name), h5py.Dataset) or not _holds(part, wanted, target):
                raise lost
            plugins |= check_stored(found, part, depth + 1)
        covered += target.get_select_npoints()
    if covered < dataset.size and not math.isnan(dataset.fillvalue):
        raise InputError(f"{dataset.size - covered} values of the virtual dataset in {path} come from no file.")
    return plugins


def _holds(part: h5py.Dataset, wanted: h5py.h5s.SpaceID, target: h5py.h5s.SpaceID) -> bool:
    if wanted.get_select_type() == h5py.h5s.SEL_ALL:
        return bool(part.size >= target.get_select_npoints())
    return bool(np.less(wanted.get_select_bounds()[1], part.shape).all())
