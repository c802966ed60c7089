"""Long voxels that an interface passes through hold both phases, so noise alone decides their labels.

The border that this leaves within a slice is ragged, and every step of it would add a long wall of area.
"""

from dataclasses import replace

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.filters import blurred
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid

# The sd of the smoothing over a voxel's length, and the doubt nearby that calls for it. Set on generated pores and
# particles at spacing (4, 1, 1); benchmarks/structure.py tests them.
_SMOOTHING, _LEAST_DOUBT = 0.25, 0.01
_LONG = 1.5


def despeckled(grid: Grid, ensemble: Ensemble) -> Grid:
    """`grid` with the local majority within its slice at such voxels, where `ensemble` is in any doubt."""
    lengths = max(grid.spacing) / np.array(grid.spacing)
    if lengths.max() < _LONG:
        return grid
    labels, variances = grid.labels, tuple(np.where(lengths < _LONG, 0, (_SMOOTHING * lengths) ** 2).tolist())
    crossed = np.zeros(labels.shape, bool)
    for axis in np.flatnonzero(lengths < _LONG):
        places = np.arange(labels.shape[axis])
        crossed |= labels.take(places - 1, axis, mode="clip") != labels.take(places + 1, axis, mode="clip")
    doubt = (1 - ensemble.probabilities[:, *ensemble.box].max(0)) * (labels != 0)
    crossed &= (labels != 0) & (blurred(doubt, variances) > _LEAST_DOUBT)
    votes = [blurred((labels == row + 1).astype(np.float32), variances)[crossed] for row in range(grid.phases)]
    labels = labels.copy()
    labels[crossed] = most_probable(np.array(votes)) + 1
    return replace(grid, labels=labels)
