"""The fractions in slabs along an axis."""

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, Measured, bounded, stacked, widened
from mottle.measure.ensemble import Ensemble, on_rehearsals
from mottle.measure.grid import Grid, bin_starts, bounding_box, other_axes, ratio
from mottle.measure.measurement import Arrays, Blockwise, Core, Curve, along_axes
from mottle.measure.subject import Totals

PROFILE_BINS = 32  # in the table and the report
# The error of a slab's fraction over the spread of its draws, where no rehearsal shows it.
_UNREHEARSED_INFLATION = 1.5


def profile(ensemble: Ensemble, axis: int, bins: int = PROFILE_BINS) -> Curve:
    """The phases' fractions in up to `bins` slabs across `axis`, placed by their centres from the image's edge."""
    length, fractions = ensemble.best.labels.shape[axis], ensemble.fractions
    starts = bin_starts(length, min(bins, length))
    expected, variance = _slabs(ensemble, axis, len(starts))
    overall = ratio(expected.sum(1), expected.sum())
    value = ratio(expected, expected.sum(0))
    # The whole image's correction and error fall on each slab as far as it is mixed: a pure slab stays pure.
    mixing = ratio(value * (1 - value), (overall * (1 - overall))[:, None], 1)
    value = value + mixing * (fractions.value - overall)[:, None]
    reach = Z95 * _inflation(ensemble, axis, -(-length // len(starts))) * np.sqrt(variance)
    below, above = (mixing * abs(limit - fractions.value)[:, None] for limit in (fractions.low, fractions.high))
    centres = ensemble.box[axis].start + (starts + np.append(starts[1:], length)) / 2
    found = widened(Estimate(value, value - reach, value + reach), below, above)
    return Curve.at(centres * ensemble.spacing[axis], bounded(found, 1))


def _slab_shares(grid: Grid, axis: int, bins: int) -> np.ndarray:
    labels, others = grid.labels, other_axes(grid.labels.ndim, axis)
    slices = [(labels == row + 1).sum(others, np.uint32) for row in range(grid.phases)]
    counts = np.add.reduceat(slices, bin_starts(labels.shape[axis], bins), axis=1, dtype=np.int64)
    return ratio(counts, counts.sum(0))


def _slabs(ensemble: Ensemble, axis: int, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Each slab's expected pixels of each phase, and the variance of its shares over the draws."""
    others = other_axes(ensemble.labels.ndim, axis)
    slices = np.array([phase[ensemble.box].sum(others) for phase in ensemble.probabilities], float)
    expected = np.add.reduceat(slices, bin_starts(slices.shape[1], bins), axis=1)
    shares = np.array([_slab_shares(draw, axis, bins) for draw in ensemble.enough_draws()]).reshape(-1, *expected.shape)
    variance = Measured(expected, shares, ensemble.best.pixels).variance
    # A few draws give a noisy variance, so each slab also borrows the mean of all.
    return expected, (variance + variance.mean(1, keepdims=True)) / 2


def _inflation(ensemble: Ensemble, axis: int, thickness: int) -> float:
    """How many times the spread of their draws the rehearsals' slabs err by, apart from their overall bias."""

    def scatters(truth: Grid, found: Ensemble) -> tuple[float, float]:
        length = truth.labels.shape[axis]
        bins = min(length, max(4, length // thickness))
        expected, variance = _slabs(found, axis, bins)
        errors = np.nan_to_num(ratio(expected, expected.sum(0)) - _slab_shares(truth, axis, bins))
        return errors.var(1).sum(), variance.mean(1).sum()

    squares, stated = np.reshape(on_rehearsals(scatters, ensemble, ("profile", axis, thickness)), (-1, 2)).sum(0)
    return max(1.0, np.sqrt(squares / stated)) if stated else _UNREHEARSED_INFLATION


def _of_block(ensemble: Ensemble, core: Core, shape: tuple[int, ...]) -> Arrays:
    arrays: Arrays = {}
    for axis, length in enumerate(shape):
        weights, shares = np.zeros(length, np.int64), np.zeros((3, len(ensemble.values), length))
        weights[core[axis]] = np.count_nonzero(ensemble.labels, other_axes(3, axis))
        shares[..., core[axis]][..., ensemble.box[axis]] = np.nan_to_num(stacked(profile(ensemble, axis, length)))
        arrays |= {f"slices{axis}": weights, f"profile{axis}": weights * shares}
    return arrays


def _of_totals(totals: Totals, axis: int, bins: int = PROFILE_BINS) -> Curve:
    box = bounding_box(totals.sums[f"slices{axis}"][:, None])[0]
    length = box.stop - box.start
    starts = bin_starts(length, min(bins, length))
    shares, weights = (np.add.reduceat(totals.sums[f"{n}{axis}"][..., box], starts, -1) for n in ("profile", "slices"))
    centres = box.start + (starts + np.append(starts[1:], length)) / 2
    return Curve.at(centres * totals.spacing[axis], Estimate(*ratio(shares, weights)))


_IN_BLOCKS = Blockwise("profile0", _of_block, _of_totals)
PROFILE = along_axes("profile", profile, "profile", "Fraction along the axis", "position", False, blockwise=_IN_BLOCKS)
