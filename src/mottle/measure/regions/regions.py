"""The regions of a label image: its particles and pores."""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels
from mottle.kernels.structure.basins import flood
from mottle.measure.distance import squared_depths
from mottle.measure.grid import Grid
from mottle.measure.regions.runs import Runs

# A region is split at a neck narrower than this share of the smaller side, if it is narrower by more than the steps
# of the pixels account for. Set on generated discs, balls and ellipses of 6 to 40 pixels.
_NECK, _LEAST_DIP = 0.9, 0.3
COLUMNS = ("row", "size", "low", "high", "masked")  # with an entry for each region


@dataclass(frozen=True, eq=False)
class Regions:
    """Each region's phase `row`, `size` in pixels and box from `low` to `high`, and whether the mask's edge cuts it.

    The boxes are (n, axis), within the bounding box of the mask. `pixels` is each phase's total, specks included.
    """

    row: np.ndarray
    size: np.ndarray
    low: np.ndarray
    high: np.ndarray
    masked: np.ndarray
    pixels: np.ndarray
    shape: tuple[int, ...]
    spacing: tuple[float, ...]

    @classmethod
    def of(cls, grid: Grid, runs: Runs | None = None) -> "Regions":
        """By default, those whose pixels share faces."""
        runs = runs or Runs.connected(grid.labels)
        shape, count, ndim = runs.shape, runs.count, len(runs.shape)
        row, masked = np.zeros(count, np.uint8), np.zeros(count, bool)
        row[runs.region] = grid.labels.ravel()[runs.first] - 1
        low, high = np.full((ndim, count), max(shape), np.int64), np.zeros((ndim, count), np.int64)
        for axis, start in enumerate(runs.start):
            np.minimum.at(low[axis], runs.region, start)
            np.maximum.at(high[axis], runs.region, start + (runs.length if axis == ndim - 1 else 1))
        if grid.pixels < grid.labels.size:
            touching = runs.numbers()[edge_pixels(grid.labels == 0)]
            masked[touching[touching > 0] - 1] = True
        size = np.bincount(runs.region, runs.length, count)
        return cls(row, size, low.T, high.T, masked, np.bincount(row, size, grid.phases), shape, grid.spacing)

    def only(self, kept: np.ndarray) -> "Regions":
        return replace(self, **{name: getattr(self, name)[kept] for name in COLUMNS})

    @property
    def counted(self) -> np.ndarray:
        """Specks are no particles."""
        return self.size >= 2 ** len(self.shape)

    @cached_property
    def cut(self) -> np.ndarray:
        # The two faces of a single slice cut nothing that could have been seen.
        return self.masked | ((self.low == 0) | (self.high == self.shape))[:, np.greater(self.shape, 1)].any(1)

    @property
    def spans(self) -> np.ndarray:
        return (self.low == 0) & (self.high == self.shape)

    @cached_property
    def diameter(self) -> np.ndarray:
        """Of the circle or sphere of equal size."""
        return (self.size * np.prod(self.spacing) * 2 * len(self.shape) / np.pi) ** (1 / len(self.shape))

    @cached_property
    def weight(self) -> np.ndarray:
        """One over the chance that a region of this extent is not cut (Miles and Lantuéjoul).

        A mask counts as a box of its own volume.
        """
        sides = np.array(self.shape) * (self.pixels.sum() / np.prod(self.shape, dtype=float)) ** (1 / len(self.shape))
        places = np.maximum(sides - (self.high - self.low + 1), 1) / sides
        return 1 / places[:, np.greater(self.shape, 1)].prod(1)

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each phase's regions."""
        return np.bincount(self.row, values, len(self.pixels))


def split_at_necks(grid: Grid, gaps: np.ndarray | bool = False) -> Runs:
    """By a watershed of the distances to other phases, and to any `gaps` that the labels do not show."""
    numbers = Runs.connected(grid.labels).numbers().astype(np.int64)
    # Without a second phase the distances are infinite, and there is nothing to split.
    squares = sum(np.nan_to_num(squared_depths(grid, row, gaps), posinf=0) for row in range(grid.phases))
    steps = np.array(grid.spacing) / min(grid.spacing)
    relief = np.pad(_smoothed(np.sqrt(squares), grid.labels), 1)
    regions = np.pad(numbers, 1)
    offsets = np.array([step for step in itertools.product((-1, 0, 1), repeat=numbers.ndim) if any(step)])
    order = np.flatnonzero(regions)
    order = order[np.argsort(-relief.ravel()[order])]
    peak, strides = np.full(regions.size, -1), np.array(regions.strides) // regions.itemsize
    lengths = np.linalg.norm(offsets * steps, axis=1)
    flood(order, relief.ravel(), regions.ravel(), offsets @ strides, lengths, _NECK, _LEAST_DIP * steps.max(), peak)
    summits = np.append(np.cumsum(peak == np.arange(peak.size)), 0)
    return Runs.of(summits[peak].reshape(regions.shape)[(slice(1, -1),) * numbers.ndim])


def _smoothed(distances: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """Each phase's own distances, less the ripples that the pixels put on a ridge."""
    relief = np.zeros(labels.shape, np.float32)
    for value in np.flatnonzero(np.bincount(labels.ravel())[1:]) + 1:
        inside = labels == value
        np.copyto(relief, blurred(distances * inside, (0.35,) * labels.ndim), where=inside)
    return relief
