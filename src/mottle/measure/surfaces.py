"""Interfaces, specific surface and mean chord lengths, which all come from the same crossings."""

from dataclasses import dataclass

import numpy as np

from mottle.measure.calibration import Z95, Reading, Trial, bounded, calibrated, each, part, read_all, widened
from mottle.measure.crofton import area, projections
from mottle.measure.evidence import Evidence
from mottle.measure.grid import Grid, ratio
from mottle.records import Estimate

# Lines miss what is thinner than their step. That loss is a third of the further loss at twice the step where surfaces
# are smooth, and all of it at edges and junctions.
_LOSS_SHARE, _LOSS_DOUBT = 0.5, 0.25
# Facets that the few directions cannot resolve, as a share of the ellipsoid's misfit.
_FACET_DOUBT = 0.25


@dataclass(frozen=True, eq=False)
class Surfaces:
    """`interface` is (K, K), `specific` is (K,) and `chord_lengths` is (K, axis)."""

    interface: Estimate
    specific: Estimate
    chord_lengths: Estimate


def surfaces(evidence: Evidence, fractions: Estimate) -> Surfaces:
    best = evidence.best
    reading, trials = read_all(projections, evidence)

    def sized(found: Reading) -> Reading:
        return Reading(_sizes(found.best, best)[0], _sizes(found.draws, best)[0], found.pixels)

    fine, misfit = _sizes(reading.best, best)
    sizes = calibrated(sized(reading), [Trial(_sizes(trial.truth, best)[0], sized(trial.found)) for trial in trials])
    loss = np.maximum(fine - _sizes(projections(best, lag=2), best)[0], 0)
    doubt = Z95 * np.hypot(_LOSS_DOUBT * loss, _FACET_DOUBT * misfit * fine)
    sizes = bounded(widened(each(lambda values: values + _LOSS_SHARE * loss, sizes), doubt, doubt))
    return Surfaces(
        interface=part(sizes, np.s_[:, : best.phases]),
        specific=each(lambda values: values[:, best.phases] / best.extent, sizes),
        chord_lengths=_chord_lengths(part(sizes, np.s_[:, best.phases + 1 :]), fractions, best.extent),
    )


def _sizes(projected: np.ndarray, grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """A row for each phase: its area with each phase, its whole surface, and that as projected along each axis."""
    pairs, pair_misfit = area(projected, grid.spacing)
    whole = projected.sum(-2)
    along_axes = whole[..., : len(grid.spacing)]
    return (
        np.concatenate([pairs, pairs.sum(-1, keepdims=True), along_axes], axis=-1),
        np.concatenate([pair_misfit, area(whole, grid.spacing)[1][..., None], 0 * along_axes], axis=-1),
    )


def _chord_lengths(projected: Estimate, fractions: Estimate, extent: float) -> Estimate:
    """A phase's volume over half its projected surface, as each chord has two ends. NaN where no chord ends."""
    volume = each(lambda share: 2 * extent * share[:, None], fractions)
    value = ratio(volume.value, projected.value)
    limits = Estimate(value, ratio(volume.value, projected.high), ratio(volume.value, projected.low, np.inf))
    below, above = (ratio(abs(limit - volume.value), projected.value) for limit in (volume.low, volume.high))
    return bounded(widened(limits, below, above))
