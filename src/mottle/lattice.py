"""The geometry of a pixel grid: shells of neighbours, and what lies at an offset."""

from collections.abc import Sequence
from itertools import product

import numpy as np

Offset = tuple[int, ...]
# The offsets that share one weight, with one of each ± pair.
Shell = tuple[Offset, ...]


def nearest_neighbours(ndim: int) -> tuple[Shell, ...]:
    """The one shell of the textbook Potts model."""
    return neighbour_shells(ndim, 1)


def neighbour_shells(ndim: int, reach: int, spacing: Sequence[float] | None = None) -> tuple[Shell, ...]:
    """The offsets of squared length up to `reach` pixels, nearest first.

    Offsets share a shell if a symmetry of the grid maps one onto the other, so axes of unequal
    `spacing` get weights of their own.
    """
    steps = np.ones(ndim) if spacing is None else np.round(np.divide(spacing, min(spacing)), 1)
    side = range(-int(reach**0.5), int(reach**0.5) + 1)
    shells: dict[tuple[object, ...], list[Offset]] = {}
    for offset in product(side, repeat=ndim):
        if offset > (0,) * ndim and np.dot(offset, offset) <= reach:
            kind = sorted(zip(steps.tolist(), map(abs, offset), strict=True))
            shells.setdefault((round(float(np.sum((steps * offset) ** 2)), 6), *kind), []).append(offset)
    return tuple(tuple(shells[key]) for key in sorted(shells))


def pair_slices(offset: Sequence[int]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Indices of the first and the second pixels of all the pairs at `offset` within an array."""
    first = tuple(slice(max(-step, 0), -step if step > 0 else None) for step in offset)
    second = tuple(slice(max(step, 0), step if step < 0 else None) for step in offset)
    return first, second


def at_pixels(channels: np.ndarray, pixels: Sequence[np.ndarray]) -> np.ndarray:
    """The values, (C, n), of a (C, *shape) array at pixels given as an index array an axis."""
    return np.array([channel[tuple(pixels)] for channel in channels])


def edge_pixels(labels: np.ndarray) -> np.ndarray:
    """Where a nearest neighbour has another value."""
    edges = np.zeros(labels.shape, bool)
    for offset in np.eye(labels.ndim, dtype=int).tolist():
        first, second = pair_slices(offset)
        differs = labels[first] != labels[second]
        edges[first] |= differs
        edges[second] |= differs
    return edges
