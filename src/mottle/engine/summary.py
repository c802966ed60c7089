"""What is kept of a run."""

from functools import cached_property

import numpy as np

from mottle.core.records import Convergence
from mottle.engine.counts import Conditionals, Visits
from mottle.engine.layout import Layout
from mottle.kernels.records import Trace


def fractions_of(trace: Trace) -> np.ndarray:
    """(..., image, K)"""
    return trace.sizes / trace.sizes.sum(-1, keepdims=True)


class Summary:
    """The lists have an entry for each image. They are unpacked on first use, when the chains' memory may be free."""

    def __init__(
        self,
        layout: Layout,
        counter: Visits | Conditionals,
        kept: list[np.ndarray],
        trace: Trace,
        convergence: Convergence,
    ) -> None:
        self._layout, self._counter, self._kept = layout, counter, kept
        self.trace, self.convergence = trace, convergence  # each column of the trace is (chain, draw, ...)

    @cached_property
    def probabilities(self) -> list[np.ndarray]:
        """float32 (K, *shape); 0 outside the mask."""
        found = self._counter.sums()
        del self._counter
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
