"""The graph that a Potts field lives on: a box of sites, perhaps masked, with bonds between nearest neighbours."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.lattice import pair_slices
from mottle.core.validation import numeric, whole_number


@dataclass(frozen=True, eq=False)
class Graph:
    """A lattice with free edges. A whole box has no `mask`, so it takes no memory whatever its size."""

    shape: tuple[int, ...]
    mask: np.ndarray | None = None

    @classmethod
    def of(cls, shape: Any, mask: Any = None) -> "Graph":
        """The checked graph for a user's arguments."""
        if np.ndim(shape) != 1 or len(shape) not in (2, 3):
            raise InputError(f"The shape must have 2 or 3 sides, not {shape!r}.")
        sides = tuple(whole_number(side, "Each side of the shape", 1) for side in shape)
        if mask is None:
            return cls(sides)
        inside = numeric(mask, "The mask")
        inside = inside if inside.dtype == bool else np.nan_to_num(inside) != 0
        if inside.shape != sides:
            raise InputError(f"The mask has shape {inside.shape}, but the lattice has shape {sides}.")
        if not inside.any():
            raise InputError("The mask leaves no site.")
        return cls(sides, None if inside.all() else inside)

    @property
    def inside(self) -> np.ndarray:
        """Which sites belong to the graph."""
        return np.broadcast_to(True, self.shape) if self.mask is None else self.mask

    @cached_property
    def key(self) -> tuple[tuple[int, ...], bytes]:
        """Equal for equal graphs."""
        return self.shape, b"" if self.mask is None else np.packbits(self.mask).tobytes()

    @cached_property
    def sites(self) -> int:
        return math.prod(self.shape) if self.mask is None else int(np.count_nonzero(self.mask))

    @cached_property
    def pairs(self) -> int:
        if self.mask is None:
            return sum(self.sites // side * (side - 1) for side in self.shape)
        return sum(int(np.count_nonzero(self.mask[a] & self.mask[b])) for a, b in _axis_pairs(len(self.shape)))

    @cached_property
    def components(self) -> int:
        if self.mask is None:
            return 1
        from scipy import ndimage  # slow to import

        return int(ndimage.label(self.mask)[1])

    def agreeing(self, labels: np.ndarray) -> int:
        """The number of pairs whose sites have one label."""
        inside, pairs = self.inside, _axis_pairs(len(self.shape))
        return sum(int(np.count_nonzero((labels[a] == labels[b]) & inside[a] & inside[b])) for a, b in pairs)


def with_free_edges(array: np.ndarray, fill: Any = 0) -> np.ndarray:
    """`array` with a plane of `fill` after each axis, so that no row runs on into the next when it is flattened."""
    padded = np.full([side + 1 for side in array.shape], fill, array.dtype)
    padded[(slice(-1),) * array.ndim] = array
    return padded


def strides_of(shape: tuple[int, ...]) -> np.ndarray:
    """The distances to a site's neighbours in a flattened array, rising from 1."""
    return np.cumprod([1, *shape[:0:-1]], dtype=np.int64)


def _axis_pairs(ndim: int) -> list[tuple[tuple[slice, ...], tuple[slice, ...]]]:
    return [pair_slices(offset) for offset in np.eye(ndim, dtype=int).tolist()]
