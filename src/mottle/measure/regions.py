"""Connected regions: particles and pores, their sizes, and whether a phase spans the image."""

from dataclasses import dataclass

import numpy as np

from mottle.core.records import Estimate
from mottle.kernels.measuring import MASK_CONTACT, join_runs
from mottle.measure.calibration import Z95, Reading, Trial, bounded, calibrated, part, read, rehearse, widened, wilson
from mottle.measure.evidence import Evidence
from mottle.measure.grid import Grid, ratio

# The relative sd that a phase's ambiguity brings to each of `Regions.statistics`: small particles tend to be lost.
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


class Regions:
    """The phase, pixel count and contacts of each face-connected region of a grid."""

    def __init__(self, grid: Grid) -> None:
        self.grid = grid
        volume = grid.labels.reshape(-1, *grid.labels.shape[-2:])
        rows = volume.shape[0] * volume.shape[1]
        runs = rows + int(np.count_nonzero(volume[..., 1:] != volume[..., :-1]))
        ends, parent, size = np.zeros((3, runs + 1), np.int64)
        phase, contact = np.zeros((2, runs + 1), np.uint8)
        join_runs(volume, np.empty(rows + 1, np.int64), ends, parent, phase, size, contact)
        roots = np.flatnonzero((size > 0) & (phase > 0))
        self.row, self.size, self.contact = phase[roots] - 1, size[roots], contact[roots]
        self.ends = [3 << 2 * axis for axis in range(3 - grid.labels.ndim, 3)]
        self.counted = self.size >= 2**grid.labels.ndim

    def diameters(self) -> tuple[np.ndarray, ...]:
        # The two faces of a single slice cut nothing that could have been seen.
        sides = sum(ends for ends, length in zip(self.ends, self.grid.labels.shape, strict=True) if length > 1)
        whole = self.counted & (self.contact & (sides | MASK_CONTACT) == 0)
        ndim = self.grid.labels.ndim
        diameters = (self.size[whole] * self.grid.cell * 2 * ndim / np.pi) ** (1 / ndim)
        return tuple(np.sort(diameters[self.row[whole] == row]) for row in range(self.grid.phases))

    def statistics(self) -> np.ndarray:
        """A row for each phase: count, mean and median diameter, and the connected share along each axis."""
        phases = self.grid.phases
        count = np.bincount(self.row[self.counted], minlength=phases)
        typical = [(sizes.mean(), np.median(sizes)) if sizes.size else (np.nan, np.nan) for sizes in self.diameters()]
        spanning = [np.bincount(self.row, self.size * (self.contact & ends == ends), phases) for ends in self.ends]
        return np.column_stack(
            [count, typical, *ratio(np.array(spanning), np.bincount(self.row, self.size, phases), 0)]
        )


def particles_and_percolation(evidence: Evidence) -> tuple[Particles, Percolation]:
    best = Regions(evidence.best)

    def statistics(grid: Grid) -> np.ndarray:
        return (best if grid is best.grid else Regions(grid)).statistics()

    reading = read(statistics, evidence.best, evidence.every_draw())
    trials = rehearse(statistics, evidence)
    found = _sizes(reading, trials, evidence.ambiguity, np.array([len(sizes) for sizes in best.diameters()]))
    count, mean, median = (part(found, np.s_[:, column]) for column in range(3))
    percolation = Percolation(_probability(reading, trials), _connected(reading, evidence.ambiguity))
    return Particles(count, mean, median, best.diameters()), percolation


def _allowance(reading: Reading, ambiguity: np.ndarray) -> np.ndarray:
    return np.outer(ambiguity, _SENSITIVITY[: reading.best.shape[1]])


def _sizes(reading: Reading, trials: list[Trial], ambiguity: np.ndarray, whole: np.ndarray) -> Estimate:
    """Count and diameters. Particles are lost one by one, which adds Poisson noise where there are few."""
    found = part(calibrated(reading, trials, _allowance(reading, ambiguity)), np.s_[:, :3])
    among = np.maximum(np.column_stack([reading.best[:, 0], whole, whole]), 1)
    chance = Z95 * np.sqrt(np.outer(ambiguity, np.abs(_SENSITIVITY[:3])) / among) * found.value
    return bounded(widened(found, chance, chance))


def _probability(reading: Reading, trials: list[Trial]) -> Estimate:
    """Wilson's interval over the draws, widened by how often the rehearsals' draws erred each way."""
    estimate = wilson(_spans(reading), max(1, len(reading.draws)))
    errors = np.array([(trial.truth[:, 3:] > 0) - _spans(trial.found) for trial in trials] or [0 * estimate.value])
    return bounded(widened(estimate, np.maximum(-errors, 0).mean(0), np.maximum(errors, 0).mean(0)), 1)


def _spans(reading: Reading) -> np.ndarray:
    draws = reading.draws if len(reading.draws) else reading.best[None]
    return (draws[..., 3:] > 0).mean(0)


def _connected(reading: Reading, ambiguity: np.ndarray) -> Estimate:
    # What spans a rehearsal's small crop says nothing of the size of what spans the image.
    return bounded(part(calibrated(reading, (), _allowance(reading, ambiguity)), np.s_[:, 3:]), 1)
