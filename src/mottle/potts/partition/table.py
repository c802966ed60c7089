"""log Z as a curve in beta."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

TOP = 12.0  # a table's last knot, where one pair in 10**5 may still disagree


@dataclass(frozen=True, eq=False)
class Table:
    """log Z and its slope at rising knots, joined by cubics. The slope is the expected number of agreeing pairs.

    Attributes
    ----------
    beta, values, slopes : ndarray
    slope_errors : ndarray
        The Monte Carlo standard error of each slope.
    noise : ndarray
        The variance that integration adds to log Z for each unit of beta.
    ess : ndarray
        The effective sample size behind each knot, for an importance sampler; else NaN.
    """

    beta: np.ndarray
    values: np.ndarray
    slopes: np.ndarray
    slope_errors: np.ndarray
    noise: np.ndarray
    ess: np.ndarray

    @classmethod
    def of(cls, beta: np.ndarray, values: np.ndarray, slopes: np.ndarray) -> "Table":
        """A table with no Monte Carlo error."""
        return cls(beta, values, slopes, np.zeros(beta.size), np.zeros(beta.size), np.full(beta.size, np.nan))

    def log_z(self, beta: ArrayLike) -> np.ndarray:
        """The log of the sum, over all fields, of exp(beta * agreeing pairs). It is linear past the last knot."""
        left, past, square, cube = self._pieces(beta)
        beyond = np.maximum(np.subtract(beta, self.beta[-1]), 0) * self.slopes[-1]
        return self.values[left] + past * (self.slopes[left] + past * (square + past * cube)) + beyond

    def mean_pairs(self, beta: ArrayLike) -> np.ndarray:
        """The prior mean of the number of agreeing pairs."""
        left, past, square, cube = self._pieces(beta)
        return self.slopes[left] + past * (2 * square + 3 * past * cube)

    def error(self, beta: ArrayLike) -> np.ndarray:
        """The Monte Carlo standard error of `log_z`, which is pinned to its exact limits at both ends."""
        variance = cumulative(self.beta, self.noise)
        share = np.interp(np.asarray(beta), self.beta, variance) / (variance[-1] or 1)
        return np.sqrt(variance[-1] * share * (1 - share))

    def pinned(self, last: float) -> "Table":
        """The likeliest table that ends at `last`: the gap is spread where integration is least certain."""
        variance = cumulative(self.beta, self.noise)
        scale = (last - self.values[-1]) / (variance[-1] or np.inf)
        values, slopes = self.values + scale * variance, self.slopes + scale * self.noise
        return Table(self.beta, values, slopes, self.slope_errors, self.noise, self.ess)

    def _pieces(self, beta: ArrayLike) -> tuple[np.ndarray, ...]:
        """For each beta: the knot before it, the distance past that knot, and the cubic's upper coefficients."""
        beta = np.minimum(beta, self.beta[-1])
        left = np.clip(np.searchsorted(self.beta, beta) - 1, 0, self.beta.size - 2)
        width = np.diff(self.beta)[left]
        chord, first, second = np.diff(self.values)[left] / width, self.slopes[left], self.slopes[left + 1]
        square, cube = (3 * chord - 2 * first - second) / width, (first + second - 2 * chord) / width**2
        return left, beta - self.beta[left], square, cube


def add(tables: Sequence[Table], weights: Sequence[float]) -> Table:
    """The weighted sum of independent tables."""
    beta = np.unique(np.concatenate([table.beta for table in tables]).round(7))

    def between(column: str) -> np.ndarray:
        return np.array([np.interp(beta, table.beta, getattr(table, column)) for table in tables])

    squares = np.square(weights)
    return Table(
        beta,
        np.dot(weights, [table.log_z(beta) for table in tables]),
        np.dot(weights, [table.mean_pairs(beta) for table in tables]),
        np.sqrt(squares @ between("slope_errors") ** 2),
        squares @ between("noise"),
        between("ess").min(0),
    )


def cumulative(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """The integral of y from the first x to each, by the trapezoid rule."""
    return np.append(0, np.cumsum(np.diff(x) * (y[1:] + y[:-1]) / 2))
