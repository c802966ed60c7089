"""Interfaces, specific surface and mean chord lengths, which all come from the same crossings."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, Measured, Trial, bounded, calibrated, each, part, stacked, widened
from mottle.measure.crofton import area, projections
from mottle.measure.ensemble import Ensemble, on_rehearsals
from mottle.measure.grid import Grid, ratio
from mottle.measure.measurement import Arrays, Blockwise, Core, Measurement, Quantity
from mottle.measure.partial_volume import despeckled
from mottle.measure.subject import Subject, Totals

# Lines miss what is thinner than their step. As a share of the further loss at twice the step, that is in theory a
# third on smooth surfaces and all of it at junctions. These values fit random fields measured on a finer lattice too.
_SMOOTH_LOSS, _JUNCTION_LOSS, _LOSS_DOUBT = 0.36, 0.9, 0.15
# Facets that the few directions cannot resolve, as a share of the ellipsoid's misfit.
_FACET_DOUBT = 0.25
# The relative sd of where the few slices of long voxels happen to cut a structure.
_SLICING_DOUBT = 0.01
# What despeckling the borders of long voxels leaves or takes too much of, as a share of what it changes.
_DESPECKLING_DOUBT = 0.6
# The relative sd that a phase's ambiguity brings. Segmenting tends to smooth surface away.
_SENSITIVITY = 0.4
_METHOD = "Interfaces were estimated by Crofton's formula along the axes and diagonals; edges of the field add none."


@dataclass(frozen=True, eq=False)
class Surfaces:
    """`interface` is (K, K), `specific` is (K,) and `chord_lengths` is (K, axis)."""

    interface: Estimate
    specific: Estimate
    chord_lengths: Estimate


def surfaces(ensemble: Ensemble) -> Surfaces:
    best = ensemble.best
    measured, doubt = _read(ensemble)
    found = calibrated(measured, on_rehearsals(_trial, ensemble, "surfaces"), _allowance(ensemble))
    # A rehearsal's truth has nothing within a voxel, so the longer those are, the more its correction is only a doubt.
    value = measured.best + (found.value - measured.best) * (min(best.spacing) / max(best.spacing)) ** 2
    found = Estimate(
        value, found.low + np.minimum(value - found.value, 0), found.high + np.maximum(value - found.value, 0)
    )
    films = 2 * ensemble.unseen * best.extent / np.mean(best.spacing) * (1 - np.eye(*doubt.shape))  # one pixel thick
    sizes = bounded(widened(found, Z95 * doubt, Z95 * doubt + films))
    return Surfaces(
        interface=part(sizes, np.s_[:, : best.phases]),
        specific=each(lambda values: values[:, best.phases] / best.extent, sizes),
        chord_lengths=_chord_lengths(part(sizes, np.s_[:, best.phases + 1 :]), ensemble.fractions, best.extent),
    )


def _trial(truth: Grid, found: Ensemble) -> Trial:
    return Trial(_read_grids(despeckled(truth, found), ())[0].best, _read(found)[0])


def _allowance(ensemble: Ensemble) -> np.ndarray:
    ambiguity = ensemble.ambiguity[:, None]
    return _SENSITIVITY * np.hstack([np.maximum(ambiguity, ambiguity.T), *[ambiguity] * (1 + ensemble.labels.ndim)])


def _read(ensemble: Ensemble) -> tuple[Measured, np.ndarray]:
    best = despeckled(ensemble.best, ensemble)
    measured, doubt = _read_grids(best, (despeckled(draw, ensemble) for draw in ensemble.enough_draws()))
    if best is not ensemble.best:
        doubt = np.hypot(doubt, _DESPECKLING_DOUBT * (measured.best - _read_grids(ensemble.best, ())[0].best))
    return measured, doubt


def _read_grids(best: Grid, draws: Iterable[Grid]) -> tuple[Measured, np.ndarray]:
    """The `_sizes` of labels and draws, with the lattice's loss made good, and the sd that the lattice leaves."""
    seen = projections(best)
    further_loss = seen - projections(best, lag=2)
    lost = _loss_share(seen.sum(-1))[..., None] * further_loss
    sizes, misfit = _sizes(np.maximum(seen + lost, 0), best)
    drawn = [_sizes(np.maximum(projections(draw) + lost, 0), best)[0] for draw in draws]
    loss = _sizes(seen, best)[0] - _sizes(seen - further_loss, best)[0]
    slicing = _SLICING_DOUBT * (1 - min(best.spacing) / max(best.spacing))
    doubt = np.hypot(_LOSS_DOUBT * loss, np.hypot(_FACET_DOUBT * misfit, slicing) * sizes)
    return Measured(sizes, np.reshape(drawn, (-1, *sizes.shape)), best.pixels), doubt


def _loss_share(pairs: np.ndarray) -> np.ndarray:
    """Junctions are taken to be as common as the two phases' contact with any third."""
    surface = pairs.sum(0)
    with_third = 1 - ratio(2 * pairs, surface[:, None] + surface, 1)
    return _SMOOTH_LOSS + (_JUNCTION_LOSS - _SMOOTH_LOSS) * with_third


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


def _of_block(ensemble: Ensemble, core: Core, shape: tuple[int, ...]) -> Arrays:
    found, used = surfaces(ensemble), ensemble.best.pixels
    volume, chords = used * ensemble.fractions.value[:, None], found.chord_lengths
    return {
        "interface": stacked(found.interface),
        "specific": used * stacked(found.specific),
        # A mean chord is a volume over a number of chords. Its limits go where they stay finite.
        "chords": np.array([ratio(volume, chords.value, 0), ratio(volume, chords.high, 0)]),
        "chords_low": volume * ratio(chords.low, chords.value, 1),
    }


def _of_totals(totals: Totals) -> Surfaces:
    sums = totals.sums
    volume, (count, fewest) = sums["fractions"][0][:, None], sums["chords"]
    highest = np.where(count > 0, ratio(volume, fewest, np.inf), np.nan)
    chords = Estimate(ratio(volume, count), ratio(sums["chords_low"], count), highest)
    return Surfaces(Estimate(*sums["interface"]), Estimate(*sums["specific"] / sums["used"]), chords)


def _quantities(subject: Subject) -> Iterator[Quantity]:
    found = SURFACES.of(subject)
    yield Quantity("interface", "Interface", found.interface, subject.ndim - 1, "phase", pooling="sum")
    yield Quantity("specific_surface", "Specific surface", found.specific, -1, main=True)
    yield Quantity("mean_chord_length", "Mean chord", found.chord_lengths, 1, "axis")


SURFACES = Measurement("surfaces", surfaces, _quantities, Blockwise("interface", _of_block, _of_totals), method=_METHOD)
