"""Measurements that are functions of distance along an axis."""

from dataclasses import dataclass

import numpy as np

from mottle.core.records import Estimate
from mottle.kernels.measuring import tally_chords
from mottle.measure.calibration import Z95, Reading, bounded, calibrated, read_all, widened
from mottle.measure.evidence import Evidence
from mottle.measure.grid import Grid, bin_starts, other_axes, ratio

# The error of a slab's fraction over the spread of its draws, where no rehearsal shows it.
_UNREHEARSED_INFLATION = 1.5
# The sd that a phase's ambiguity brings.
_TWO_POINT_SENSITIVITY, _CHORD_SENSITIVITY = -0.2, 0.6


@dataclass(frozen=True, eq=False)
class Curve(Estimate):
    """An estimate, (K, n), at n positions in the spacing's units. NaN where the mask leaves nothing to measure."""

    position: np.ndarray


def two_point(evidence: Evidence, fractions: Estimate, axis: int) -> Curve:
    """The chance that two points a distance apart along `axis` both lie in a phase."""
    lags = np.concatenate([[0], _distances(evidence.best.labels.shape[axis] // 2)])

    def given_one(grid: Grid) -> np.ndarray:
        both = both_in_phase(grid, axis, lags)
        return ratio(both, both[:, :1], 0)

    # Scaled to the calibrated fraction, which the function must equal at distance 0.
    reading, trials = read_all(given_one, evidence)
    allowance = _TWO_POINT_SENSITIVITY * evidence.ambiguity[:, None] * (1 - reading.best)
    shape = bounded(calibrated(reading, trials, allowance))
    value, low, high = (np.where(lags == 0, 1, values) for values in (shape.value, shape.low, shape.high))
    share = fractions.value[:, None]
    below, above = share - fractions.low[:, None], fractions.high[:, None] - share
    # Far apart the function is the fraction squared, which doubles its relative error.
    gain = value * (1 + ratio(1 - value, 1 - share, 0).clip(0, 1))
    found = widened(Estimate(share * value, share * low, share * high), gain * below, gain * above)
    return _curve(bounded(found, 1), lags * evidence.spacing[axis])


def chord_distribution(evidence: Evidence, _: Estimate, axis: int) -> Curve:
    """The share of a phase's chords along `axis` that are no longer than each length."""
    lengths = _distances(max(1, evidence.best.labels.shape[axis] // 2))
    reading, trials = read_all(lambda grid: chords_up_to(grid, axis, lengths), evidence)
    # The chords that are lost are the shortest, and they would have counted towards every length.
    lost = _CHORD_SENSITIVITY * evidence.ambiguity[:, None]
    found = calibrated(reading, trials, lost * ratio(1 - reading.best, reading.best, 0))
    return _curve(bounded(found, 1), lengths * evidence.spacing[axis])


def profile(evidence: Evidence, fractions: Estimate, axis: int, bins: int) -> Curve:
    """The phases' fractions in up to `bins` slabs across `axis`, placed by their centres from the image's edge."""
    length = evidence.best.labels.shape[axis]
    starts = bin_starts(length, min(bins, length))
    expected, variance = _slabs(evidence, axis, len(starts))
    overall = ratio(expected.sum(1), expected.sum())
    value = ratio(expected, expected.sum(0))
    # The whole image's correction and error fall on each slab as far as it is mixed: a pure slab stays pure.
    mixing = ratio(value * (1 - value), (overall * (1 - overall))[:, None], 1)
    value = value + mixing * (fractions.value - overall)[:, None]
    reach = Z95 * _inflation(evidence, axis, -(-length // len(starts))) * np.sqrt(variance)
    below, above = (mixing * abs(limit - fractions.value)[:, None] for limit in (fractions.low, fractions.high))
    centres = evidence.box[axis].start + (starts + np.append(starts[1:], length)) / 2
    found = widened(Estimate(value, value - reach, value + reach), below, above)
    return _curve(bounded(found, 1), centres * evidence.spacing[axis])


def both_in_phase(grid: Grid, axis: int, lags: np.ndarray) -> np.ndarray:
    """Of the pairs within the mask that are each lag apart, the share with both pixels in a phase: (K, lag)."""
    lines = np.ascontiguousarray(np.moveaxis(grid.labels, axis, 0)).reshape(grid.labels.shape[axis], -1)
    planes = [_packed(lines & (1 << bit)) for bit in range(grid.phases.bit_length())]

    def pairs(bits: np.ndarray) -> list[int]:
        return [int(np.bitwise_count(bits[lag:] & bits[: max(0, len(bits) - lag)]).sum()) for lag in lags]

    def phase(label: int) -> np.ndarray:
        return np.bitwise_and.reduce([plane if label >> bit & 1 else ~plane for bit, plane in enumerate(planes)])

    both = np.array([pairs(phase(label)) for label in range(1, grid.phases + 1)])
    return ratio(both, np.array(pairs(np.bitwise_or.reduce(planes))))


def chords_up_to(grid: Grid, axis: int, lengths: np.ndarray) -> np.ndarray:
    """The cumulative distribution of uncut chords, (K, length), each weighted by how seldom it would fit the mask."""
    size = grid.labels.shape[axis]
    lines = np.ascontiguousarray(np.moveaxis(grid.labels, axis, -1)).reshape(-1, size)
    counts = np.zeros((grid.phases + 1, size + 3), np.int64)
    tally_chords(lines, np.empty(size + 1, np.int64), counts)
    # A chord of n pixels with a neighbour at each end has s - n - 1 places in a stretch of s.
    places = counts[0, ::-1].cumsum().cumsum()[::-1][2:]
    cumulative = ratio(counts[1:, :-2], places, 0).cumsum(1)
    return np.where(lengths < size, ratio(cumulative[:, np.minimum(lengths, size)], cumulative[:, -1:]), np.nan)


def _packed(flags: np.ndarray) -> np.ndarray:
    """Each row as bits in 64-bit words."""
    words = np.zeros((len(flags), -(-flags.shape[1] // 64)), np.uint64)
    words.view(np.uint8)[:, : -(-flags.shape[1] // 8)] = np.packbits(flags, axis=1)
    return words


def _distances(most: int) -> np.ndarray:
    """1, 2, 3, 4, 6, 8, 11, 16 and so on."""
    steps = np.unique(np.round(np.sqrt(2) ** np.arange(64)).astype(np.int64))
    return steps[steps <= most]


def _slab_shares(grid: Grid, axis: int, bins: int) -> np.ndarray:
    counts = grid.counts([bins if other == axis else 1 for other in range(grid.labels.ndim)]).reshape(-1, bins)
    return ratio(counts, counts.sum(0))


def _slabs(evidence: Evidence, axis: int, bins: int) -> tuple[np.ndarray, np.ndarray]:
    """Each slab's expected pixels of each phase, and the variance of its shares over the draws."""
    others = other_axes(evidence.labels.ndim, axis)
    slices = np.array([phase[evidence.box].sum(others) for phase in evidence.probabilities], float)
    expected = np.add.reduceat(slices, bin_starts(slices.shape[1], bins), axis=1)
    shares = np.array([_slab_shares(draw, axis, bins) for draw in evidence.enough_draws()]).reshape(-1, *expected.shape)
    variance = Reading(expected, shares, evidence.best.pixels).variance
    # A few draws give a noisy variance, so each slab also borrows the mean of all.
    return expected, (variance + variance.mean(1, keepdims=True)) / 2


def _inflation(evidence: Evidence, axis: int, thickness: int) -> float:
    """How many times the spread of their draws the rehearsals' slabs err by, apart from their overall bias."""
    squares = stated = 0.0
    for truth, found in evidence.rehearsed:
        length = truth.labels.shape[axis]
        bins = min(length, max(4, length // thickness))
        expected, variance = _slabs(found, axis, bins)
        errors = np.nan_to_num(ratio(expected, expected.sum(0)) - _slab_shares(truth, axis, bins))
        squares += errors.var(1).sum()
        stated += variance.mean(1).sum()
    return max(1.0, np.sqrt(squares / stated)) if stated else _UNREHEARSED_INFLATION


def _curve(estimate: Estimate, position: np.ndarray) -> Curve:
    return Curve(estimate.value, estimate.low, estimate.high, position)
