"""The full conditional of beta, in the form that the engine draws from."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from mottle.core.progress import Progress
from mottle.potts.graph import Graph
from mottle.potts.partition.table import Table, add
from mottle.potts.priors import SUPPORT, ConjugatePrior, UniformPrior

_STEP = 0.01  # of beta, for the curvature of log Z


@dataclass(frozen=True, eq=False)
class Conditional:
    """Equation (33) for several images: beta has the log density beta * (agreeing pairs + `pull`) - `table`."""

    table: Table
    pull: float
    low: float
    high: float

    @classmethod
    def of(
        cls,
        prior: ConjugatePrior | UniformPrior,
        graphs: list[Graph],
        table_of: Callable[[Graph], Table],
        progress: Progress,
    ) -> "Conditional":
        """Images on one graph share a table, and the conjugate prior counts as `n0` more of the first."""
        distinct = {graph.key: graph for graph in graphs}
        weights: dict[object, float] = dict(Counter(graph.key for graph in graphs))
        if isinstance(prior, ConjugatePrior):
            weights[graphs[0].key] += prior.n0
            pull, low, high = prior.n0 * prior.expected_agreeing(graphs[0].pairs), 0.0, SUPPORT
        else:
            pull, low, high = 0.0, prior.low, prior.high
        tables: list[Table] = []
        for graph in distinct.values():
            progress("Tabulating the partition function", len(tables) / len(distinct))
            tables.append(table_of(graph))
        return cls(add(tables, [weights[key] for key in distinct]), pull, low, high)

    def rows(self) -> np.ndarray:
        """As `Priors.smoothness` takes it."""
        knots = self.table.beta
        beta = np.r_[self.low, knots[(knots > self.low + 1e-6) & (knots < self.high - 1e-6)], self.high]
        return np.array([beta, self.table.log_z(beta) - self.pull * beta, self.table.mean_pairs(beta) - self.pull])

    def error(self, beta: float) -> float:
        """How far the table's own Monte Carlo error moves beta, as a standard deviation."""
        ends = max(beta - _STEP, 0), beta + _STEP
        curvature = np.diff(self.table.mean_pairs(ends))[0] / np.diff(ends)[0]
        return float(np.interp(beta, self.table.beta, self.table.slope_errors) / max(curvature, 1e-9))

    def ess(self, beta: float) -> float:
        """The effective sample size behind the table there, or NaN."""
        return float(np.interp(beta, self.table.beta, self.table.ess))
