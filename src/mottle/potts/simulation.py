"""Draws from the Potts prior."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.lattice import nearest_neighbours
from mottle.core.progress import Progress, reporting
from mottle.core.validation import MAX_PHASES, Seed, seed_of, thread_count, whole_number
from mottle.engine import Chain, Target, Workers, parameters_of
from mottle.kernels.records import OUTSIDE
from mottle.potts.checks import MAX_BETA, check_memory, one_of, real_number
from mottle.potts.clusters import MAX_SITES, ClusterChain
from mottle.potts.graph import Graph, with_free_edges

_REPORTS = 50


def simulate(
    shape: tuple[int, ...],
    levels: int,
    beta: float,
    *,
    sweeps: int = 200,
    mask: ArrayLike | None = None,
    method: Literal["swendsen-wang", "gibbs"] = "swendsen-wang",
    threads: int | None = None,
    rng: Seed = None,
    progress: bool | Progress = False,
) -> np.ndarray:
    """Draw a field with probability proportional to exp(beta * agreeing pairs).

    Parameters
    ----------
    shape : tuple of 2 or 3 ints
        The lattice, which has free edges.
    levels : int
    beta : float
        Twice the paper's λ. Only "gibbs" takes a negative one.
    sweeps : int
        Updates of the whole field. It starts in the phase that `beta` favours: at random below the
        transition, and uniform above it.
    method : {"swendsen-wang", "gibbs"}
    mask, threads, rng, progress
        As for `mottle.segment`.

    Returns
    -------
    ndarray of uint8
        Grey levels from 0, and 255 outside the mask.

    Examples
    --------
    >>> simulate((64, 64), 3, 0.9, rng=0).shape
    (64, 64)
    """
    graph, levels = Graph.of(shape, mask), whole_number(levels, "levels", 2, MAX_PHASES)
    gibbs = one_of(method, "method", ("swendsen-wang", "gibbs")) == "gibbs"
    beta, sweeps = real_number(beta, "beta", -MAX_BETA * gibbs, MAX_BETA), whole_number(sweeps, "sweeps", 1)
    check_size(graph, 10 + levels * gibbs)
    generator = np.random.default_rng(seed_of(rng))
    start = _start(graph, levels, beta, generator)
    batches = np.diff(np.linspace(0, sweeps, min(sweeps, _REPORTS) + 1).astype(int)).tolist()
    with Workers(thread_count(threads)) as workers, reporting(progress) as report:
        if gibbs:
            target = Target([graph.inside], nearest_neighbours(start.ndim))
            chain = Chain(target, [start], parameters_of(1, beta, np.zeros((levels, 0))), generator)
            for batch in batches:
                chain.advance(batch, workers if workers.threads > 1 else None)
                report("Simulating", chain.steps / sweeps)
            return chain.labels[0]
        field = ClusterChain(with_free_edges(start, OUTSIDE), levels, generator)
        for batch in batches:
            field.advance_together(beta, batch, workers)
            report("Simulating", field.steps / sweeps)
        return field.labels[(slice(-1),) * start.ndim].copy()


def transition(graph: Graph, levels: int) -> float:
    """The beta at which an infinite lattice of the graph's dimension orders: exact in 2D, and a rough fit in 3D."""
    flat = sum(side > 1 for side in graph.shape) < 3
    return float(np.log1p(np.sqrt(levels) if flat else 0.48 * np.sqrt(levels) - 0.1))


def _start(graph: Graph, levels: int, beta: float, rng: np.random.Generator) -> np.ndarray:
    """A chain cannot be relied on to cross a first-order transition, so it starts on the right side."""
    ordered = beta > transition(graph, levels)
    labels = rng.integers(levels, size=() if ordered else graph.shape, dtype=np.uint8)
    return np.where(graph.inside, labels, np.uint8(OUTSIDE))


def check_size(graph: Graph, bytes_per_site: int) -> None:
    """Refuse a lattice that is past the limit, or would not fit in memory."""
    padded = float(np.prod(np.add(graph.shape, 1.0)))
    if padded > MAX_SITES:
        raise InputError(f"A lattice of shape {graph.shape} is past the limit of {MAX_SITES:.2g} sites.")
    check_memory(padded * bytes_per_site, f"A lattice of shape {graph.shape}")
