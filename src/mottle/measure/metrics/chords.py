"""The distribution of chord lengths."""

import numpy as np

from mottle.kernels.lines import tally_chords
from mottle.measure.calibration import bounded, calibrated, read_all
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, distances, ratio
from mottle.measure.measurement import Curve, along_axes

_SENSITIVITY = 0.6  # the sd that a phase's ambiguity brings


def chord_distribution(ensemble: Ensemble, axis: int) -> Curve:
    """The share of a phase's chords along `axis` that are no longer than each length."""
    lengths = distances(max(1, ensemble.best.labels.shape[axis] // 2))
    measured, trials = read_all(
        lambda grid: chords_up_to(grid, axis, lengths), ensemble, ("chords", axis, len(lengths))
    )
    # The chords that are lost are the shortest, and they would have counted towards every length.
    lost = _SENSITIVITY * ensemble.ambiguity[:, None]
    found = calibrated(measured, trials, lost * ratio(1 - measured.best, measured.best, 0))
    return Curve.at(lengths * ensemble.spacing[axis], bounded(found, 1))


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


CHORDS = along_axes("chords", chord_distribution, "chord_distribution", "Chords up to a length", "length")
