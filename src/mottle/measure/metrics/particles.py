"""Particles and pores: how many there are, their sizes, and whether a phase spans the image."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import (
    Z95,
    Measured,
    Trial,
    bounded,
    calibrated,
    part,
    tried,
    widened,
    wilson,
)
from mottle.measure.distribution import LEVELS, Distribution, Sample
from mottle.measure.ensemble import Ensemble, on_rehearsals
from mottle.measure.grid import Grid, by_row, quantiles, ratio
from mottle.measure.measurement import Arrays, Blocks, Blockwise, Core, Measurement, Quantity, under
from mottle.measure.regions.gaps import hidden_gaps
from mottle.measure.regions.regions import Regions, split_at_necks
from mottle.measure.regions.seams import block_regions, joined_regions, restored_regions
from mottle.measure.regions.table import particle_map, particle_table
from mottle.measure.subject import Subject, Totals

# The columns of `_statistics`.
_BY_NUMBER = np.s_[:, 3 : 3 + len(LEVELS)]
_BY_VOLUME, _SPANNING = np.s_[:, 3 + len(LEVELS) : 3 + 2 * len(LEVELS)], np.s_[:, 3 + 2 * len(LEVELS) :]
# The relative sd that a phase's ambiguity brings to each: small particles tend to be lost.
_SENSITIVITY = np.array([1.3, -1.1, -1.5, *np.linspace(-2, -1, len(LEVELS)), *[-0.8] * len(LEVELS), -0.5, -0.5, -0.5])
# As ambiguity: a pixel can decide a neck, and gaps may be hidden. Set on generated structures.
_NECK_DOUBT, _HIDDEN_DOUBT = 0.025, 0.25
_DRAWN_PIXELS = 1 << 25  # more than for other measurements, since the chance of percolating is a share of the draws
_BLOCK_DRAWS = 3
_FEWEST_PIXELS_ACROSS = 3  # below this, particles are lost or taken for specks
_METHOD = (
    "Particles are face-connected regions of at least 4 pixels or 8 voxels; those cut by an edge were counted "
    "but left out of the equivalent diameters, whose distributions were corrected for that (Miles-Lantuéjoul)."
)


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
    by_number, by_volume : Distribution
        Of those diameters, with D10, D50 and D90. They are corrected for large particles being cut more often.
    """

    count: Estimate
    mean_diameter: Estimate
    median_diameter: Estimate
    diameters: tuple[np.ndarray, ...]
    by_number: Distribution
    by_volume: Distribution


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


def particles(ensemble: Ensemble) -> tuple[Particles, Percolation]:
    found = [Regions.of(grid) for grid in (ensemble.best, *ensemble.enough_draws(_DRAWN_PIXELS))]
    return _summary(found, ensemble, ensemble.ambiguity)


def split_particles(ensemble: Ensemble) -> Particles:
    best, gaps = ensemble.best, hidden_gaps(ensemble)
    found = [Regions.of(grid, split_at_necks(grid, gaps)) for grid in (best, *ensemble.few_draws())]
    # Where the grey values showed gaps that the labels lack, there are likely more that neither shows.
    counts = [regions.total(regions.counted) for regions in (found[0], Regions.of(best, split_at_necks(best)))]
    hidden = _NECK_DOUBT + _HIDDEN_DOUBT * ratio(abs(counts[0] - counts[1]), counts[0], 0)
    return _summary(found, ensemble, np.hypot(ensemble.ambiguity, hidden), split=True)[0]


def _trials(subject: Subject, split: bool) -> list[Trial]:
    def statistics(grid: Grid) -> np.ndarray:
        return _statistics(Regions.of(grid, split_at_necks(grid) if split else None))

    return on_rehearsals(partial(tried, statistics, few=split), subject, ("particles", split))


def _samples(regions: Regions, power: int) -> tuple[Sample, ...]:
    """For each phase, the diameters that were seen whole, with weights by number (`power` 0) or volume (1)."""
    whole = [regions.counted & ~regions.cut & (regions.row == row) for row in range(len(regions.pixels))]
    return tuple((regions.diameter[at], regions.weight[at] * regions.size[at] ** power) for at in whole)


def _statistics(regions: Regions) -> np.ndarray:
    """For each phase: count, mean and median diameter, quantiles by number and volume, and connected shares."""
    by_number, by_volume = _samples(regions, 0), _samples(regions, 1)
    typical = [(sizes.mean(), np.median(sizes)) if sizes.size else (np.nan, np.nan) for sizes, _ in by_number]
    spread = [np.array([quantiles(*sample, LEVELS) for sample in samples]) for samples in (by_number, by_volume)]
    spanning = ratio(np.array([regions.total(regions.size * spans) for spans in regions.spans.T]), regions.pixels, 0)
    return np.column_stack([regions.total(regions.counted), typical, *spread, *spanning])


