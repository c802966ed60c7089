"""The two-point probability function."""

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import bounded, calibrated, read_all, widened
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, distances, ratio
from mottle.measure.measurement import Curve, along_axes

_SENSITIVITY = -0.2  # the sd that a phase's ambiguity brings


def two_point(ensemble: Ensemble, axis: int) -> Curve:
    """The chance that two points a distance apart along `axis` both lie in a phase."""
    lags = np.concatenate([[0], distances(ensemble.best.labels.shape[axis] // 2)])

    def given_one(grid: Grid) -> np.ndarray:
        both = both_in_phase(grid, axis, lags)
        return ratio(both, both[:, :1], 0)

    # Scaled to the calibrated fraction, which the function must equal at distance 0.
    measured, trials = read_all(given_one, ensemble, ("two_point", axis, len(lags)))
    allowance = _SENSITIVITY * ensemble.ambiguity[:, None] * (1 - measured.best)
    shape = bounded(calibrated(measured, trials, allowance))
    value, low, high = (np.where(lags == 0, 1, values) for values in (shape.value, shape.low, shape.high))
    fractions = ensemble.fractions
    share = fractions.value[:, None]
    below, above = share - fractions.low[:, None], fractions.high[:, None] - share
    # Far apart the function is the fraction squared, which doubles its relative error.
    gain = value * (1 + ratio(1 - value, 1 - share, 0).clip(0, 1))
    found = widened(Estimate(share * value, share * low, share * high), gain * below, gain * above)
    return Curve.at(lags * ensemble.spacing[axis], bounded(found, 1))


def both_in_phase(grid: Grid, axis: int, lags: np.ndarray) -> np.ndarray:
    """Of the pairs within the mask that are each lag apart, the share with both pixels in a phase: (K, lag)."""
    lines = np.ascontiguousarray(np.moveaxis(grid.labels, axis, 0)).reshape(grid.labels.shape[axis], -1)
    planes = [_packed(lines & (1 << bit)) for bit in range(grid.phases.bit_length())]

    def pairs(bits: np.ndarray) -> list[np.ndarray]:
        return [
            np.bitwise_count(bits[:, lag:] & bits[:, : max(0, len(lines) - lag)]).sum((1, 2)) for lag in lags.tolist()
        ]

    def phase(label: int) -> np.ndarray:
        return np.bitwise_and.reduce([plane if label >> bit & 1 else ~plane for bit, plane in enumerate(planes)])

    counts = np.transpose(pairs(np.array([np.bitwise_or.reduce(planes), *map(phase, range(1, grid.phases + 1))])))
    return ratio(counts[1:], counts[0])


def _packed(flags: np.ndarray) -> np.ndarray:
    """Each row as bits in 64-bit words."""
    words = np.zeros((len(flags), -(-flags.shape[1] // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1)
    return words


TWO_POINT = along_axes("two_point", two_point, "two_point", "Two-point function", "distance")
