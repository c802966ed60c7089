"""Distributions of sizes. Their quantiles are what is calibrated, and the cumulative curve follows from those."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import part, stacked, unresolved
from mottle.measure.measurement import Curve, Quantity

LEVELS = np.linspace(0, 1, 51)
Sample = tuple[np.ndarray, np.ndarray]  # sizes, and their weights


@dataclass(frozen=True, eq=False)
class Distribution:
    """The sizes of each phase.

    Attributes
    ----------
    d10, d50, d90 : Estimate, (K,)
        The sizes below which lie 10%, 50% and 90%.
    cumulative : Curve, (K, n)
        The share that is no larger than each position.
    samples : tuple of K (sizes, weights)
        As found in the most probable labels.
    """

    d10: Estimate
    d50: Estimate
    d90: Estimate
    cumulative: Curve
    samples: tuple[Sample, ...]

    @classmethod
    def of(cls, quantiles: Estimate, samples: tuple[Sample, ...], step: float, coarse: np.ndarray) -> "Distribution":
        """From the sizes at the `LEVELS`, (K, level), of which those that are `coarse` are not resolved.

        The curve has four positions to each doubling of `step`.
        """
        sizes = Estimate(*np.sort(stacked(quantiles)))
        largest = np.fmax.reduce(sizes.value, None, initial=step)
        places = step * 2 ** (np.arange(4 * np.log2(largest / step) + 3) / 4)

        def shares(rows: np.ndarray) -> np.ndarray:
            found = [np.interp(places, row, LEVELS, left=0, right=1) for row in rows]
            return np.where(np.isnan(sizes.value[:, :1]), np.nan, found)

        low, high = np.where(coarse, 0, sizes.low), np.where(coarse.all(1, keepdims=True), 1e300, sizes.high)
        curve = Curve(shares(sizes.value), shares(high), shares(np.sort(low)), places)
        d10, d50, d90 = (part(unresolved(sizes, coarse), np.s_[:, index]) for index in (5, 25, 45))
        return cls(d10, d50, d90, curve, samples)

    @property
    def totals(self) -> np.ndarray:
        """The weight of each phase's sample."""
        return np.array([weights.sum() for _, weights in self.samples], float)

    def quantities(self, name: str, title: str, weighting: str = "", main: bool = False) -> Iterator[Quantity]:
        for percent, found in (10, self.d10), (50, self.d50), (90, self.d90):
            names, median = (f"{name}_d{percent}", f"{title}, D{percent}{weighting}"), main and percent == 50
            yield Quantity(
                *names, found, 1, main=median, weights=self.totals, samples=self.samples, level=percent / 100
            )
        names, size = (f"{name}_distribution", f"Share{weighting} up to a {title.lower()}"), title.lower()
        yield Quantity(*names, self.cumulative, 0, "position", share=True, position_title=size, weights=self.totals)
