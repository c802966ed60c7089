"""Particles and pores, their sizes, and whether a phase spans the image."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, Measured, Trial, bounded, calibrated, part, read, rehearse, widened, wilson
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, ratio
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.regions import Regions
from mottle.measure.subject import Subject

# The relative sd that a phase's ambiguity brings to each of `_statistics`: small particles tend to be lost.
_SENSITIVITY = (1.3, -1.1, -1.5, -0.5, -0.5, -0.5)


@dataclass(frozen=True, eq=False)
class Particles:
    """The regions of each phase whose pixels share faces, if they have at least 4 pixels (8 in 3D).

    Attributes
    ----------
    count : Estimate, (K,)
        Regions that the border or the mask cuts are counted too.
    mean_diameter, median_diameter : Estimate, (K,)
        Of the circle or sphere of equal size, over the regions that are not cut. NaN where there is none.
    diameters : tuple of K ndarrays
        Those regions' diameters in the most probable labels, in rising order.
    """

    count: Estimate
    mean_diameter: Estimate
    median_diameter: Estimate
    diameters: tuple[np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Percolation:
    """Whether one face-connected region of a phase joins the two ends of the mask's bounding box.

    Attributes
    ----------
    probability : Estimate, (K, axis)
        The share of the posterior draws in which one does.
    connected : Estimate, (K, axis)
        The share of the phase that lies in such regions.
    """

    probability: Estimate
    connected: Estimate


def particles_and_percolation(ensemble: Ensemble) -> tuple[Particles, Percolation]:
    best = Regions.of(ensemble.best)

    def statistics(grid: Grid) -> np.ndarray:
        return _statistics(best if grid is ensemble.best else Regions.of(grid))

    measured = read(statistics, ensemble.best, ensemble.every_draw())
    trials = rehearse(statistics, ensemble)
    found = _sizes(measured, trials, ensemble.ambiguity, np.array([len(sizes) for sizes in _diameters(best)]))
    count, mean, median = (part(found, np.s_[:, column]) for column in range(3))
    percolation = Percolation(_probability(measured, trials), _connected(measured, ensemble.ambiguity))
    return Particles(count, mean, median, _diameters(best)), percolation


def _diameters(regions: Regions) -> tuple[np.ndarray, ...]:
    whole = regions.counted & ~regions.cut
    return tuple(np.sort(regions.diameter[whole & (regions.row == row)]) for row in range(regions.phases))


def _statistics(regions: Regions) -> np.ndarray:
    """A row for each phase: count, mean and median diameter, and the connected share along each axis."""
    typical = [(sizes.mean(), np.median(sizes)) if sizes.size else (np.nan, np.nan) for sizes in _diameters(regions)]
    spanning = np.array([regions.total(regions.size * spans) for spans in regions.spans.T])
    return np.column_stack([regions.total(regions.counted), typical, *ratio(spanning, regions.total(regions.size), 0)])


def _allowance(measured: Measured, ambiguity: np.ndarray) -> np.ndarray:
    return np.outer(ambiguity, _SENSITIVITY[: measured.best.shape[1]])


def _sizes(measured: Measured, trials: list[Trial], ambiguity: np.ndarray, whole: np.ndarray) -> Estimate:
    """Count and diameters. Particles are lost one by one, which adds Poisson noise where there are few."""
    found = part(calibrated(measured, trials, _allowance(measured, ambiguity)), np.s_[:, :3])
    among = np.maximum(np.column_stack([measured.best[:, 0], whole, whole]), 1)
    chance = Z95 * np.sqrt(np.outer(ambiguity, np.abs(_SENSITIVITY[:3])) / among) * found.value
    return bounded(widened(found, chance, chance))


def _probability(measured: Measured, trials: list[Trial]) -> Estimate:
    """Wilson's interval over the draws, widened by how often the rehearsals' draws erred each way."""
    estimate = wilson(_spans(measured), max(1, len(measured.draws)))
    errors = np.array([(trial.truth[:, 3:] > 0) - _spans(trial.found) for trial in trials] or [0 * estimate.value])
    return bounded(widened(estimate, np.maximum(-errors, 0).mean(0), np.maximum(errors, 0).mean(0)), 1)


def _spans(measured: Measured) -> np.ndarray:
    draws = measured.draws if len(measured.draws) else measured.best[None]
    return (draws[..., 3:] > 0).mean(0)


def _connected(measured: Measured, ambiguity: np.ndarray) -> Estimate:
    # What spans a rehearsal's small crop says nothing of the size of what spans the image.
    return bounded(part(calibrated(measured, (), _allowance(measured, ambiguity)), np.s_[:, 3:]), 1)


def _quantities(subject: Subject) -> Iterator[Quantity]:
    particles, percolation = PARTICLES.of(subject)
    whole = np.array([len(sizes) for sizes in particles.diameters])
    samples = [(sizes, np.ones(len(sizes))) for sizes in particles.diameters]
    yield Quantity("particle_count", "Particles or pores", particles.count, main=True, pooling="sum")
    yield Quantity("mean_diameter", "Mean diameter", particles.mean_diameter, 1, weights=whole)
    yield Quantity("median_diameter", "Median diameter", particles.median_diameter, 1, weights=whole, samples=samples)
    yield Quantity("percolation_probability", "Chance of percolating", percolation.probability, 0, "axis", share=True)
    yield Quantity("connected_share", "Share in spanning regions", percolation.connected, 0, "axis", share=True)


def _method(ndim: int) -> str:
    return (
        f"Particles are {2 * ndim}-connected regions of at least {2**ndim} pixels; those cut by an edge were counted "
        "but left out of the equivalent diameters."
    )


PARTICLES = Measurement("particles", particles_and_percolation, _quantities, method=_method)
