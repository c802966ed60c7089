"""Intervals for any statistic of a label image.

The most probable labels lose small features and posterior draws are too rough, so neither is unbiased, and the spread
of the draws alone is far too narrow. Rehearsals show the bias. What they cannot show is allowed for by the gap between
labels and draws, and by how ambiguous the phase's pixels are.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.ensemble import Z95, Ensemble, on_rehearsals, rehearsed
from mottle.measure.grid import Grid, ratio

# These and each measurement's sensitivity were set on generated structures; benchmarks/measurements.py tests them.
_GAP_SHARE = 0.3
_ADDITIVE_GAP_SHARE = 0.1  # the specks of a draw change a count of regions far more than they err
_UNLIKELY_SIDE = 0.5
# A rehearsal's truth comes from the result, so it lacks what the result has already lost.
_CORRECTION_DOUBT = 0.4
_LEFT_BY_REHEARSAL = 0.7
_UNREHEARSED = 1.4
# Errors of neighbouring pixels go together more than the draws show.
_SPREAD_INFLATION = 1.5


@dataclass(frozen=True, eq=False)
class Measured:
    """A statistic of the most probable labels, and of each draw along the first axis. NaN means undefined."""

    best: np.ndarray
    draws: np.ndarray
    pixels: int

    @property
    def gap(self) -> np.ndarray:
        return np.nan_to_num(_mean(self.draws) - self.best)

    @property
    def variance(self) -> np.ndarray:
        squares = np.nansum((self.draws - _mean(self.draws)) ** 2, axis=0)
        return ratio(squares, np.isfinite(self.draws).sum(0) - 1, 0)


@dataclass(frozen=True, eq=False)
class Trial:
    """A statistic of a rehearsal's truth, and what its segmentation gave."""

    truth: np.ndarray
    found: Measured


def read(statistic: Callable[[Grid], np.ndarray], best: Grid, draws: Iterable[Grid]) -> Measured:
    value = statistic(best)
    return Measured(value, np.array([statistic(draw) for draw in draws]).reshape(-1, *value.shape), best.pixels)


def read_all(
    statistic: Callable[[Grid], np.ndarray], ensemble: Ensemble, name: Hashable
) -> tuple[Measured, list[Trial]]:
    """A statistic of the image and of its rehearsals, which keep it under `name`."""
    trials = on_rehearsals(partial(tried, statistic), ensemble, name)
    return read(statistic, ensemble.best, ensemble.enough_draws()), trials


def tried(statistic: Callable[[Grid], np.ndarray], truth: Grid, found: Ensemble, few: bool = False) -> Trial:
    return Trial(statistic(truth), read(statistic, found.best, found.few_draws(2) if few else found.enough_draws()))


def estimated(statistic: Callable[[Grid], np.ndarray], ensemble: Ensemble, allowance: np.ndarray | float) -> Estimate:
    """A costly, positive statistic, `calibrated` from few draws."""
    measured = read(statistic, ensemble.best, ensemble.few_draws())
    return calibrated(measured, [tried(statistic, *pair, few=True) for pair in rehearsed(ensemble)], allowance)


def estimated_additively(statistic: Callable[[Grid], np.ndarray], ensemble: Ensemble, per_pixel: bool) -> Estimate:
    """The same for a statistic of either sign, whose errors are differences. One `per_pixel` grows with the image."""
    measured = read(statistic, ensemble.best, ensemble.few_draws())
    bias = variance = np.zeros(measured.best.shape)
    if pairs := rehearsed(ensemble):
        sizes = np.array([found.best.pixels for _, found in pairs]) / measured.pixels
        errors = np.array([np.nan_to_num(statistic(truth) - statistic(found.best)) for truth, found in pairs]).T
        errors = errors / sizes if per_pixel else errors
        bias = np.average(errors, -1, sizes).T
        # The scatter of one pixel's worth falls on both the correction and this image's own error.
        scatter = ((errors - bias.T[..., None]) ** 2 @ sizes).T / max(len(pairs) - 1, 1)
        variance = scatter * (1 + 1 / sizes.sum()) + (_CORRECTION_DOUBT * bias) ** 2
    value = measured.best + bias
    reach = Z95 * np.sqrt(variance + (_ADDITIVE_GAP_SHARE * measured.gap) ** 2)
    return Estimate(value, value - reach, value + reach)


