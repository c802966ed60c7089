"""A finished volume on disk."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import dask.array as da
import numpy as np

from mottle.blocks import ngff
from mottle.blocks.lease import Lease
from mottle.blocks.workspace import Stores
from mottle.core.errors import InputError
from mottle.io.lazy import LazyArray, Window


@dataclass(frozen=True, eq=False)
class StoredVolume:
    """The stores of a run in blocks, and the sums of its measurements. `lease` keeps a temporary folder."""

    stores: Stores
    sums: Mapping[str, np.ndarray]
    lease: Lease | None = None

    @property
    def shapes(self) -> list[tuple[int, ...]]:
        """Of each level of the pyramid."""
        return ngff.stored_shapes(self.stores.labels)

    def level(self, level: int) -> list[LazyArray]:
        """The voxels, the labels and the probabilities, each (layers, *shape)."""
        return [
            _watched(p / str(level)) for p in (self.stores.segmented, self.stores.labels, self.stores.probabilities)
        ]

    def discard(self) -> None:
        """Delete the folder of the run, once it is saved. Other runs in the same workspace keep theirs."""
        folder = self.stores.segmented.parent
        shutil.rmtree(folder, ignore_errors=True)
        with suppress(OSError):
            folder.parent.rmdir()

    def maps(self) -> list[Any]:
        """The finest level as Dask arrays."""
        meta = partial(np.empty, (0,) * 4)
        return [da.from_array(a, a.chunks, name=False, fancy=False, meta=meta(a.dtype)) for a in self.level(0)]

    def mapped(self, function: Callable[[np.ndarray, np.ndarray], np.ndarray], layers: int) -> Any:
        """The Dask array that `function` makes of each chunk's probabilities and labels."""
        _, labels, probabilities = self.maps()
        chunks, meta = ((layers,), *labels.chunks[1:]), np.empty((0,) * 4)
        return da.map_blocks(function, probabilities.rechunk({0: -1}), labels[0], chunks=chunks, meta=meta)


def _watched(path: Path) -> LazyArray:
    """An array that refuses to be read once it has been deleted or replaced, where Zarr would give zeros."""
    array, header = ngff.open_array(path), path / ".zarray"
    return LazyArray(array.shape, array.dtype, partial(_fetch, array, header, header.stat().st_mtime_ns), array.chunks)


def _fetch(array: Any, header: Path, made: int, window: Window) -> np.ndarray:
    values = array[window]
    if not header.exists() or header.stat().st_mtime_ns != made:
        raise InputError(
            f"This result's {header.parent} has been deleted or replaced; open a saved one with mottle.load."
        )
    return values
