"""An image at one resolution, ready for linear filters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.core.filters import filled
from mottle.core.pyramid import Block, binned
from mottle.kernels.texture import sum_responses


@dataclass(frozen=True, eq=False)
class Filters:
    """`taps` is (T, 1 + ndim): a channel, then an offset. A row of `weights` has T entries, then a constant."""

    taps: np.ndarray
    weights: np.ndarray

    def reversed(self) -> "Filters":
        """The same filters, turned half round."""
        return Filters(self.taps * np.append(1, -np.ones(self.taps.shape[1] - 1, int)), self.weights)


class Layer:
    """`values` is (C, *shape). `share` is the part of each site that lies in the mask.

    Filters that reach up to `reach` sites beyond the mask or the edge see a mirror image there.
    """

    def __init__(self, values: np.ndarray, share: np.ndarray, reach: int) -> None:
        self.share, self.shape, self.reach = share, share.shape, reach
        margins = [(0, 0)] + [(reach, reach)] * share.ndim
        self._padded = np.ascontiguousarray(np.pad(filled(values, share > 0), margins, "reflect"), np.float32)
        self._strides = np.cumprod((1, *self._padded.shape[:0:-1]))[::-1]
        self._counts: dict[Block, np.ndarray] = {}

    @property
    def values(self) -> np.ndarray:
        return self._padded[:, *(slice(self.reach, self.reach + side) for side in self.shape)]

    def counts(self, block: Block) -> np.ndarray:
        """The sum of `share` over each block."""
        if block not in self._counts:
            self._counts[block] = binned(self.share, block)
        return self._counts[block]

    def design(self, taps: np.ndarray, sites: np.ndarray) -> np.ndarray:
        """What each tap sees from each flat site, with a last row of ones: (T + 1, n)."""
        places = self._places(np.unravel_index(sites, self.shape))
        design = np.ones((len(taps) + 1, len(sites)), np.float32)
        for row, step in zip(design, taps @ self._strides, strict=False):
            row[:] = self._padded.ravel()[places + step]
        return design

    def responses(self, filters: Filters, block: Block, *, squared: bool = True) -> np.ndarray:
        """The sum over each block of each filter's squared or absolute response, weighted by `share`."""
        rows = np.indices(self.shape[:-1]).reshape(len(block) - 1, -1)
        coarse = tuple(-(-side // step) for side, step in zip(self.shape[:-1], block[:-1], strict=True))
        targets = np.ravel_multi_index(tuple(rows // np.array(block[:-1])[:, None]), coarse)
        width, weights = self.shape[-1], np.ascontiguousarray(filters.weights, np.float32)
        sums = np.zeros((len(weights), int(np.prod(coarse)), width), np.float32)
        starts, steps, share = self._places((*rows, 0)), filters.taps @ self._strides, self.share.reshape(-1, width)
        line = np.empty(width, np.float32)
        sum_responses(self._padded.ravel(), starts, steps, weights, share, targets, squared, line, sums)
        return binned(sums.reshape(-1, *coarse, width), block[-1:])

    def _places(self, index: Sequence[np.ndarray | int]) -> np.ndarray:
        return np.asarray(sum((i + self.reach) * stride for i, stride in zip(index, self._strides[1:], strict=True)))