def _summary(
    found: Sequence[Regions], subject: Subject, ambiguity: np.ndarray, split: bool = False
) -> tuple[Particles, Percolation]:
    """`found` has the regions of the most probable labels, and then those of each draw."""
    best, table = found[0], np.array([_statistics(regions) for regions in found])
    measured, trials = Measured(table[0], table[1:], int(best.pixels.sum())), _trials(subject, split)
    allowance = np.outer(ambiguity, _SENSITIVITY[: table.shape[2]])
    by_number, by_volume = _samples(best, 0), _samples(best, 1)

    # Particles are lost one by one, which adds Poisson noise where there are few.
    among = np.maximum([len(sizes) for sizes, _ in by_number], 1)[:, None] * np.ones(table.shape[2])
    among[:, 0] = np.maximum(table[0, :, 0], 1)
    sizes = calibrated(measured, trials, allowance)
    chance = Z95 * np.sqrt(abs(allowance) / among) * sizes.value
    # What is lost of other phases, such as a gap or a neck, may have cut off a region of this one.
    lost, above = allowance[:, 0] * table[0, :, 0], chance.copy()
    above[:, 0] = np.hypot(chance[:, 0], Z95 * np.sqrt(subject.fractions.value * (lost.sum() - lost)))
    sizes = bounded(widened(sizes, chance, above))

    def distribution(columns: tuple[slice, slice], samples: tuple[Sample, ...]) -> Distribution:
        spread = part(sizes, columns)
        small = spread.value < _FEWEST_PIXELS_ACROSS * np.prod(best.spacing) ** (1 / len(best.spacing))
        return Distribution.of(spread, samples, min(best.spacing), small)

    count, mean, median = (part(sizes, np.s_[:, column]) for column in range(3))
    count = replace(count, high=count.high + subject.unseen * measured.pixels / 2**subject.ndim)  # of the least size
    diameters = tuple(np.sort(values) for values, _ in by_number)
    spreads = distribution(_BY_NUMBER, by_number), distribution(_BY_VOLUME, by_volume)
    # What spans a rehearsal's small crop says nothing of the size of what spans the image.
    connected = bounded(part(calibrated(measured, (), allowance), _SPANNING), 1)
    return Particles(count, mean, median, diameters, *spreads), Percolation(_probability(measured, trials), connected)


def _probability(measured: Measured, trials: list[Trial]) -> Estimate:
    """Wilson's interval over the draws, widened by how often the rehearsals' draws erred each way."""
    estimate = wilson(_spans(measured), max(1, len(measured.draws)))
    errors = np.array([(trial.truth[_SPANNING] > 0) - _spans(trial.found) for trial in trials] or [0 * estimate.value])
    return bounded(widened(estimate, np.maximum(-errors, 0).mean(0), np.maximum(errors, 0).mean(0)), 1)


def _spans(measured: Measured) -> np.ndarray:
    draws = measured.draws if len(measured.draws) else measured.best[None]
    return (draws[:, *_SPANNING] > 0).mean(0)


def _of_block(ensemble: Ensemble, core: Core, shape: tuple[int, ...]) -> Arrays:
    arrays = {"ambiguity": ensemble.ambiguity * ensemble.fractions.value * ensemble.best.pixels}
    for index, labels in enumerate([ensemble.labels, *ensemble.draws.take(range(-_BLOCK_DRAWS, 0), 0, mode="wrap")]):
        grid = Grid(by_row(labels, ensemble.values), len(ensemble.values), ensemble.spacing)
        arrays |= {f"regions{index}.{name}": array for name, array in block_regions(grid, core)[0].items()}
    return arrays


def _join(blocks: Blocks, shape: tuple[int, ...]) -> Arrays:
    sums = {"ambiguity": np.sum([arrays["ambiguity"] for _, arrays in blocks()], axis=0)}
    for prefix in (f"regions{index}." for index in range(1 + _BLOCK_DRAWS)):
        joined, _ = joined_regions(((core, under(prefix, arrays)) for core, arrays in blocks()), shape)
        sums |= {prefix + name: array for name, array in joined.items()}
    return sums


def _of_totals(totals: Totals) -> tuple[Particles, Percolation]:
    found = [restored_regions(under(f"regions{n}.", totals.sums), totals.spacing) for n in range(1 + _BLOCK_DRAWS)]
    return _summary(found, totals, ratio(totals.sums["ambiguity"], totals.sums["fractions"][0], 0))


def _sizes(found: Particles) -> Iterator[Quantity]:
    whole = np.array([len(sizes) for sizes in found.diameters])
    alike = [(sizes, np.ones(len(sizes))) for sizes in found.diameters]
    yield Quantity("particle_count", "Particles or pores", found.count, main=True, pooling="sum")
    yield Quantity("mean_diameter", "Mean diameter of those not cut", found.mean_diameter, 1, weights=whole)
    yield Quantity(
        "median_diameter", "Median diameter of those not cut", found.median_diameter, 1, weights=whole, samples=alike
    )
    yield from found.by_number.quantities("diameter", "Diameter", " by number", main=True)
    yield from found.by_volume.quantities("volume_diameter", "Diameter", " by volume")


def _quantities(subject: Subject) -> Iterator[Quantity]:
    found, percolation = PARTICLES.of(subject)
    yield from _sizes(found)
    yield Quantity("percolation_probability", "Chance of percolating", percolation.probability, 0, "axis", share=True)
    yield Quantity("connected_share", "Share in spanning regions", percolation.connected, 0, "axis", share=True)


def _split_quantities(subject: Subject) -> Iterator[Quantity]:
    for quantity in _sizes(SPLIT_PARTICLES.of(subject)):
        yield replace(quantity, name=f"split_{quantity.name}", title=f"{quantity.title}, split at necks")


PARTICLES = Measurement(
    "particles", particles, _quantities, Blockwise("ambiguity", _of_block, _of_totals, _join), method=_METHOD
)
SPLIT_PARTICLES = Measurement(
    "split_particles",
    split_particles,
    _split_quantities,
    costly=True,
    method="Touching particles were split by a watershed of the distance transform.",
    table=lambda subject: particle_table(subject, split=True) if isinstance(subject, Ensemble) else {},
    map=partial(particle_map, split=True),
)
