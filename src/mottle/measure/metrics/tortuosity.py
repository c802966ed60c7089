"""The tortuosity factor and the effective diffusivity of a phase along an axis."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, bounded, estimated, stacked, unresolved, widened
from mottle.measure.diffusion import conductance
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, ratio
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.resolution import pixels_across, too_thin
from mottle.measure.subject import Subject

# A few throats can decide the flux, and a few draws seldom show that. But the flux only grows with the phase, so it is
# also found through the pixels that are almost sure, and through all that are possible. The interval reaches this share
# of the way to those two. Set on generated structures; benchmarks/structure.py tests them.
_SURE, _POSSIBLE, _REACH = 0.95, 0.05, 0.6
# The relative sd from walls and slits too fine to be seen, for each unit of the factor's logarithm, and without any.
_UNSEEN, _LEAST_UNSEEN = 0.02, 0.008
_METHOD = "Tortuosity factors come from steady diffusion between opposite faces, solved on the grid of pixels."


@dataclass(frozen=True, eq=False)
class Transport:
    """`diffusivity` is relative to that of the phase alone. The `tortuosity` factor is the phase's share over it."""

    tortuosity: Estimate
    diffusivity: Estimate


def efficiency(grid: Grid, row: int, axis: int) -> np.ndarray:
    """One over the tortuosity factor: 1 for straight channels, and 0 where no region joins the two ends."""
    inside = grid.labels == row + 1
    numbers, count = ndimage.label(inside)
    spanning = np.zeros(count + 1, bool)
    spanning[np.intersect1d(numbers.take(0, axis), numbers.take(-1, axis))] = True
    conducting = spanning[numbers] & inside
    del numbers
    length = inside.shape[axis] * grid.spacing[axis]
    return ratio(conductance(conducting, grid.spacing, axis) * length**2, np.count_nonzero(inside) * grid.cell, 0)


def transport(ensemble: Ensemble, row: int, axis: int) -> Transport:
    found, best = estimated(lambda grid: efficiency(grid, row, axis), ensemble, 0), ensemble.best
    chances = ensemble.probabilities[row][ensemble.box]
    least, most = (efficiency(replace(best, labels=(chances > p).view(np.uint8)), 0, axis) for p in (_SURE, _POSSIBLE))
    unseen = Z95 * found.value * (_LEAST_UNSEEN - _UNSEEN * np.log(np.maximum(found.value, 1e-3)))
    below, above = (np.hypot(_REACH * np.maximum(gap, 0), unseen) for gap in (found.value - least, most - found.value))
    found = bounded(widened(found, below, above), 1)
    share, low, high = stacked(ensemble.fractions)[:, row]
    thin = too_thin(ensemble)
    if thin.any():  # a phase that is not resolved may have been taken for the outer half pixel of this one
        low = max(low - share / pixels_across(ensemble)[row], 0) if share else low
    # More of a phase is also better joined, so the two errors add.
    diffusivity = Estimate(*stacked(found) * [share, low, high])
    tortuosity = Estimate(*ratio(1, stacked(found)[[0, 2, 1]], np.inf))
    return Transport(unresolved(tortuosity, thin[row], least=1), unresolved(diffusivity, thin[row]))


def _steps(subject: Subject) -> list[tuple[int, ...]]:
    return list(np.ndindex(len(subject.values), subject.ndim))


def _quantities(subject: Subject) -> Iterator[Quantity]:
    found = [TORTUOSITY.of(subject, *step) for step in _steps(subject)]
    table = np.array([[stacked(one.tortuosity), stacked(one.diffusivity)] for one in found])
    factors, diffusivities = np.moveaxis(table, 0, -1).reshape(2, 3, -1, subject.ndim)
    yield Quantity("tortuosity", "Tortuosity factor", Estimate(*factors), 0, "axis", least=1, main=True)
    yield Quantity("effective_diffusivity", "Relative diffusivity", Estimate(*diffusivities), 0, "axis")


TORTUOSITY = Measurement("tortuosity", transport, _quantities, costly=True, method=_METHOD, steps=_steps)
