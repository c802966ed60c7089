"""Estimates from the answers in each stratum, and where the next answers would narrow them most."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import gammaincinv

from mottle.core.records import Estimate
from mottle.measure.calibration import each, part
from mottle.measure.grid import ratio
from mottle.result.audit.strata import Stratum

# Each limit adds part of an answer against itself, in the stratum where that moves it most, as Fay and Feuer's
# interval for a weighted sum of counts adds a whole one. It covers errors that no point has met yet. This much gives
# about 95% on the hardest maps of benchmarks/audit.py; with half of it, a rare phase is held 90% of the time.
_ADVERSE = 0.2
# In choosing points, a stratum's first guess is worth this many answers, and none is taken to be quite pure.
_GUESS_WORTH = 6
_LEAST_VARIANCE = 0.015


@dataclass(frozen=True, eq=False)
class Tally:
    """`counts` is (stratum, 1 + K): the answers of "cannot tell", then those of each phase."""

    strata: Sequence[Stratum]
    counts: np.ndarray

    @cached_property
    def fractions(self) -> Estimate:
        return self._share(self._weights[:, None], self.counts[:, 1:], self._mapped)

    @property
    def accuracy(self) -> Estimate:
        """The share of all pixels that the map has right, ()."""
        right = (self.counts[:, 1:] * self._mapped).sum(1, keepdims=True)
        return part(self._share(self._weights[:, None], right, np.ones_like(right)), 0)

    @property
    def precision(self) -> Estimate:
        """The share of each mapped phase that is that phase."""
        return each(lambda agreed: ratio(agreed, self._weights @ self._mapped).clip(0, 1), self._agreed)

    @property
    def recall(self) -> Estimate:
        """The share of each phase that the map found. Pairing the extremes makes the interval cautious."""
        found = self._agreed
        missed = self._share(self._weights[:, None] * ~self._mapped, self.counts[:, 1:], self._mapped)
        return Estimate(
            ratio(found.value, found.value + missed.value),
            ratio(found.low, found.low + missed.high, 0),
            ratio(found.high, found.high + missed.low, 1),
        )

    @property
    def undecided(self) -> float:
        """The share of the specimen that the answers of "cannot tell" stand for."""
        return float(self._weights @ ratio(self.counts[:, 0], self.counts.sum(1), 0))

    def allocation(self, asked: np.ndarray, count: int) -> list[int]:
        """The strata of `count` more points, by Neyman's rule. `asked` is how many each has had already."""
        doubt = np.array([stratum.doubt for stratum in self.strata])[:, None]
        guess = np.hstack([doubt, (1 - doubt) * self._mapped])
        likely = self.counts + 0.75 * self._adjacent @ self.counts + _GUESS_WORTH * guess
        likely /= likely.sum(1, keepdims=True)
        variance = self._weights**2 * ((1 - (likely**2).sum(1)) / 2 + _LEAST_VARIANCE)
        room = np.array([len(stratum.pixels) for stratum in self.strata])
        asked, chosen = asked.copy(), []
        for _ in range(count):
            # A stratum without a point leaves its whole weight in doubt, so it comes before any other.
            gain = ratio(variance, asked * (asked + 1.0), 0) + (asked == 0) * (1 + self._weights)
            chosen.append(int(np.argmax(np.where(asked < room, gain, -1))))
            asked[chosen[-1]] += 1
        return chosen

    @cached_property
    def _agreed(self) -> Estimate:
        return self._share(self._weights[:, None] * self._mapped, self.counts[:, 1:], self._mapped)

    @cached_property
    def _weights(self) -> np.ndarray:
        return np.array([stratum.weight for stratum in self.strata])

    @cached_property
    def _mapped(self) -> np.ndarray:
        """Whether each stratum is mapped as each phase, (stratum, K)."""
        return np.equal.outer([stratum.row for stratum in self.strata], np.arange(self.counts.shape[1] - 1))

    @cached_property
    def _adjacent(self) -> np.ndarray:
        """Whether two strata are neighbouring bands of one phase."""
        order = np.arange(len(self.strata))
        return (np.abs(order[:, None] - order) == 1) & (self._mapped @ self._mapped.T)

    def _share(self, weights: np.ndarray, hits: np.ndarray, by_map: np.ndarray) -> Estimate:
        """The weighted sum of the strata's rates of `hits`, for each column. A stratum with no answer goes by the map.

        The lower limit takes every "cannot tell" for a miss, and the upper one for a hit.
        """
        answers, unknown = self.counts.sum(1, keepdims=True), self.counts[:, :1]
        weights = np.broadcast_to(weights, hits.shape)
        value = (weights * np.where(answers > unknown, ratio(hits, answers - unknown), by_map)).sum(0)
        low = weights.sum(0) - self._upper_limit(weights, answers - hits)
        high = self._upper_limit(weights, hits + unknown)
        return Estimate(*np.round([value, np.minimum(low, value), np.maximum(high, value)], 12).clip(0, 1))

    def _upper_limit(self, weights: np.ndarray, hits: np.ndarray) -> np.ndarray:
        """The 97.5% point of a weighted sum of beta variables, from the shifted gamma with its first three moments."""
        answers = self.counts.sum(1, keepdims=True)
        unseen, weights = (weights * (answers == 0)).sum(0), weights * (answers > 0)
        # The prior is worth one answer, at the rate of the stratum and its neighbours.
        hits = hits + ratio(hits + self._adjacent @ hits, answers + self._adjacent @ answers, 0)
        total = answers + 1.0
        worst = np.argmax(weights * (1 - hits / total) / total, axis=0)
        adverse = _ADVERSE * (np.arange(len(hits))[:, None] == worst)
        total = total + adverse
        rate = (hits + adverse) / total
        spread = rate * (1 - rate) / np.maximum(total - 2, 1)  # over n - 1, which is unbiased for few answers
        sd = np.sqrt((weights**2 * spread).sum(0))
        skew = ratio((weights**3 * 2 * spread * (1 - 2 * rate) / (total + 2)).sum(0), sd**3, 0)
        shape = 4 / np.maximum(skew**2, 1e-6)
        sign = np.where(skew < 0, -1, 1)
        reach = sign * (gammaincinv(shape, 0.5 + 0.475 * sign) - shape) / np.sqrt(shape)
        return unseen + np.minimum((weights * rate).sum(0) + sd * reach, weights.sum(0))
