"""The paper's estimator: importance sampling from a Markov mesh, smoothed over a grid of beta."""

import math

import numpy as np
from numpy.polynomial import Chebyshev

from mottle.core.errors import InputError
from mottle.engine import Workers
from mottle.kernels.mesh import mesh_log_weights
from mottle.kernels.simd import LANES
from mottle.potts.graph import Graph, strides_of, with_free_edges
from mottle.potts.partition.table import Table

DRAWS = 50
MAX_SITES = 2**24
MESH_TOP = 6.0
_POINTS = 3000
_FEWEST_POINTS = 100
_WORK = 2**26  # sites times grid points; a lattice past 150 x 150 gets fewer points than the paper's
_DEGREE = 16


def check_mesh_size(graph: Graph) -> None:
    """The mesh visits every site, and is worthless long before its limit."""
    if math.prod(graph.shape) > MAX_SITES:
        raise InputError(
            f'The mesh takes up to {MAX_SITES:,} sites, not a lattice of {graph.shape}; use "integration".'
        )


def mesh_estimate(graph: Graph, levels: int, beta: float, draws: int, rng: np.random.Generator) -> np.ndarray:
    """log Z, its standard error as the weights show it, and their effective sample size."""
    check_mesh_size(graph)
    inside = with_free_edges(graph.inside)
    keys = rng.integers(2**64, size=-(-draws // LANES), dtype=np.uint64)
    logs = np.concatenate([mesh_log_weights(inside.ravel(), strides_of(inside.shape), levels, beta, k) for k in keys])
    top = logs[:draws].max()
    weights = np.exp(logs[:draws] - top)
    ess = weights.sum() ** 2 / np.sum(weights**2)
    return np.array([top + np.log(weights.mean()), np.sqrt(max(1 / ess - 1 / draws, 0)), ess])


def mesh_table(graph: Graph, levels: int, effort: float, seed: int, workers: Workers) -> Table:
    """The paper's grid of 3000 points with 50 draws each. It names no smoother; this one is a polynomial."""
    grid = np.linspace(0, MESH_TOP, int(max(effort * min(_POINTS, _WORK // graph.sites), _FEWEST_POINTS)))
    jobs = list(zip(grid, np.random.default_rng(seed).spawn(grid.size), strict=True))
    values, _, ess = np.transpose(workers.map(lambda job: mesh_estimate(graph, levels, job[0], DRAWS, job[1]), jobs))
    curve, beta = Chebyshev.fit(grid, values, _DEGREE), np.linspace(0, MESH_TOP, _FEWEST_POINTS)
    nearest = np.rint(grid / beta[1]).astype(int)
    unknown = np.full(beta.size, np.nan)  # the bias is far beyond any standard error
    return Table(
        beta, curve(beta), curve.deriv()(beta), unknown, unknown, np.bincount(nearest, ess) / np.bincount(nearest)
    )
