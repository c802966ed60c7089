"""Regions as runs of pixels along the last axis. There are far fewer of those than pixels."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mottle.kernels.structure.adjacency import link_runs


@dataclass(frozen=True, eq=False)
class Runs:
    """Each run's `region`, counted from 0, the flat place of its `first` pixel, and its `length`, in C order."""

    region: np.ndarray
    first: np.ndarray
    length: np.ndarray
    shape: tuple[int, ...]

    @classmethod
    def of(cls, numbers: np.ndarray) -> "Runs":
        """From an image that counts the regions from 1."""
        first, length, number = _stretches(numbers)
        return cls(number[number > 0].astype(np.intp) - 1, first[number > 0], length[number > 0], numbers.shape)

    @classmethod
    def connected(cls, labels: np.ndarray) -> "Runs":
        """The regions of one label whose pixels share faces, in the order of their first pixels."""
        first, length, label = _stretches(labels)
        index = np.int32 if 4 * len(first) < 2**31 - 1 else np.int64
        starts, columns = np.empty(len(first) + 1, index), np.empty(4 * len(first) + 1, index)
        link_runs(np.append(first, labels.size), label, labels.shape[-1], labels.shape[-2], starts, columns)
        graph = sparse.csr_array((np.ones(starts[-1]), columns[: starts[-1]], starts), (len(first),) * 2)
        region = connected_components(graph, directed=False)[1][label > 0]
        present = np.bincount(region) > 0  # the masked part has regions too
        return cls((np.cumsum(present) - 1)[region], first[label > 0], length[label > 0], labels.shape)

    @cached_property
    def count(self) -> int:
        """Of the regions."""
        return int(self.region.max(initial=-1)) + 1

    @cached_property
    def start(self) -> np.ndarray:
        """The first pixels as (axis, run)."""
        return np.array(np.unravel_index(self.first, self.shape))

    def only(self, kept: np.ndarray) -> "Runs":
        """Those of the regions that are `kept`, which are counted afresh."""
        at = kept[self.region]
        return Runs((np.cumsum(kept) - 1)[self.region[at]], self.first[at], self.length[at], self.shape)

    def numbers(self) -> np.ndarray:
        """The image that counts the regions from 1."""
        values = np.zeros(2 * len(self.first) + 1, np.min_scalar_type(self.count))
        values[1::2] = self.region + 1
        edges = np.column_stack([self.first, self.first + self.length]).ravel()
        return np.repeat(values, np.diff(edges, prepend=0, append=np.prod(self.shape))).reshape(self.shape)


def _stretches(values: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    begins = np.ones(values.shape, bool)
    np.not_equal(values[..., 1:], values[..., :-1], out=begins[..., 1:])
    first = np.flatnonzero(begins)
    return first, np.diff(first, append=values.size), values.ravel()[first]
