"""The partition function Z: the sum, over all fields, of exp(beta * agreeing pairs)."""

import math
from typing import Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.validation import MAX_PHASES, Seed, seed_of, thread_count, whole_number
from mottle.engine import Workers
from mottle.potts.checks import MAX_BETA, checked_effort, one_of, real_number
from mottle.potts.graph import Graph
from mottle.potts.partition.exact import exact_log_z
from mottle.potts.partition.mesh import DRAWS, mesh_estimate
from mottle.potts.partition.methods import METHODS, STANDARD_SEED, table_of
from mottle.potts.partition.table import Table

Method = Literal["integration", "mesh", "exact"]


class LogPartition(float):
    """log Z as a float, with its Monte Carlo standard `error` and, from the mesh, its effective sample size `ess`.

    When `ess` is near 1 the estimate is too low, by far more than `error`.
    """

    error: float
    ess: float

    def __new__(cls, value: float, error: float = 0.0, ess: float = math.nan) -> Self:
        self = super().__new__(cls, value)
        self.error, self.ess = float(error), float(ess)
        return self


def log_partition(
    shape: tuple[int, ...],
    levels: int,
    beta: float,
    *,
    method: Method = "integration",
    mask: ArrayLike | None = None,
    effort: float = 1.0,
    threads: int | None = None,
    rng: Seed = STANDARD_SEED,
) -> LogPartition:
    """log Z of a lattice with free edges, at one beta. The paper's Q(λ) is log Z(2λ) - λ * pairs.

    "integration" needs beta >= 0. The arguments are those of `partition_table`.

    Examples
    --------
    >>> round(log_partition((2, 2), 2, 0.0, method="exact"), 4)
    2.7726
    """
    graph, levels = Graph.of(shape, mask), whole_number(levels, "levels", 2, MAX_PHASES)
    signed = one_of(method, "method", METHODS) != "integration"
    beta, effort = real_number(beta, "beta", -MAX_BETA * signed, MAX_BETA), checked_effort(effort)
    if method == "exact":
        return LogPartition(exact_log_z(graph, levels, np.array([beta]))[0])
    if method == "mesh":
        draws = max(2, round(effort * DRAWS))
        return LogPartition(*mesh_estimate(graph, levels, beta, draws, np.random.default_rng(seed_of(rng))))
    table = partition_table(shape, levels, mask=mask, effort=effort, threads=threads, rng=rng)
    return LogPartition(float(table.log_z(beta)), float(table.error(beta)))


def partition_table(
    shape: tuple[int, ...],
    levels: int,
    *,
    method: Method = "integration",
    mask: ArrayLike | None = None,
    effort: float = 1.0,
    threads: int | None = None,
    rng: Seed = STANDARD_SEED,
) -> Table:
    """log Z of a lattice with free edges, as a curve in beta >= 0.

    Parameters
    ----------
    shape : tuple of 2 or 3 ints
    levels : int
    method : {"integration", "mesh", "exact"}
        Thermodynamic integration; the paper's Markov mesh importance sampler; or a transfer matrix, for
        narrow lattices only.
    mask, threads
        As for `mottle.segment`.
    effort : float
        Multiplies the number of draws. The error falls as its square root.
    rng
        The default gives the table that `HierarchicalPotts` uses, which is cached on disk.
    """
    graph, levels = Graph.of(shape, mask), whole_number(levels, "levels", 2, MAX_PHASES)
    settings = one_of(method, "method", METHODS), checked_effort(effort), seed_of(rng)
    with Workers(thread_count(threads)) as workers:
        return table_of(graph, levels, *settings, workers)