def calibrated(measured: Measured, trials: Sequence[Trial], allowance: np.ndarray | float) -> Estimate:
    """The estimate, corrected by the rehearsals as far as they saw the quantity, with its 95% interval.

    `allowance` is the sd of the relative error that labels and draws may share. Its sign is that of the likelier error.
    """
    bias, bias_variance, rehearsed_pixels = _relative_bias(trials, measured.best.shape)
    # A bias that the rehearsals cannot tell from chance is corrected only in part.
    expected = np.maximum(np.square(allowance), bias**2 - bias_variance)
    trust = np.where(rehearsed_pixels > 0, ratio(expected, expected + bias_variance, 1), 0)
    value = measured.best * np.exp(trust * bias)
    chance = np.maximum(
        _SPREAD_INFLATION**2 * measured.variance, trust * value**2 * bias_variance * rehearsed_pixels / measured.pixels
    )
    variance = chance + value**2 * (trust * bias_variance + (_CORRECTION_DOUBT * trust * bias) ** 2)
    left = 1 - trust * (1 - _LEFT_BY_REHEARSAL**2) if trials else _UNREHEARSED**2

    def reach(side: int) -> np.ndarray:
        errors = _GAP_SHARE * measured.gap, abs(value) * allowance
        shared = sum((np.where(side * error > 0, 1, _UNLIKELY_SIDE) * error) ** 2 for error in errors)
        return Z95 * np.sqrt(variance + left * shared)

    return Estimate(value, value - reach(-1), value + reach(1))


def bounded(estimate: Estimate, most: float = np.inf, least: float = 0) -> Estimate:
    """An estimate of something that lies between `least` and `most`."""
    return each(lambda part: np.clip(part, least, most), estimate)


def unresolved(estimate: Estimate, where: np.ndarray, least: float = 0) -> Estimate:
    """Give up the limits `where` the image is too coarse to set any."""
    where = where & ~np.isnan(estimate.value)
    return Estimate(estimate.value, np.where(where, least, estimate.low), np.where(where, np.inf, estimate.high))


def widened(estimate: Estimate, below: np.ndarray, above: np.ndarray) -> Estimate:
    """Add an independent error that reaches `below` and `above` the value at 95%."""
    value = estimate.value
    return Estimate(
        value, value - np.hypot(value - estimate.low, below), value + np.hypot(estimate.high - value, above)
    )


def each(change: Callable[[np.ndarray], np.ndarray], estimate: Estimate) -> Estimate:
    """Apply a selection or a rising function to the value and both limits."""
    return Estimate(change(estimate.value), change(estimate.low), change(estimate.high))


def part(estimate: Estimate, index: int | slice | tuple[int | slice, ...]) -> Estimate:
    return each(lambda values: values[index], estimate)


def stacked(estimate: Estimate) -> np.ndarray:
    return np.array([estimate.value, estimate.low, estimate.high], float)


def wilson(share: np.ndarray, count: np.ndarray | float, quantile: np.ndarray | float = Z95) -> Estimate:
    """Wilson's interval for a share of `count` independent trials."""
    pull = quantile**2 / count
    centre = (share + pull / 2) / (1 + pull)
    reach = np.sqrt(pull * share * (1 - share) + pull**2 / 4) / (1 + pull)
    return Estimate(share, np.clip(centre - reach, 0, share), np.clip(centre + reach, share, 1))


def _relative_bias(trials: Sequence[Trial], shape: tuple[int, ...]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The log of truth over found, its variance, and how many pixels it rests on; all 0 where nothing was seen."""
    truth, found, variance, pixels = np.zeros((4, len(trials), *shape))
    for i, trial in enumerate(trials):
        defined = np.isfinite(trial.truth + trial.found.best)
        parts = trial.truth, trial.found.best, trial.found.variance, trial.found.pixels
        truth[i], found[i], variance[i], pixels[i] = (np.where(defined, values, 0) for values in parts)
    seen = truth.sum(0) * found.sum(0) > 0
    factor = np.where(seen, ratio(truth.sum(0), found.sum(0)), 1)
    count = (pixels > 0).sum(0)
    scatter = ((truth / factor - found) ** 2).sum(0) * ratio(count, count - 1, 0)
    factor_variance = ratio(np.maximum(scatter, variance.sum(0)), found.sum(0) ** 2, 0)
    return np.log(factor), seen * factor_variance, seen * pixels.sum(0)


def _mean(draws: np.ndarray) -> np.ndarray:
    return ratio(np.nansum(draws, axis=0), np.isfinite(draws).sum(0))
