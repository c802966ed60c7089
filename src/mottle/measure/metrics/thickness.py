"""Local thickness, which for pores is the usual pore size distribution."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, bounded, estimated, part, unresolved, widened
from mottle.measure.distance import local_thickness
from mottle.measure.distribution import LEVELS, Distribution, Sample
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, quantiles
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.resolution import too_thin
from mottle.measure.subject import Subject

_SENSITIVITY = -0.5  # the relative sd that a phase's ambiguity brings: thin parts are lost first
# The sd, in pixels, of taking balls about the centres of pixels: a slab reads half a pixel thick, a ball one thin.
_GRID_DOUBT = 0.5
_METHOD = "Local thickness is the diameter of the largest inscribed circle or sphere that holds each pixel."


@dataclass(frozen=True, eq=False)
class Thickness:
    mean: Estimate
    distribution: Distribution


def thickness(ensemble: Ensemble) -> Thickness:
    samples = _samples(ensemble.best)

    def statistic(grid: Grid) -> np.ndarray:
        found = samples if grid is ensemble.best else _samples(grid)
        means = [np.average(sizes, weights=counts) if len(sizes) else np.nan for sizes, counts in found]
        return np.column_stack([means, [quantiles(sizes, counts, LEVELS) for sizes, counts in found]])

    found = estimated(statistic, ensemble, _SENSITIVITY * ensemble.ambiguity[:, None])
    doubt = np.array(Z95 * _GRID_DOUBT * np.mean(ensemble.spacing))
    found, thin = bounded(widened(found, doubt, doubt)), too_thin(ensemble)
    spread = Distribution.of(part(found, np.s_[:, 1:]), samples, min(ensemble.spacing), thin[:, None])
    return Thickness(unresolved(part(found, np.s_[:, 0]), thin), spread)


def thickness_map(ensemble: Ensemble) -> np.ndarray:
    """Each pixel's local thickness in its own phase; NaN outside the mask."""
    whole = np.zeros(ensemble.labels.shape, np.float32)
    for row in range(len(ensemble.values)):
        whole[ensemble.box] += local_thickness(ensemble.best, row)
    whole[ensemble.labels == 0] = np.nan
    return whole


def _samples(grid: Grid) -> tuple[Sample, ...]:
    maps = (local_thickness(grid, row) for row in range(grid.phases))
    return tuple(np.unique(values[values > 0], return_counts=True) for values in maps)


def _quantities(subject: Subject) -> Iterator[Quantity]:
    found = THICKNESS.of(subject)
    yield Quantity("thickness", "Mean local thickness", found.mean, 1, main=True, weights=found.distribution.totals)
    yield from found.distribution.quantities("thickness", "Local thickness")


THICKNESS = Measurement("thickness", thickness, _quantities, costly=True, method=_METHOD, map=thickness_map)
