"""What is kept of a run."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from mottle.core.records import Convergence
from mottle.engine.chain import Chain
from mottle.engine.layout import Layout
from mottle.kernels.records import Trace

COUNT_LIMIT = 255  # a chain counts visits in bytes


def fractions_of(trace: Trace) -> np.ndarray:
    """(..., image, K)"""
    return trace.sizes / trace.sizes.sum(-1, keepdims=True)


def flush(chains: Sequence[Chain], totals: np.ndarray | None, most: int) -> np.ndarray:
    """Move the chains' counts into `totals`, which is made on first use, just wide enough for `most` visits."""
    if totals is None:
        totals = np.zeros(chains[0].state.counts.shape, np.min_scalar_type(most))
    for chain in chains:
        totals += chain.state.counts
        chain.state.counts.fill(0)
    return totals


class Summary:
    """The lists have an entry for each image. They are unpacked on first use, when the chains' memory may be free."""

    def __init__(
        self, layout: Layout, totals: np.ndarray, kept: list[np.ndarray], trace: Trace, convergence: Convergence
    ) -> None:
        self._layout, self._totals, self._kept = layout, totals, kept
        self.trace, self.convergence = trace, convergence  # each column of the trace is (chain, draw, ...)

    @cached_property
    def probabilities(self) -> list[np.ndarray]:
        """float32 (K, *shape); 0 outside the mask."""
        found = self._layout.unpack(self._totals, np.float32)
        del self._totals
        for array in found:
            array /= self.trace.beta.size
        return found

    @cached_property
    def draws(self) -> list[np.ndarray]:
        """uint8 (n, *shape): phases from 1, and 0 outside the mask."""
        found = [np.empty((len(self._kept), *shape), np.uint8) for shape in self._layout.shapes]
        for n in range(len(self._kept)):
            for stack, labels in zip(found, self._layout.unpack(self._kept.pop(0)), strict=True):
                np.add(labels, 1, out=stack[n])  # OUTSIDE wraps to 0
        return found

    @property
    def fractions(self) -> np.ndarray:
        """(chain, draw, image, K)"""
        return fractions_of(self.trace)
