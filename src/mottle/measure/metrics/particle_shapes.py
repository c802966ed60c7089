"""The table of particles, and their mean shape."""

from collections.abc import Iterator

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, bounded, estimated, widened
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, ratio
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.metrics.particles import PARTICLES
from mottle.measure.regions.regions import Regions
from mottle.measure.regions.runs import Runs
from mottle.measure.regions.shapes import moments
from mottle.measure.regions.table import particle_map, particle_table
from mottle.measure.subject import Subject

_SENSITIVITY = 0.45  # the relative sd that a phase's ambiguity brings: small and thin particles come out rounder
_METHOD = "Aspect ratios are those of the ellipse or ellipsoid that has a particle's second moments."


def aspect_ratio(ensemble: Ensemble) -> Estimate:
    """The mean over the particles that no edge cuts."""
    found = estimated(_mean_aspect_ratio, ensemble, _SENSITIVITY * ensemble.ambiguity)
    chance = Z95 * np.sqrt(_SENSITIVITY * ensemble.ambiguity / np.maximum(_whole(ensemble), 1)) * found.value
    return bounded(widened(found, chance, chance), least=1)


def _mean_aspect_ratio(grid: Grid) -> np.ndarray:
    runs = Runs.connected(grid.labels)
    regions = Regions.of(grid, runs)
    variances = np.linalg.eigvalsh(moments(runs, grid.spacing)[1])
    weights = regions.weight * (regions.counted & ~regions.cut)
    return ratio(regions.total(weights * np.sqrt(variances[:, -1] / variances[:, 0])), regions.total(weights))


def _whole(subject: Subject) -> np.ndarray:
    return np.array([len(sizes) for sizes in PARTICLES.of(subject)[0].diameters])


def _quantities(subject: Subject) -> Iterator[Quantity]:
    found = PARTICLE_SHAPES.of(subject)
    yield Quantity("aspect_ratio", "Mean aspect ratio", found, least=1, main=True, weights=_whole(subject))


PARTICLE_SHAPES = Measurement(
    "particle_shapes", aspect_ratio, _quantities, costly=True, table=particle_table, map=particle_map, method=_METHOD
)
