"""The partition function of any graph, by each of the three methods."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from mottle.engine import Workers
from mottle.potts.graph import Graph
from mottle.potts.partition.cache import cached
from mottle.potts.partition.exact import exact_table
from mottle.potts.partition.integration import integrate
from mottle.potts.partition.mesh import check_mesh_size, mesh_table
from mottle.potts.partition.standins import ring_components, ring_pairs, stand_ins
from mottle.potts.partition.table import TOP, Table, add

METHODS = "integration", "mesh", "exact"
STANDARD_SEED = 0
_BOND_UPDATES = 2e9  # of one table, at an effort of 1
_MOST_SWEEPS = 400_000
_LEAST_SHARE = 1 / 16


def table_of(graph: Graph, levels: int, method: str, effort: float, seed: int, workers: Workers) -> Table:
    """Only tables of the standard seed are cached: others are wanted once, as independent estimates."""
    if method == "exact":
        return exact_table(graph, levels)
    if method == "mesh":
        check_mesh_size(graph)
        make = partial(mesh_table, graph, levels, effort, seed, workers)
        return _fetch(graph.inside, (method, levels, effort), seed, make)
    rings = stand_ins(graph)
    weights, sites = np.array([(weight, ring.sum()) for ring, weight in rings]).T
    # Shares of the work are powers of two, so lattices of like size use the same cached tables.
    shares = 2 ** np.round(np.log2(np.maximum(weights * sites / (weights @ sites), _LEAST_SHARE)))
    tables = [
        _ring_table(ring, levels, effort * share, (seed, n), workers)
        for n, ((ring, _), share) in enumerate(zip(rings, shares, strict=True))
    ]
    spare_sites = graph.sites - weights @ sites
    spare_pairs = graph.pairs - weights @ [ring_pairs(ring) for ring, _ in rings]
    table = _with_trees(add(tables, weights), levels, spare_sites, spare_pairs)
    return table.pinned(_limits(levels, graph.sites, graph.pairs, graph.components)[1])


def _ring_table(ring: np.ndarray, levels: int, effort: float, seed: tuple[int, int], workers: Workers) -> Table:
    sweeps = int(effort * min(_MOST_SWEEPS, _BOND_UPDATES / (ring.size * ring.ndim)))

    def make() -> Table:
        limits = _limits(levels, int(ring.sum()), ring_pairs(ring), ring_components(ring))
        return integrate(ring, levels, limits, sweeps, np.random.default_rng(seed), workers)

    return _fetch(ring, ("integration", levels, sweeps, seed), seed[0], make)


def _fetch(inside: np.ndarray, settings: tuple[object, ...], seed: int, make: Callable[[], Table]) -> Table:
    return cached(inside, settings, make) if seed == STANDARD_SEED else make()


def _limits(levels: int, sites: int, pairs: int, components: int) -> tuple[float, float]:
    """log Z where all fields count alike, and where only those that are uniform on each component count."""
    return sites * np.log(levels), TOP * pairs + components * np.log(levels)


def _with_trees(table: Table, levels: int, sites: float, pairs: float) -> Table:
    """Add sites, and pairs that close no loop."""
    values = sites * np.log(levels) + pairs * np.log1p(np.expm1(table.beta) / levels)
    slopes = pairs / (1 + (levels - 1) * np.exp(-table.beta))
    return replace(table, values=table.values + values, slopes=table.slopes + slopes)
