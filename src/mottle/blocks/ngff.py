"""OME-Zarr images, to version 0.4 of the NGFF specification, which more viewers open than any other."""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import zarr
from numpy.typing import DTypeLike

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io.lazy import LazyArray, Window
from mottle.io.maps import label_colours

VERSION = "0.4"
LABELS = "labels/phases"
_COARSEST = 2**22  # voxels
_UNITS = {"nm": "nanometer", "um": "micrometer", "mm": "millimeter", "m": "meter"}
_COMPRESSOR: Any = {"id": "blosc", "cname": "zstd", "clevel": 1, "shuffle": 1}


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
    shapes = level_shapes(shape)
    return [create_array(path / str(n), layers, own, dtype, chunk) for n, own in enumerate(shapes)][0]  # noqa: RUF015


def open_array(path: Path, mode: Any = "r") -> Any:
    return zarr.open_array(path, mode=mode, zarr_format=2)


def stored_shapes(path: Path) -> list[tuple[int, ...]]:
    """The spatial shape of each level of an image that was written here."""
    group = zarr.open_group(path, mode="r", zarr_format=2)
    return [open_array(path / str(level)).shape[1:] for level in range(len(list(group.array_keys())))]


def watched(path: Path) -> LazyArray:
    """An array that refuses to be read once it has been deleted or replaced, where Zarr would give zeros."""
    array, header = open_array(path), path / ".zarray"
    made = header.stat().st_mtime_ns

    def fetch(window: Window) -> np.ndarray:
        values = array[window]
        if not header.exists() or header.stat().st_mtime_ns != made:
            raise InputError(f"This result's {path} has been deleted or replaced; open a saved one with mottle.load.")
        return values

    return LazyArray(array.shape, array.dtype, fetch, array.chunks)


def thin(path: Path, level: int, window: Window) -> None:
    """Fill a window of one level from the level before."""
    finer, coarser = open_array(path / str(level - 1)), open_array(path / str(level), "r+")
    for layer in range(finer.shape[0]):
        coarser[layer, *window] = finer[layer, *(slice(2 * span.start, 2 * span.stop, 2) for span in window)]


def describe_image(path: Path, image: Image, channels: Sequence[tuple[str, str, float, float]]) -> None:
    """Each channel has a name, a colour as #rrggbb, and the values to show as black and in full."""
    shown = [
        {
            "label": name,
            "color": colour.lstrip("#").upper(),
            "active": True,
            "window": {"start": low, "end": high, "min": low, "max": high},
        }
        for name, colour, low, high in channels
    ]
    _group(path, multiscales=_multiscales(image, image.name), omero={"version": VERSION, "channels": shown})


def describe_labels(path: Path, image: Image, labels: Sequence[int], names: Sequence[str]) -> None:
    """`path` is the image that the labels lie over."""
    holder, name = LABELS.split("/")
    _group(path / holder, labels=[name])
    entries = {
        "version": VERSION,
        "colors": [{"label-value": n, "rgba": [*label_colours()[n].tolist(), 255 * (n > 0)]} for n in (0, *labels)],
        "properties": [{"label-value": n, "name": own} for n, own in zip(labels, names, strict=True)],
        "source": {"image": "../../"},
    }
    _group(path / LABELS, multiscales=_multiscales(image, name), **{"image-label": entries})


def _multiscales(image: Image, name: str) -> list[dict[str, Any]]:
    unit = {"unit": _UNITS[image.unit]} if image.spacing and image.unit in _UNITS else {}
    scales = [
        [1.0, *(2.0**n * step for step in image.spacing or (1, 1, 1))] for n in range(len(level_shapes(image.shape)))
    ]
    pyramid = {
        "version": VERSION,
        "name": name,
        "axes": [{"name": "c", "type": "channel"}, *({"name": axis, "type": "space", **unit} for axis in "zyx")],
        "datasets": [
            {"path": str(level), "coordinateTransformations": [{"type": "scale", "scale": scale}]}
            for level, scale in enumerate(scales)
        ],
        "type": "nearest",
        "metadata": {"description": "Each level keeps every second voxel of the one before, from the first."},
    }
    return [pyramid]


def _group(path: Path, **attributes: Any) -> None:
    zarr.open_group(path, mode="a", zarr_format=2).attrs.update(attributes)
