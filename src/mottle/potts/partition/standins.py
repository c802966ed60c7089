"""Small lattices whose log Z, weighted and added, is that of a large one.

Away from a transition log Z is a sum of local terms, for the bulk, faces, edges and corners. A stand-in is a
boolean array read as a ring (see `ClusterChain`), so an axis without a last empty plane has no edge.
"""

import math
from collections import Counter
from itertools import product

import numpy as np

from mottle.potts.graph import Graph, strides_of, with_free_edges

MAX_SITES = 28**3
_CANDIDATES = 200
_MOST_WINDOWS = 5

StandIns = list[tuple[np.ndarray, float]]


def stand_ins(graph: Graph) -> StandIns:
    """Rings with their weights. A small graph stands for itself."""
    inside = graph.inside if graph.mask is None else _cropped(graph.mask)
    if graph.mask is None or inside.all():
        return _for_box(sorted(inside.shape))
    if graph.sites <= MAX_SITES and inside.size <= 2 * MAX_SITES:
        return [(with_free_edges(inside), 1.0)]
    return _for_mask(with_free_edges(inside.transpose(np.argsort(inside.shape)[::-1])))


def ring_pairs(inside: np.ndarray) -> int:
    """The number of neighbouring pairs in a ring."""
    flat = inside.ravel()
    return sum(int(np.count_nonzero(flat & np.roll(flat, stride))) for stride in strides_of(inside.shape))


def ring_components(inside: np.ndarray) -> int:
    """The number of connected parts of a ring."""
    if inside[(slice(-1),) * inside.ndim].all() and inside.sum() == math.prod(_cropped(inside).shape):
        return 1
    from scipy.sparse import coo_array, csgraph  # slow to import

    flat = inside.ravel()
    first = np.tile(np.flatnonzero(flat), inside.ndim)
    second = (first - np.repeat(strides_of(inside.shape), flat.sum())) % flat.size
    joined = flat[second]
    bonds = coo_array((joined[joined], (first[joined], second[joined])), shape=(flat.size, flat.size))
    return int(csgraph.connected_components(bonds, directed=False)[0] - (~flat).sum())


def _cropped(mask: np.ndarray) -> np.ndarray:
    axes = range(mask.ndim)
    used = [np.flatnonzero(mask.any(tuple(other for other in axes if other != axis))) for axis in axes]
    return mask[tuple(slice(line[0], line[-1] + 1) for line in used)]


def _longest_side(sides: list[int]) -> int:
    """How far the longer of the rising `sides` must be cut back to fit in `MAX_SITES`."""
    for kept in range(len(sides)):
        side = int((MAX_SITES / math.prod(sides[:kept])) ** (1 / (len(sides) - kept)) + 1e-9)
        if side < sides[kept]:
            return side
    return sides[-1]


def _for_box(sides: list[int]) -> StandIns:
    """Each long axis is a short one with its two ends, plus as many lengths of an endless one as are missing."""
    sides = [side for side in sides if side > 1] or [1]
    cut = _longest_side(sides)
    choices = [
        [((side, True), 1.0)] if side <= cut else [((cut, True), 1.0), ((cut, False), side / cut - 1)] for side in sides
    ]
    weights: Counter[tuple[tuple[int, bool], ...]] = Counter()
    for choice in product(*choices):
        # Endless axes go outermost, where the ring closes them without touching the others.
        axes = tuple(sorted((axis for axis, _ in choice), key=lambda axis: axis[::-1]))
        weights[axes] += math.prod(weight for _, weight in choice)  # type: ignore[assignment]
    return [
        (np.pad(np.ones([side for side, _ in axes], bool), [(0, int(ends)) for _, ends in axes]), weight)
        for axes, weight in weights.items()
    ]


def _for_mask(padded: np.ndarray) -> StandIns:
    """A few windows of the mask that together hold as many of each small pattern as it does."""
    from scipy.optimize import nnls  # slow to import

    windows = _windows(padded)
    wanted, offered = _patterns(padded), np.transpose([_patterns(window) for window in windows])
    # Sites and pairs fix log Z at its two ends. Single sites and pairs make up whatever is missing of them.
    emphasis = np.append([1e3, 1e3], np.geomspace(1, 0.03, wanted.size - 2))
    chosen = np.arange(len(windows))
    while True:
        weights = nnls(offered[:, chosen] * emphasis[:, None], wanted * emphasis, maxiter=10_000)[0]
        chosen, weights = chosen[weights > 1e-9], weights[weights > 1e-9]
        if chosen.size <= _MOST_WINDOWS:
            return [(windows[n], float(weight)) for n, weight in zip(chosen, weights, strict=True)]
        chosen = np.delete(chosen, np.argmin(weights * offered[0, chosen]))


def _windows(padded: np.ndarray) -> list[np.ndarray]:
    """Windows about sites of the mask that are taken at random, and one that is all bulk."""
    shape = np.minimum(padded.shape, _longest_side(sorted(padded.shape)))
    rng, rows = np.random.default_rng(0), padded.reshape(-1, padded.shape[-1])
    sizes = np.count_nonzero(rows, axis=1)
    windows = [np.ones(shape, bool)] if (shape < padded.shape).all() else []
    for row in rng.choice(len(rows), _CANDIDATES, p=sizes / sizes.sum()):
        site = (*np.unravel_index(row, padded.shape[:-1]), rng.choice(np.flatnonzero(rows[row])))
        first = np.where(shape < padded.shape, site - rng.integers(shape), 0)
        lines = [
            (start + np.arange(side)) % whole for start, side, whole in zip(first, shape, padded.shape, strict=True)
        ]
        windows.append(padded[np.ix_(*lines)])
    return windows


def _patterns(inside: np.ndarray) -> np.ndarray:
    """Counts of sites, pairs, sites by number of neighbours, and full boxes of sides 2 to 16."""
    flat, strides = inside.ravel(), strides_of(inside.shape)
    degree = np.zeros(flat.size, np.uint8)
    for shift in (*strides, *-strides):
        degree += flat & np.roll(flat, shift)
    by_degree = np.array([np.count_nonzero((degree == n) & flat) for n in range(2 * inside.ndim + 1)])
    counts = [by_degree.sum(), by_degree @ np.arange(by_degree.size) / 2, *by_degree[:-2]]
    for reach in 1, 2, 4, 8:
        for stride in strides:
            flat = flat & np.roll(flat, reach * stride)
        counts.append(np.count_nonzero(flat))
    return np.array(counts, float)
