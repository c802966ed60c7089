"""The regions of a label image whose pixels share faces."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage
from skimage.measure import label

from mottle.measure.grid import Grid


@dataclass(frozen=True, eq=False)
class Regions:
    """Each region's phase `row` and `size` in pixels, whether the mask cuts it, and which `ends` it touches.

    `ends` is (n, axis, 2), for the two ends of the mask's bounding box, whose size is `shape`.
    """

    row: np.ndarray
    size: np.ndarray
    masked: np.ndarray
    ends: np.ndarray
    shape: tuple[int, ...]
    spacing: tuple[float, ...]
    phases: int

    @classmethod
    def of(cls, grid: Grid) -> "Regions":
        labels = grid.labels
        numbers, count = label(labels, connectivity=1, return_num=True)
        row, masked = np.zeros(count + 1, np.uint8), np.zeros(count + 1, bool)
        row[numbers] = labels
        if grid.pixels < labels.size:
            masked[numbers[ndimage.binary_dilation(labels == 0)]] = True
        ends = np.zeros((count + 1, labels.ndim, 2), bool)
        for axis, end in np.ndindex(labels.ndim, 2):
            ends[numbers.take(-end, axis), axis, end] = True
        size = np.bincount(numbers.ravel())
        return cls(row[1:] - 1, size[1:], masked[1:], ends[1:], labels.shape, grid.spacing, grid.phases)

    @property
    def counted(self) -> np.ndarray:
        """Specks are no particles."""
        return self.size >= 2 ** len(self.shape)

    @property
    def cut(self) -> np.ndarray:
        # The two faces of a single slice cut nothing that could have been seen.
        return self.masked | self.ends[:, np.greater(self.shape, 1)].any((1, 2))

    @property
    def spans(self) -> np.ndarray:
        return self.ends[..., 0] & self.ends[..., 1]

    @cached_property
    def diameter(self) -> np.ndarray:
        """Of the circle or sphere of equal size."""
        return (self.size * np.prod(self.spacing) * 2 * len(self.shape) / np.pi) ** (1 / len(self.shape))

    def total(self, values: np.ndarray) -> np.ndarray:
        """The sum over each phase's regions."""
        return np.bincount(self.row, values, self.phases)
