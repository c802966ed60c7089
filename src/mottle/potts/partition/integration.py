"""Thermodynamic integration: log Z is the integral over beta of the mean number of agreeing pairs.

One Swendsen-Wang chain is cooled from beta = 0 and another heated from the uniform field. log Z is known at
both ends. That checks the integral, and it places a first-order transition, which each chain passes too late.
"""

import operator
from functools import partial
from typing import NamedTuple

import numpy as np

from mottle.engine import Workers
from mottle.kernels.records import OUTSIDE
from mottle.potts.clusters import ClusterChain
from mottle.potts.partition.smoother import smoothed
from mottle.potts.partition.table import TOP, Table, cumulative

KNOTS = 72
_SHARES = 0.04, 0.08, 0.88  # of the sweeps: two pilot runs place the knots of the last
_FINE, _BLUR = 6000, 25  # steps of beta on which the knots' density is found, and how many it is smoothed over
_BATCHES = 4
_SEPARATION = 5.0  # branches this many standard deviations apart are two phases


class Branch(NamedTuple):
    """What one chain saw of the agreeing pairs at each knot."""

    mean: np.ndarray
    variance: np.ndarray
    batches: np.ndarray  # (batch, knot) means


def integrate(
    inside: np.ndarray,
    levels: int,
    limits: tuple[float, float],
    sweeps: int,
    rng: np.random.Generator,
    workers: Workers,
) -> Table:
    """The table of the ring `inside`, from about `sweeps` updates in all. `limits` is log Z at 0 and at `TOP`."""

    start, table = np.where(inside, 0, OUTSIDE).astype(np.uint8), None
    for share in _SHARES:
        beta, length = _knots(table), max(1, round(share * sweeps / (2 * KNOTS * (_BATCHES + 1))))
        visits = [partial(_visit, ClusterChain(start, levels, rng), beta, length, heating) for heating in (False, True)]
        cooled, heated = workers.map(operator.call, visits)
        table = _join(beta, cooled, heated, limits)
    assert table is not None
    return table


def _visit(chain: ClusterChain, beta: np.ndarray, length: int, heating: bool) -> Branch:
    """Run `_BATCHES` batches of `length` at each knot, after one that is thrown away."""
    order = slice(None, None, -1 if heating else 1)
    pairs = np.array([chain.advance(knot, (_BATCHES + 1) * length + 1)[length + 1 :] for knot in beta[order]])[order]
    return Branch(pairs.mean(1), pairs.var(1), pairs.reshape(len(beta), _BATCHES, -1).mean(2).T)


def _knots(pilot: Table | None) -> np.ndarray:
    """Knots that crowd where the field changes fast, with enough left elsewhere for a cubic to follow it."""
    beta = np.linspace(0, TOP, _FINE + 1)
    densities = [(0.25, np.exp(-beta / 2)), (0.1, np.ones(beta.size))]
    if pilot is not None:
        rise = np.convolve(np.abs(np.gradient(pilot.mean_pairs(beta))), np.hanning(_BLUR), "same")
        densities += [(0.4, np.sqrt(rise)), (0.25, rise**2)]
    length = cumulative(beta, np.sum([share * density / (density.sum() or 1) for share, density in densities], 0))
    return np.interp(np.linspace(0, length[-1], KNOTS), length, beta)


def _join(beta: np.ndarray, cooled: Branch, heated: Branch, limits: tuple[float, float]) -> Table:
    """Average the branches where they agree. Where they do not, take the one with the greater log Z."""
    window = _hysteresis((heated.mean - cooled.mean) / np.sqrt(np.minimum(cooled.variance, heated.variance) + 1))
    columns = _averaged(cooled, heated)
    columns[:3] = smoothed(beta, columns[:3], window)
    if window.any():
        low, high = (np.where(window, _averaged(branch), columns) for branch in (cooled, heated))
        from_low, from_high = _integral(beta, *low[:2]), _integral(beta, *high[:2])
        advantage = (limits[1] - from_high[-1] + from_high) - (limits[0] + from_low)
        beta, columns = _cross(beta, low, high, float(np.interp(0, advantage[window], beta[window])))
    slopes, (variance, error, raw_error) = np.sort(columns[0]), columns[1:]
    values, noise = limits[0] + _integral(beta, slopes, variance), raw_error**2 * np.gradient(beta)
    return Table(beta, values, slopes, error, noise, np.full(beta.size, np.nan)).pinned(limits[1])


def _averaged(*branches: Branch) -> np.ndarray:
    """Rows of means, variances and standard errors. The errors come twice: smoothing does not help an integral."""
    means, variances, batches = (np.vstack(column) for column in zip(*branches, strict=True))
    error = np.sqrt(np.maximum(batches.var(0, ddof=1) / len(batches), means.var(0)))
    return np.array([means.mean(0), variances.mean(0), error, error])


def _hysteresis(apart: np.ndarray) -> np.ndarray:
    """The knots at which the chains were in different phases, from their distance in standard deviations."""
    runs = np.cumsum(apart < 1)
    return (runs == runs[apart.argmax()]) & (apart >= 1) & (apart.max() > _SEPARATION)


def _cross(beta: np.ndarray, low: np.ndarray, high: np.ndarray, middle: float) -> tuple[np.ndarray, np.ndarray]:
    """Pass from one branch to the other as a mixture of two phases does: along a logistic curve."""
    height = np.interp(middle, beta, high[0] - low[0])
    knots = np.unique(np.append(beta, np.clip(middle + np.linspace(-8, 8, 9) / height, 0, TOP)).round(7))
    low, high = (np.array([np.interp(knots, beta, column) for column in branch]) for branch in (low, high))
    ordered = (1 + np.tanh((knots - middle) * height / 2)) / 2
    columns = low + (high - low) * ordered
    columns[1] += (high[0] - low[0]) ** 2 * ordered * (1 - ordered)
    return knots, columns


def _integral(beta: np.ndarray, slopes: np.ndarray, variance: np.ndarray) -> np.ndarray:
    """The variance of the pairs is the slope of their mean, which corrects the trapezoid rule.

    The correction is held to what leaves log Z convex.
    """
    width, room = np.diff(beta), np.abs(np.diff(slopes)) / 6
    return cumulative(beta, slopes) + np.append(
        0, np.cumsum(width * np.clip(-width * np.diff(variance) / 12, -room, room))
    )
