"""Swendsen-Wang chains, on the prior alone and as a move in the posterior."""

from itertools import pairwise

import numpy as np

from mottle.engine import Chain, Workers
from mottle.engine.layout import aligned
from mottle.kernels.clusters import Ring, link, paint, stitch, sweep_ring, weigh_clusters
from mottle.kernels.records import OUTSIDE
from mottle.kernels.simd import LANES
from mottle.potts.graph import strides_of, with_free_edges

MAX_SITES = 2**32 - 2**26  # parents are 32-bit
_SITES_PER_CALL = 2**25  # a compiled call cannot be interrupted
_SITES_PER_SLAB = 2**16  # below this, handing a slab to a thread takes longer than updating it


class ClusterChain:
    """A Potts field that starts from `labels`, with `OUTSIDE` where there is no site.

    The array is flattened into a ring, so an axis wraps round unless it ends in a plane of `OUTSIDE`.
    """

    def __init__(self, labels: np.ndarray, levels: int, rng: np.random.Generator) -> None:
        strides = strides_of(labels.shape)
        front = _whole_vectors(int(strides[-1]))
        length = front + _whole_vectors(labels.size)
        self.ring = Ring(
            labels=aligned((length,), np.uint8),
            fresh=aligned((length,), np.uint8),
            parents=aligned((length,), np.uint32),
            bonds=np.zeros((labels.ndim, length // LANES), np.int64),
            strides=strides,
            front=front,
            size=labels.size,
            levels=levels,
            key=rng.integers(2**64, dtype=np.uint64),
        )
        self.ring.labels.fill(OUTSIDE)
        self.labels = self.ring.labels[front : front + labels.size].reshape(labels.shape)
        self.labels[...] = labels
        self.steps = 0

    def advance(self, beta: float, sweeps: int) -> np.ndarray:
        """Update the field `sweeps` times. Returns the number of agreeing pairs before each update."""
        agreeing, stride = np.empty(sweeps), max(1, _SITES_PER_CALL // self.ring.labels.size)
        for first in range(0, sweeps, stride):
            sweep_ring(self.ring, float(beta), self.steps + first, agreeing[first : first + stride])
        self.steps += sweeps
        return agreeing

    def advance_together(self, beta: float, sweeps: int, workers: Workers) -> None:
        """`advance` with the same outcome, shared among threads. The first axis may not wrap round."""
        ring, pieces = self.ring, min(workers.threads, self.ring.size // _SITES_PER_SLAB)
        if pieces < 2:
            self.advance(beta, sweeps)
            return
        cuts = np.linspace(ring.front // LANES, ring.labels.size // LANES, pieces + 1).astype(int) * LANES
        slabs = list(pairwise(cuts.tolist()))
        for _ in range(sweeps):
            workers.map(lambda slab: link(ring, float(beta), self.steps, *slab), slabs)
            for slab in slabs:
                stitch(ring, *slab)
            workers.map(lambda slab: paint(ring, *slab), slabs)
            self.steps += 1


def move_clusters(chain: Chain, images: list[np.ndarray]) -> None:
    """One Swendsen-Wang update of a chain's labels, in which a cluster's new label depends on its pixels."""
    chain.labels = [_moved(chain, labels, image) for labels, image in zip(chain.labels, images, strict=True)]


def _moved(chain: Chain, labels: np.ndarray, image: np.ndarray) -> np.ndarray:
    beta, _, levels, variances = chain.parameters
    field = ClusterChain(with_free_edges(labels, OUTSIDE), len(levels), chain.rng)
    ring, slab = field.ring, (field.ring.front, field.ring.labels.size)
    sums = np.ones((ring.labels.size, 3))
    sums[ring.front : ring.front + ring.size, 1] = with_free_edges(image).ravel()
    sums[:, 2] = sums[:, 1] ** 2
    link(ring, float(beta[0]), 0, *slab)
    stitch(ring, *slab)
    weigh_clusters(ring, sums, levels.ravel(), variances.ravel(), chain.rng.random(len(sums)))
    paint(ring, *slab)
    return field.labels[(slice(-1),) * labels.ndim]


def _whole_vectors(sites: int) -> int:
    return -(-sites // LANES) * LANES
