"""Distances within a phase, and its local thickness."""

import itertools

import numpy as np

from mottle.kernels.structure.distance import mark_ridge, paint_balls, scan_rows, spread_squares
from mottle.measure.grid import Grid

_TABLE_ROWS = 1 << 16
# Of large balls whose centres share a cube this many times smaller than their radius, one stands for all.
_CUBES_IN_RADIUS = 12


def squared_depths(grid: Grid, row: int, gaps: np.ndarray | bool = False) -> np.ndarray:
    """To the centre of the nearest pixel of another phase or of `gaps`, in the smallest spacing; 0 outside the phase.

    The edge of the image or mask is no boundary, so without another phase the distance is infinite. SciPy's
    transform gives the same, and takes ten times as long.
    """
    inside, steps = grid.labels == row + 1, np.array(grid.spacing) / min(grid.spacing)
    open_pixels = inside if gaps is False else inside > gaps
    masked, width = grid.pixels < inside.size, inside.shape[-1]
    open_pixels = open_pixels | (grid.labels == 0) if masked else open_pixels
    squares, spare = np.empty(inside.shape, np.float32), np.empty(inside.shape, np.float32)
    scan_rows(open_pixels.reshape(-1, width).view(np.uint8), steps[-1], squares.reshape(-1, width))
    for axis in reversed(range(inside.ndim - 1)):
        shape = int(np.prod(inside.shape[:axis])), inside.shape[axis], -1, width
        spread_squares(squares.reshape(shape), steps[axis], spare.reshape(shape))
        squares, spare = spare, squares
    return np.where(inside, squares, np.float32(0)) if masked else squares


def local_thickness(grid: Grid, row: int) -> np.ndarray:
    """The diameter of the largest ball within the phase that holds each pixel (Hildebrand and Rüegsegger, 1997).

    It is 0 outside the phase, and NaN if there is no other phase.
    """
    inside = grid.labels == row + 1
    squares = squared_depths(grid, row).reshape(-1, *inside.shape[-2:])
    if not 0 < (largest := float(squares.max())) < np.inf:
        return np.where(inside, np.float32(np.nan), np.float32(0))
    steps = np.array([min(grid.spacing), *grid.spacing][-3:]) / min(grid.spacing)
    quantum, ridge = float(np.ceil(largest / _TABLE_ROWS)), np.empty(squares.shape, bool)
    mark_ridge(squares, quantum, _needed(largest, quantum, steps, squares.shape), ridge)
    centres = np.flatnonzero(ridge)
    centres = centres[np.argsort(-_sort_keys(squares.ravel()[centres]), kind="stable")]
    centres = _thinned(centres, squares, steps)
    painted = np.zeros(squares.shape, np.float32)
    paint_balls(centres, squares.ravel()[centres], steps, painted)
    np.sqrt(np.maximum(painted, squares, out=painted), out=painted)
    painted *= np.float32(2 * min(grid.spacing))
    return np.multiply(painted, inside, out=painted).reshape(inside.shape)


def _sort_keys(squares: np.ndarray) -> np.ndarray:
    """Small whole numbers, as square pixels give, sort ten times as fast."""
    whole = squares.astype(np.int16) if squares.max() < 2**15 else squares
    return whole if np.array_equal(whole, squares) else squares


def _needed(largest: float, quantum: float, steps: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """For each squared radius and kind of neighbour, the squared distance from it to the ball's furthest voxel."""
    reach = [min(int(largest**0.5 / step) + 1, size) for step, size in zip(steps, shape, strict=True)]
    offsets = np.ix_(*(np.arange(count) for count in reach))

    def squared(shift: tuple[int, ...]) -> np.ndarray:
        return np.ravel(sum(((o + s) * step) ** 2 for o, s, step in zip(offsets, shift, steps, strict=True)))

    count = int(np.ceil(largest / quantum)) + 1
    first = np.minimum(squared((0, 0, 0)) // quantum + 1, count).astype(np.intp)
    needed = np.tile(quantum * np.arange(count + 1), (8, 1))  # only a larger ball can stand for another
    for kind, shift in enumerate(itertools.product((0, 1), repeat=3)):
        np.maximum.at(needed[kind], first, squared(shift))
    return np.ascontiguousarray(np.maximum.accumulate(needed, axis=1).T * (1 + 1e-6), np.float32)


def _thinned(centres: np.ndarray, squares: np.ndarray, steps: np.ndarray) -> np.ndarray:
    """Keeps the cost of a voxel from growing with the balls. `centres` has the largest first."""
    radii = np.sqrt(squares.ravel()[centres])
    large = centres[: np.count_nonzero(radii >= 2 * _CUBES_IN_RADIUS)]
    side = np.floor(radii[: len(large)] / _CUBES_IN_RADIUS)
    places = np.unravel_index(large, squares.shape)
    corners = [(at - at % np.maximum(side // step, 1)).astype(np.intp) for at, step in zip(places, steps, strict=True)]
    cubes = np.ravel_multi_index(corners, squares.shape) + side.astype(np.intp) * squares.size
    return np.concatenate([large[np.sort(np.unique(cubes, return_index=True)[1])], centres[len(large) :]])
