"""Pooling what neighbouring knots say of the mean and variance of the agreeing pairs.

Each knot's mean has an error of its own. Left alone, the differences between them would ripple the curvature of
log Z, and with it the width of beta's posterior. But the variance is the mean's slope, and both are smooth.
"""

import numpy as np

_REACH = 1.5  # knots over which rough guides to the variance and the errors are averaged
_BEND = 0.1  # the second difference that is expected of the variance, as a share of its guide
_LEAST_VARIANCE = 3.0  # below it a change is a rare event, and weights taken from the data would bias the fit


def smoothed(beta: np.ndarray, columns: np.ndarray, skipped: np.ndarray) -> np.ndarray:
    """Rows of means, variances and the means' standard errors, fitted on each stretch between `skipped` knots."""
    columns, usable = columns.copy(), ~skipped & (columns[1] > _LEAST_VARIANCE) & (columns[2] > 0)
    for stretch in np.split(np.arange(beta.size), np.flatnonzero(np.diff(usable)) + 1):
        if stretch.size > 2 and usable[stretch[0]]:
            columns[:, stretch] = _least_squares(beta[stretch], columns[:, stretch])
    return columns


def _least_squares(beta: np.ndarray, columns: np.ndarray) -> np.ndarray:
    mean, variance, error = columns
    guide = np.exp(_blurred(np.log(variance)))
    share = np.sqrt(_blurred(error**2 / guide))  # one over the root of the effective sample size
    error, width, same = share * np.sqrt(guide), np.diff(beta), np.eye(beta.size)
    # The unknowns are each mean's move in units of its error, and each variance over its guide.
    trapezoids = width[:, None] * (same[1:] + same[:-1]) * guide / 2
    slack = trapezoids.sum(1) * (0.005 + np.diff(np.log(guide)) ** 2 / 4)
    bends, doubt = np.diff(same, 2, axis=0) / _BEND, 2 * share * np.sqrt(1 + 1 / guide)
    design = np.block(
        [
            [same, 0 * same],
            [0 * same, same / doubt],
            [np.diff(same, axis=0) * error / slack[:, None], -trapezoids / slack[:, None]],
            [0 * bends, bends],
        ]
    )
    wanted = np.concatenate([0 * mean, variance / guide / doubt, -np.diff(mean) / slack, 0 * mean[2:]])
    covariance = np.linalg.inv(design.T @ design)
    moves, ratios = np.split(covariance @ (design.T @ wanted), 2)
    return np.array(
        [mean + error * moves, guide * np.maximum(ratios, 0), error * np.diag(covariance)[: beta.size] ** 0.5]
    )


def _blurred(values: np.ndarray) -> np.ndarray:
    places = np.arange(values.size)
    weights = np.exp(-(((places[:, None] - places) / _REACH) ** 2) / 2)
    return weights @ values / weights.sum(1)
