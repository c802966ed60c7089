"""The Swendsen-Wang update: bond agreeing neighbours at random, then give each cluster a new label.

Sites lie on a ring, where the neighbours of site i are i ± each stride; planes of OUTSIDE make free edges.
A cluster's root is its first site, and a parent never comes after its child. So one forward pass paints
every cluster, and the outcome does not depend on how threads cut the ring into slabs.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import leading_zeros

from mottle.kernels.jit import helper, kernel
from mottle.kernels.philox import random_words, uniforms
from mottle.kernels.records import OUTSIDE
from mottle.kernels.simd import LANES, bits, convert, count_bits, load, lowest_bit, store, where

_index = np.uint64  # an unsigned index spares Numba its test for a negative one


class Ring(NamedTuple):
    """Arrays over sites. The ring starts at `front`; before that lies a copy of its end."""

    labels: np.ndarray  # uint8
    fresh: np.ndarray  # uint8: the label that a site's cluster gets if the site is its root
    parents: np.ndarray  # uint32
    bonds: np.ndarray  # int64 (axis, site // LANES): a bit for each site's bond to the neighbour before it
    strides: np.ndarray  # int64 (axis,), rising from 1
    front: int
    size: int
    levels: int
    key: np.uint64


@helper
def _draw_bonds(ring: Ring, at: int, step: int, broken: float) -> int:
    """Draw a vector of sites' bonds and fresh labels, and count their agreeing pairs."""
    label = load(ring.labels, at)
    inside = label != OUTSIDE
    drawn = convert(((random_words(at, 2 * step + 1, ring.key) >> 8) * ring.levels) >> 24, np.uint8)
    store(ring.fresh, at, where(inside, drawn, label))
    uniform, pairs = uniforms(at, 2 * step, ring.key), 0
    for axis in range(ring.strides.size):
        agreeing, holds = bits(inside & (label == load(ring.labels, at - ring.strides[axis]))), uniform > broken
        ring.bonds[axis, _index(at // LANES)] = agreeing & bits(holds)
        pairs += count_bits(agreeing)
        # What is left of a uniform after one decision is uniform again.
        uniform = where(holds, (uniform - broken) * (1 / (1 - broken)), uniform * (1 / broken))
    return pairs


@helper
def _join_runs(parents: np.ndarray, at: int, along: int, run: int) -> int:
    """Point each site of a vector at the start of its run of bonds, and return the start of the last run."""
    for lane in range(LANES):
        back = leading_zeros(~along << (LANES - 1 - lane))
        parents[_index(at + lane)] = at + lane - back if back < LANES else run
    return parents[_index(at + LANES - 1)]


@helper
def _unite(parents: np.ndarray, first: Any, second: Any) -> None:
    first, second = parents[_index(first)], parents[_index(second)]
    a, b = parents[first], parents[parents[second]]  # most roots are this near, so the loop is well predicted
    while (parents[a] ^ a) | (parents[b] ^ b):
        a, b = parents[a], parents[b]
    parents[max(a, b)] = parents[first] = parents[second] = min(a, b)


@helper
def _needed_bonds(ring: Ring, axis: int, at: int) -> int:
    """The bonds along `axis`, less those that close a square with the bond before them."""
    across, along = ring.bonds[axis, _index(at // LANES)], ring.bonds[0, _index(at // LANES)]
    word, shift = _index((at - ring.strides[axis]) // LANES), _index((at - ring.strides[axis]) % LANES)
    low, high = _index(ring.bonds[0, word]), _index(ring.bonds[0, word + _index(1)])
    beside = np.int64((low >> shift) | (high << _index(1) << (_index(LANES - 1) - shift)))
    return across & ~((across << 1) & along & beside)


@kernel
def link(ring: Ring, beta: float, step: int, start: int, end: int) -> int:
    """Draw the bonds of a slab and join those within it. Returns its agreeing pairs."""
    parents, pairs, run, broken = ring.parents, 0, start, math.exp(-beta)
    for at in range(start, end, LANES):
        pairs += _draw_bonds(ring, at, step, broken)
        run = _join_runs(parents, at, ring.bonds[0, _index(at // LANES)], run)
        for axis in range(1, ring.strides.size):
            stride = ring.strides[axis]
            waiting = _needed_bonds(ring, axis, at) if at - stride >= start else 0
            while waiting:
                site = at + lowest_bit(waiting)
                waiting &= waiting - 1
                _unite(parents, site, site - stride)
    return pairs


@kernel
def stitch(ring: Ring, start: int, end: int) -> None:
    """Join the bonds that `link` left, which may reach back out of the slab."""
    for axis in range(ring.strides.size):
        stride = ring.strides[axis]
        for at in range(start, min(start + stride, end), LANES):
            waiting = ring.bonds[axis, at // LANES] & (-1 if axis else 1)
            while waiting:
                site = at + lowest_bit(waiting)
                waiting &= waiting - 1
                _unite(ring.parents, site, site - stride + ring.size * (site - stride < ring.front))


@kernel
def paint(ring: Ring, start: int, end: int) -> None:
    """Give each site of a slab the fresh label of its root."""
    parents, fresh = ring.parents, ring.fresh
    for site in range(start, end):
        source = parents[_index(site)]
        while source < start and parents[source] != source:  # another thread may not have painted it yet
            source = parents[source]
        fresh[_index(site)] = fresh[source]
    for at in range(start, end, LANES):
        store(ring.labels, at, load(fresh, at))


@kernel
def sweep_ring(ring: Ring, beta: float, step: int, agreeing: np.ndarray) -> None:
    """One whole update for each entry of `agreeing`, which gets the count of agreeing pairs before it."""
    start, end = ring.front, ring.labels.size
    for row in range(agreeing.size):
        for site in range(start - ring.strides[-1], start):
            ring.labels[_index(site)] = ring.labels[_index(site + ring.size)]
        agreeing[row] = link(ring, beta, step + row, start, end)
        stitch(ring, start, end)
        paint(ring, start, end)


@kernel
def weigh_clusters(ring: Ring, sums: np.ndarray, levels: np.ndarray, variances: np.ndarray, uniform: Any) -> None:
    """Draw each root's fresh label given its cluster's pixels.

    `sums` comes with (1, x, x²) for each site, and `uniform` with a uniform number.
    """
    precisions, normalisers, scores = 1 / variances, np.log(variances), np.empty(ring.levels)
    for site in range(ring.front + ring.size - 1, ring.front - 1, -1):
        parent = ring.parents[site]
        if parent != site:
            for column in range(3):
                sums[parent, column] += sums[site, column]
        elif ring.labels[site] != OUTSIDE:
            count, total, squares = sums[site, 0], sums[site, 1], sums[site, 2]
            for k in range(ring.levels):
                misfit = squares + levels[k] * (count * levels[k] - 2 * total)
                scores[k] = -(misfit * precisions[k] + count * normalisers[k]) / 2
            ring.fresh[site] = _pick(scores, uniform[site])


@helper
def _pick(scores: np.ndarray, uniform: float) -> int:
    best, running, drawn = scores[0], 0.0, 0
    for score in scores:
        best = max(best, score)
    for k in range(scores.size):
        running += math.exp(scores[k] - best)
        scores[k] = running
    for k in range(scores.size - 1):
        drawn += uniform * running > scores[k]
    return drawn
