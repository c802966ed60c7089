"""Interface length and area from how often lines cross it (Crofton's formula)."""

import itertools
from functools import cache, lru_cache

import numpy as np

from mottle.kernels.lines import tally_crossings
from mottle.measure.grid import Grid, ratio


@cache
def offsets(ndim: int) -> np.ndarray:
    """One of each opposed pair of steps to a neighbour, the axes first: 4 in 2D, 13 in 3D."""
    forward = [step for step in itertools.product((1, 0, -1), repeat=ndim) if step > (0,) * ndim]
    return np.array(sorted(forward, key=np.count_nonzero))


def projections(grid: Grid, lag: int = 1) -> np.ndarray:
    """The interfaces as projected along each of the `offsets`, (K, K, direction), from pairs `lag` steps apart."""
    padded = np.zeros([side + 3 * lag for side in grid.labels.shape], np.uint8)
    padded[(slice(lag, -2 * lag),) * padded.ndim] = grid.labels
    # A structure is taken to continue unchanged along an axis that is too short to show otherwise.
    strides = np.where(np.array(grid.labels.shape) > lag, padded.strides, 0)
    steps = lag * offsets(padded.ndim)
    halves = np.zeros((len(steps), grid.phases + 1, grid.phases + 1), np.int64)
    tallies = zip(np.abs(steps @ strides).tolist(), halves, strict=True)
    paired = [distance and tally_crossings(padded.ravel(), distance, tally) for distance, tally in tallies]
    pairs = (halves + halves.swapaxes(1, 2)).T[1:, 1:] / 2
    return ratio(pairs * grid.extent, paired * np.linalg.norm(steps * grid.spacing, axis=1), 0)


def area(projected: np.ndarray, spacing: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The area that has these projections, and the share of them that an ellipsoid's would not explain.

    Area is proportional to the mean projection over all directions. The lattice gives only a few, which alone would
    err by up to 8% on a flat interface. So an ellipsoid is fitted to them, and its own error is divided out: that is
    exact for planes, fibres, spheres and any stretched isotropic structure.
    """
    weights, fit, on_lattice, everywhere = _geometry(spacing)
    form = projected**2 @ fit
    fitted, mean_fitted = np.sqrt(np.maximum(form @ on_lattice, 0)), np.sqrt(np.maximum(form @ everywhere, 0)).mean(-1)
    mean = projected @ weights
    misfit = ratio(np.sqrt((projected - fitted) ** 2 @ weights), mean, 0)
    return (np.pi / 2 if len(spacing) == 2 else 2) * mean * ratio(mean_fitted, fitted @ weights, 1), misfit


@lru_cache(16)
def _geometry(spacing: tuple[float, ...]) -> tuple[np.ndarray, ...]:
    """Each offset's share of all directions; what fits a quadratic form; what reads it at the offsets, and all over."""
    lattice = offsets(len(spacing)) * np.array(spacing, float)
    lattice /= np.linalg.norm(lattice, axis=1, keepdims=True)
    everywhere = even_directions(len(spacing))
    weights = np.bincount(np.abs(everywhere @ lattice.T).argmax(1), minlength=len(lattice)) / len(everywhere)
    return weights, np.linalg.pinv(_products(lattice)).T, _products(lattice).T, _products(everywhere).T


def _products(directions: np.ndarray) -> np.ndarray:
    first, second = np.triu_indices(directions.shape[1])
    return directions[:, first] * directions[:, second]


@cache
def even_directions(ndim: int) -> np.ndarray:
    """Directions spread evenly over half a circle or, by the golden angle, half a sphere."""
    count = 180 if ndim == 2 else 600
    share = (np.arange(count) + 0.5) / count
    if ndim == 2:
        return np.stack([np.cos(np.pi * share), np.sin(np.pi * share)], axis=1)
    turn, radius = np.pi * (3 - np.sqrt(5)) * np.arange(count), np.sqrt(1 - share**2)
    return np.stack([share, radius * np.cos(turn), radius * np.sin(turn)], axis=1)
