"""Arrays that stay on disk until a part of them is asked for."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mottle.core.image import Image
from mottle.core.lattice import Window
from mottle.io.limits import check_fits

# The slices of its window have a start and a stop within the array, and no step.
Fetch = Callable[[Window], np.ndarray]

_ENOUGH = 2**24  # pixels in a piece, beyond which reading is no quicker


@dataclass(frozen=True, eq=False, repr=False)
class LazyArray:
    """Index it with numbers and slices to read a part, or give it to `numpy.asarray` to read all of it.

    `chunks` is the shape of the pieces that are decoded together.
    """

    shape: tuple[int, ...]
    dtype: np.dtype
    fetch: Fetch
    chunks: tuple[int, ...]

    @property
    def ndim(self) -> int:
        return len(self.shape)

    def __getitem__(self, index: Any) -> np.ndarray:
        given = index if isinstance(index, tuple) else (index,)
        if len(given) > self.ndim:
            raise IndexError(f"Too many indices for an array of shape {self.shape}.")
        spans = [range(size)[choice] for size, choice in zip(self.shape, given, strict=False)]
        window, rest = zip(*map(_bounds, spans + [range(size) for size in self.shape[len(given) :]]), strict=True)
        return self.fetch(window)[rest]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> np.ndarray:
        check_fits("the whole volume", math.prod(self.shape) * self.dtype.itemsize)
        return np.asarray(self[:], dtype)

    def __repr__(self) -> str:
        return f"LazyArray(shape={self.shape}, dtype={self.dtype})"


def _bounds(span: range | int) -> tuple[slice, slice | int]:
    """The run of places that holds `span`, and the index that then picks it out."""
    if isinstance(span, int):
        return slice(span, span + 1), 0
    if not span:
        return slice(0, 1), slice(0)
    return slice(min(span[0], span[-1]), max(span[0], span[-1]) + 1), slice(None, None, span.step)


def sides(window: Window) -> tuple[int, ...]:
    """The shape of a window."""
    return tuple(span.stop - span.start for span in window)


def widened(window: Window, reaches: Sequence[int], shape: Sequence[int]) -> Window:
    """A window with a margin along each axis, as far as an array of this `shape` goes."""
    parts = zip(window, reaches, shape, strict=True)
    return tuple(slice(max(span.start - reach, 0), min(span.stop + reach, size)) for span, reach, size in parts)


def relative(window: Window, outer: Window) -> Window:
    """Where a window lies within another."""
    return tuple(slice(w.start - o.start, w.stop - o.start) for w, o in zip(window, outer, strict=True))


def tiling(shape: Sequence[int], tile: Sequence[int]) -> list[Window]:
    """Windows of one shape, but for those at the far ends, that cover an array in C order."""
    spans = (
        [slice(n, min(n + side, size)) for n in range(0, size, side)] for size, side in zip(shape, tile, strict=True)
    )
    return list(product(*spans))


def pieces(image: Image, most_bytes: int, grain: int = 1) -> list[Window]:
    """Windows in which to read a whole image: multiples of `grain` that follow its chunks as far as the bytes allow."""
    chunks = list(getattr(image.data, "chunksize", None) or getattr(image.data, "chunks", None) or ())
    if len(chunks) > len(image.shape) and image.channel_axis is not None:
        del chunks[image.channel_axis]
    counts, most = (-(-np.array(sizes) // grain) for sizes in (chunks or (1, *image.shape[1:]), image.shape))
    counts = np.minimum(counts, most)
    room = most_bytes // (grain ** len(most) * image.channel_count * image.data.dtype.itemsize)
    while counts.prod() > max(room, 1):
        # Cutting the first axis that can be cut keeps rows whole.
        axis = int(np.argmax(counts > 1))
        counts[axis] = (counts[axis] + 1) // 2
    for axis in reversed(range(len(most))):
        counts[axis] = min(most[axis], counts[axis] * max(1, min(room, _ENOUGH // grain ** len(most)) // counts.prod()))
    return tiling(image.shape, (grain * counts).tolist())


def is_lazy(values: Any) -> bool:
    """Whether `values` is an array, such as Zarr's, Dask's or HDF5's, that can be read in parts."""
    return not isinstance(values, np.ndarray) and all(hasattr(values, name) for name in ("shape", "dtype", "chunks"))
