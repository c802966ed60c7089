"""The arrays of OME-Zarr images: a pyramid of levels, each (layers, *shape)."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import DTypeLike

from mottle.io.lazy import Window

LABELS = "labels/phases"
_COARSEST = 2**22  # voxels
_COMPRESSOR: Any = {"id": "blosc", "cname": "lz4", "clevel": 5, "shuffle": 1}


def level_shapes(shape: Sequence[int]) -> list[tuple[int, ...]]:
    """Each level keeps every second voxel of the one before, down to one that is cheap to show whole."""
    shapes = [tuple(shape)]
    while math.prod(shapes[-1]) > _COARSEST:
        shapes.append(tuple(-(-size // 2) for size in shapes[-1]))
    return shapes


def create_array(path: Path, layers: int, shape: Sequence[int], dtype: DTypeLike, chunk: int, fill: int = 0) -> Any:
    """An array of (layers, *shape)."""
    return zarr.create_array(
        path,
        shape=(layers, *shape),
        dtype=np.dtype(dtype),
        chunks=(1, *(min(chunk, size) for size in shape)),
        fill_value=np.dtype(dtype).type(fill),
        zarr_format=2,
        chunk_key_encoding={"name": "v2", "separator": "/"},
        compressors=_COMPRESSOR,
    )


def create_pyramid(path: Path, layers: int, shape: Sequence[int], dtype: DTypeLike, chunk: int) -> Any:
    """Make every level, and return the finest."""
    levels = [create_array(path / str(n), layers, size, dtype, chunk) for n, size in enumerate(level_shapes(shape))]
    return levels[0]


def open_array(path: Path, mode: Any = "r") -> Any:
    return zarr.open_array(path, mode=mode, zarr_format=2)


def stored_shapes(path: Path) -> list[tuple[int, ...]]:
    """The spatial shape of each level of an image that was written here."""
    group = zarr.open_group(path, mode="r", zarr_format=2)
    return [open_array(path / str(level)).shape[1:] for level in range(len(list(group.array_keys())))]


def thin(path: Path, level: int, window: Window) -> None:
    """Fill a window of one level from the level before."""
    finer, coarser = open_array(path / str(level - 1)), open_array(path / str(level), "r+")
    for layer in range(finer.shape[0]):
        coarser[layer, *window] = finer[layer, *(slice(2 * span.start, 2 * span.stop, 2) for span in window)]
