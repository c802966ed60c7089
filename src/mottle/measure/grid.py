"""Label arrays as the estimators take them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

# Large arrays are summed this many pixels at a time, which keeps temporaries in the cache.
SLAB = 1 << 18


@dataclass(frozen=True, eq=False)
class Grid:
    """One label image, cut to its mask's bounding box, with phases numbered 1 to `phases`."""

    labels: np.ndarray
    phases: int
    spacing: tuple[float, ...]

    @property
    def cell(self) -> float:
        """The area or volume of a pixel."""
        return float(math.prod(self.spacing))

    @cached_property
    def pixels(self) -> int:
        """How many pixels are within the mask."""
        return int(np.count_nonzero(self.labels))

    @property
    def extent(self) -> float:
        """The area or volume within the mask."""
        return self.pixels * self.cell

    def counts(self, bins: Sequence[int]) -> np.ndarray:
        """The pixels of each phase in near-equal blocks, `bins` along each axis, as (K, *bins)."""
        width = self.phases + 1
        places = [bin_of(length, count) for length, count in zip(self.labels.shape, bins, strict=True)]
        within = np.ravel_multi_index(np.ix_(*places[1:]), tuple(bins[1:])) * width
        total = np.zeros((bins[0], int(np.prod(bins[1:])) * width), np.int64)
        rows = max(1, SLAB // within.size)
        for tally, block in zip(total, np.split(self.labels, bin_starts(len(self.labels), bins[0])[1:]), strict=True):
            for start in range(0, len(block), rows):
                tally += np.bincount((within + block[start : start + rows]).ravel(), minlength=tally.size)
        return np.moveaxis(total.reshape(*bins, width), -1, 0)[1:]


def bin_of(length: int, bins: int) -> np.ndarray:
    """The bin of each place along an axis."""
    return np.arange(length) * bins // length


def bin_starts(length: int, bins: int) -> np.ndarray:
    """The first place of each bin along an axis."""
    return np.searchsorted(bin_of(length, bins), np.arange(bins))


def bounding_box(mask: np.ndarray) -> tuple[slice, ...]:
    """The smallest box that holds every non-zero pixel."""
    used = [np.flatnonzero(mask.max(other_axes(mask.ndim, axis))) for axis in range(mask.ndim)]
    return tuple(slice(int(places[0]), int(places[-1]) + 1) for places in used)


def other_axes(ndim: int, axis: int) -> tuple[int, ...]:
    return tuple(other for other in range(ndim) if other != axis)


def by_row(labels: np.ndarray, values: Sequence[int]) -> np.ndarray:
    """`labels` with `values[k]` renumbered k + 1, in the one type and layout that the kernels are compiled for."""
    if list(values) != list(range(1, len(values) + 1)):
        rows = np.zeros(256, np.uint8)
        rows[list(values)] = np.arange(1, len(values) + 1)
        labels = rows[labels]
    return np.require(labels, np.uint8, ["C", "W"])


def ratio(top: np.ndarray | float, bottom: np.ndarray | float, otherwise: float = np.nan) -> np.ndarray:
    """`top / bottom`, or `otherwise` where `bottom` is not positive."""
    found = np.empty(np.broadcast(top, bottom).shape)
    found.fill(otherwise)
    return np.divide(top, bottom, out=found, where=np.greater(bottom, 0))


def distances(most: int) -> np.ndarray:
    """1, 2, 3, 4, 6, 8, 11, 16 and so on."""
    steps = np.unique(np.round(np.sqrt(2) ** np.arange(64)).astype(np.int64))
    return steps[steps <= most]


def quantiles(values: np.ndarray, weights: np.ndarray, levels: np.ndarray | float) -> np.ndarray:
    """Of weighted values, each of which stands at the middle of its weight. NaN if there are none."""
    order = np.argsort(values)
    middles = weights[order].cumsum() - weights[order] / 2
    return np.interp(levels * weights.sum(), middles, values[order]) if len(values) else np.multiply(levels, np.nan)
