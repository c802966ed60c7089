"""How much of a run each site spends in each phase."""

from collections.abc import Sequence

import numpy as np

from mottle.engine.chain import Chain
from mottle.engine.layout import aligned
from mottle.kernels.records import OUTSIDE, WHOLE

COUNT_LIMIT = 255  # sweeps, before a chain's own counters must be emptied


class Visits:
    """Counts the labels that the chains take from now on, in up to `most` sweeps of them all."""

    def __init__(self, chains: Sequence[Chain], most: int) -> None:
        self._chains, self._layout = list(chains), chains[0].target.layout
        shape = len(chains[0].parameters.levels), self._layout.size
        self._totals = np.zeros(shape, np.min_scalar_type(most))
        for chain in chains:
            chain.state = chain.state._replace(counts=aligned(shape, np.uint8))

    def flush(self) -> None:
        for chain in self._chains:
            self._totals += chain.state.counts
            chain.state.counts.fill(0)

    def close(self) -> None:
        self.flush()
        for chain in self._chains:
            chain.state = chain.state._replace(counts=chain.state.counts[:0].copy())
        self._chains.clear()

    def sums(self) -> list[np.ndarray]:
        """For each image, float32 (K, *shape), in sweeps; 0 outside the mask."""
        return self._layout.unpack(self._totals, np.float32)


class Conditionals:
    """As `Visits`, but sums the chances with which the labels are drawn.

    That is Rao-Blackwellisation: the same mean, without the noise of the draws themselves.
    """

    def __init__(self, chains: Sequence[Chain], most: int) -> None:
        self._chains, self._layout = list(chains), chains[0].target.layout
        self._free, self._labels = chains[0].target.sites.free, chains[0].state.labels
        shape = len(chains[0].parameters.levels) - 1, self._layout.size
        self._totals = np.zeros(shape, np.min_scalar_type(most * WHOLE))
        self._sweeps = -sum(chain.steps for chain in chains)
        for chain in chains:
            chain.state = chain.state._replace(chances=aligned(shape, np.uint16))

    def flush(self) -> None:
        for chain in self._chains:
            self._totals += chain.state.chances
            chain.state.chances.fill(0)

    def close(self) -> None:
        self.flush()
        for chain in self._chains:
            self._sweeps += chain.steps
            chain.state = chain.state._replace(chances=chain.state.chances[:0].copy())
        self._chains.clear()

    def sums(self) -> list[np.ndarray]:
        totals, whole = self._totals, self._totals.dtype.type(self._sweeps * WHOLE)
        shares = np.empty((len(totals) + 1, totals.shape[1]), totals.dtype)
        shares[:-1], shares[-1] = totals, whole
        shares[1:] -= totals
        shares *= self._free
        fixed = np.flatnonzero((self._labels != OUTSIDE) > self._free)
        shares[self._labels[fixed], fixed] = whole
        found = self._layout.unpack(shares, np.float32)
        for array in found:
            array /= WHOLE
        return found
