"""The orientation tensor of fibres: the mean outer product of their directions."""

from collections.abc import Iterator

import numpy as np
from scipy import ndimage

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, bounded, estimated_additively, part, unresolved, widened
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, ratio
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.subject import Subject

_SMOOTHING = 0.9  # pixels: the least that hides the staircase of an outline
# The sd of an entry: what the grid and the fibres' contacts leave, and what a phase's ambiguity brings.
_GRID_DOUBT, _SENSITIVITY = 0.012, 0.06
_METHOD = "Orientation tensors were derived from the normals of the surface, as for long, round fibres."


def orientation(ensemble: Ensemble) -> Estimate:
    """(K, axis, axis)."""
    sd = np.hypot(_GRID_DOUBT, _SENSITIVITY * ensemble.ambiguity)[:, None, None]
    found = bounded(widened(estimated_additively(tensors, ensemble, per_pixel=False), Z95 * sd, Z95 * sd), 1, -0.5)
    return unresolved(found, (ensemble.ambiguity > 0.5)[:, None, None], least=-np.inf)


def tensors(grid: Grid) -> np.ndarray:
    """From the normals of each phase's surface, which on a long round fibre spread evenly across its direction."""
    ndim, steps = grid.labels.ndim, np.array(grid.spacing)
    sigma = np.where(np.array(grid.labels.shape) > 1, _SMOOTHING * steps.max() / steps, 0)
    reach = [min(int(np.ceil(1.5 * s)), (size - 1) // 4) for s, size in zip(sigma, grid.labels.shape, strict=True)]
    inner = ndimage.minimum_filter(grid.labels != 0, 2 * np.array(reach) + 1, mode="constant")
    found = np.empty((grid.phases, ndim, ndim))
    for row in range(grid.phases):
        inside = (grid.labels == row + 1).astype(np.float32)
        slopes = np.array(
            [
                ndimage.gaussian_filter(inside, sigma, order)[inner] / step if s else np.zeros(inner.sum())
                for order, step, s in zip(np.eye(ndim, dtype=int), steps / steps.min(), sigma, strict=True)
            ]
        )
        normals = ratio(slopes, np.sqrt(np.linalg.norm(slopes, axis=0)), 0)
        products = normals @ normals.T
        found[row] = np.eye(ndim) - (ndim - 1) * ratio(products, np.trace(products) * (np.trace(products) > 1e-3))
    return found


def _quantities(subject: Subject) -> Iterator[Quantity]:
    for axis, letter in enumerate(subject.letters[-subject.ndim :]):
        row = part(ORIENTATION.of(subject), np.s_[:, axis])
        yield Quantity(f"orientation_{axis}", f"Orientation tensor, row {letter}", row, 0, "axis", least=-np.inf)


ORIENTATION = Measurement("orientation", orientation, _quantities, costly=True, method=_METHOD)
