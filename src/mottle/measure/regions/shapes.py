"""The position and shape of each region, in the spacing's units."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from mottle.measure.crofton import area, even_directions, offsets
from mottle.measure.regions.runs import Runs

_BATCH = 1 << 12  # runs or regions, each of which meets some hundred directions


def moments(runs: Runs, spacing: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """The centroids, (n, axis), from the corner of the array, and the covariances of the pixels as solid cells."""
    ndim, count = len(spacing), runs.count
    size = np.bincount(runs.region, runs.length, count)

    def mean(values: np.ndarray) -> np.ndarray:
        return np.bincount(runs.region, runs.length * values, count) / size

    middles = runs.start + 0.5
    middles[-1] += (runs.length - 1) / 2
    centroids = np.array([mean(along) for along in middles])
    middles -= centroids[:, runs.region]
    covariances = np.array([[mean(one * other) for other in middles] for one in middles]) + np.eye(ndim)[..., None] / 12
    covariances[-1, -1] += mean((runs.length**2 - 1) / 12)
    return centroids.T * spacing, np.moveaxis(covariances, -1, 0) * np.outer(spacing, spacing)


def extents(
    runs: Runs, axes: np.ndarray, corner: Sequence[int], spacing: tuple[float, ...]
) -> Iterator[tuple[slice, np.ndarray]]:
    """For each batch of regions, how far they reach backwards and forwards, (2, region, direction).

    That is to the middles of the pixels' outer faces, in an array that begins at `corner`: in evenly spread directions,
    and along each region's own `axes`, (n, coordinate, axis). The sum of the two is a caliper's width.
    """
    steps, order = np.array(spacing), np.argsort(runs.region, kind="stable")
    directions = even_directions(len(spacing))[:: len(spacing) - 1].T.astype(np.float32)
    bounds = np.searchsorted(runs.region[order], np.arange(len(axes) + 1))
    # Batches end between regions; a larger region is taken in pieces.
    for first, last in _batches(bounds):
        faces = abs(np.concatenate([np.tile(directions, (last - first, 1, 1)), axes[first:last]], 2) * steps[:, None])
        back, ahead = reach = np.full((2, last - first, faces.shape[2]), -np.inf)
        for begin in range(bounds[first], bounds[last], _BATCH):
            at = order[begin : min(begin + _BATCH, bounds[last])]
            region, cuts = np.unique(runs.region[at] - first, return_index=True)
            points = np.repeat(runs.start[:, at].T + corner, 2, axis=0)
            points[1::2, -1] += runs.length[at] - 1
            points = (points * steps).astype(np.float32)
            along = np.einsum("pi,pij->pj", points, axes[np.repeat(runs.region[at], 2)].astype(np.float32))
            shadows = np.hstack([points @ directions, along])
            back[region] = np.maximum(back[region], -np.minimum.reduceat(shadows, 2 * cuts))
            ahead[region] = np.maximum(ahead[region], np.maximum.reduceat(shadows, 2 * cuts))
        yield slice(first, last), reach + faces.max(1) / 2


def _batches(bounds: np.ndarray) -> list[tuple[int, int]]:
    ends = np.unique(np.append(np.searchsorted(bounds, np.arange(0, bounds[-1], _BATCH)), len(bounds) - 1)).tolist()
    return list(pairwise(ends))


def outlines(numbers: np.ndarray, framed: np.ndarray, count: int, spacing: tuple[float, ...]) -> np.ndarray:
    """Each region's boundary as projected along each of the `offsets`, for Crofton's formula.

    A boundary lies where the values of `framed` differ, which has one more pixel all round than `numbers`.
    """
    flat, values, steps = np.pad(numbers, 1).ravel(), framed.ravel(), offsets(numbers.ndim)
    strides, projected = np.cumprod((1, *framed.shape[:0:-1]))[::-1], np.empty((count, len(steps)))
    for direction, step in enumerate(steps):
        distance = int(step @ strides)
        leaving = np.bincount(flat[:-distance][values[:-distance] != values[distance:]], minlength=count + 1)[1:]
        projected[:, direction] = 2 * leaving * np.prod(spacing) / np.linalg.norm(step * spacing)
    return projected


def boundaries(projected: np.ndarray, spacing: tuple[float, ...]) -> np.ndarray:
    """Each region's perimeter or surface area, from its `outlines`. Where an edge cuts it, the cut counts."""
    return np.concatenate([area(rows, spacing)[0] for rows in np.array_split(projected, 1 + len(projected) // _BATCH)])
