"""The Euler characteristic: a phase's regions, less its loops, plus its cavities."""

from collections.abc import Iterator

import numpy as np
from skimage import measure

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, estimated_additively, unresolved, widened
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.metrics.particles import PARTICLES
from mottle.measure.resolution import pixels_across, too_thin
from mottle.measure.subject import Subject

# The share of a phase's regions and loops that is in doubt: by its ambiguity, and by being near a pixel in size.
# Set on generated structures; benchmarks/structure.py tests them.
_SENSITIVITY, _GRID_DOUBT = 0.6, 0.85
_METHOD = "Euler characteristics are those of regions whose pixels share faces."


def euler(ensemble: Ensemble) -> Estimate:
    found = estimated_additively(characteristics, ensemble, per_pixel=True)
    regions = PARTICLES.of(ensemble)[0].count.value
    share = _SENSITIVITY * ensemble.ambiguity + _GRID_DOUBT / max(pixels_across(ensemble).min(), 1)
    doubtful = share * (regions + abs(regions - found.value))
    reach = Z95 * np.sqrt(doubtful**2 + doubtful)
    return unresolved(widened(found, reach, reach), too_thin(ensemble), least=-np.inf)


def characteristics(grid: Grid) -> np.ndarray:
    """With pixels joined through their faces, as particles are."""
    return np.array([measure.euler_number(grid.labels == row + 1, connectivity=1) for row in range(grid.phases)], float)


def _quantities(subject: Subject) -> Iterator[Quantity]:
    found = EULER.of(subject)
    yield Quantity("euler_characteristic", "Euler characteristic", found, least=-np.inf, main=True, pooling="sum")


EULER = Measurement("euler", euler, _quantities, costly=True, method=_METHOD)
