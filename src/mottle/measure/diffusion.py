"""Steady diffusion through the voxels of a phase, by conjugate gradients with an aggregation multigrid.

The cycle is the K-cycle of Notay (2010). An aggregate is a connected part of a cube of voxels, so coarse levels never
join pores across a wall, and the work grows in proportion to the voxels.
"""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from scipy.sparse.linalg import splu

from mottle.kernels.structure.multigrid import aggregate, link_voxels, relax

_SOLVED_DIRECTLY = 600  # nodes
_LEAST_COARSENING = 3  # above 2, or the two visits to each coarser level would cost more than the level itself
_TOLERANCE = 1e-4  # of the last step's change in the conductance


def conductance(conducting: np.ndarray, spacing: tuple[float, ...], axis: int) -> float:
    """The flux between the two faces across `axis` for a unit difference and diffusivity.

    The faces lie half a voxel outside the first and last slices. Every region of `conducting` must touch one.
    """
    padded, steps = np.pad(conducting, 1), np.array(spacing, float)
    places, links = np.flatnonzero(padded), steps.prod() / steps**2
    if not (count := len(places)):
        return 0.0
    index = np.int32 if 6 * count < 2**31 - 1 else np.int64
    numbers, strides = np.full(padded.size, -1, index), np.array(padded.strides)
    numbers[places] = np.arange(count, dtype=index)
    starts, columns, weights = np.empty(count + 1, index), np.empty(6 * count + 1, index), np.empty(6 * count + 1)
    link_voxels(places, numbers, np.r_[-strides, strides[::-1]], np.r_[links, links[::-1]], starts, columns, weights)
    matrix = sparse.csr_array((weights[: starts[-1]], columns[: starts[-1]], starts), (count, count))
    position = [along.astype(np.int32) for along in np.nonzero(conducting)]
    length = conducting.shape[axis]
    inlet, outlet = (2 * links[axis] * (position[axis] == end) for end in (0, length - 1))
    level = _Level.of(matrix, matrix @ np.ones(count) + inlet + outlet, position, steps)
    return _dissipation(level, inlet, 1 - (position[axis] + 0.5) / length)


def _dissipation(level: "_Level", inlet: np.ndarray, guess: np.ndarray) -> float:
    """The solution makes the dissipation least, and equal to the flux. So its error is the square of the solution's."""
    residual = inlet - level.times(guess)
    dissipation = inlet.sum() - guess @ (inlet + residual)
    direction = image = None
    while True:
        fresh = level.cycle(residual)
        if direction is not None and image is not None:
            fresh -= (fresh @ image) / (direction @ image) * direction
        direction, image = fresh, level.times(fresh)
        slope, curvature = direction @ residual, direction @ image
        if not curvature > 0:
            return dissipation
        dissipation -= slope**2 / curvature
        if slope**2 / curvature <= _TOLERANCE * abs(dissipation):
            return dissipation
        residual -= slope / curvature * image


@dataclass(frozen=True, eq=False)
class _Level:
    """The operator `diagonal` - `links`. `groups` has each node's number on the `coarser` level."""

    links: sparse.csr_array
    diagonal: np.ndarray
    groups: np.ndarray
    coarser: "_Level | sparse.linalg.SuperLU"

    @classmethod
    def of(
        cls, links: sparse.csr_array, diagonal: np.ndarray, position: list[np.ndarray], steps: np.ndarray
    ) -> "_Level":
        count = found = len(diagonal)
        groups, seeds = np.empty((2, count), links.indices.dtype)
        while True:
            # Voxels conduct best across their short sides, so those are joined first.
            sides = np.array([along.max() + 1 for along in position])
            halved = (sides > 1) & (steps < 1.5 * steps[sides > 1].min(initial=np.inf))
            position, steps = [p >> h for p, h in zip(position, halved.tolist(), strict=True)], steps * (1 + halved)
            found = aggregate(links.indptr, links.indices, np.ravel_multi_index(position, sides), groups, seeds)
            if not halved.any() or _LEAST_COARSENING * found <= count:
                break
        restriction = sparse.csc_array((np.ones(count), groups, np.arange(count + 1, dtype=groups.dtype))).tocsr()
        joined = restriction @ sparse.csr_array((links.data, groups[links.indices], links.indptr), (count, found))
        sums = restriction @ diagonal
        if found <= _SOLVED_DIRECTLY or not halved.any():
            return cls(links, diagonal, groups, splu((sparse.diags_array(sums) - joined).tocsc()))
        inner = joined.diagonal()
        coarser = cls.of(joined - sparse.diags_array(inner), sums - inner, [p[seeds[:found]] for p in position], steps)
        return cls(links, diagonal, groups, coarser)

    def times(self, values: np.ndarray) -> np.ndarray:
        return self.diagonal * values - self.links @ values

    def cycle(self, right: np.ndarray) -> np.ndarray:
        values, matrix = np.zeros(len(right)), (self.links.indptr, self.links.indices, self.links.data, self.diagonal)
        relax(*matrix, right, values, False)
        values += self.coarser.solve(np.bincount(self.groups, right - self.times(values)))[self.groups]
        relax(*matrix, right, values, True)
        return values

    def solve(self, right: np.ndarray) -> np.ndarray:
        """Roughly: the best mixture of two cycles."""
        first = self.cycle(right)
        image = self.times(first)
        if not (curvature := first @ image) > 0:
            return first
        step = first @ right / curvature
        second = self.cycle(residual := right - step * image)
        second -= second @ image / curvature * first
        left = second @ self.times(second)
        return step * first + (second @ residual / left * second if left > 1e-20 * curvature else 0)
