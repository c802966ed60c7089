"""From second moments to the parameters of a valid field."""

import numpy as np
import scipy  # it loads scipy.optimize, which is slow, on first use

from mottle.core.errors import InputError
from mottle.gmrf.offsets import at_lags
from mottle.gmrf.symbol import lowest, smallest_side, symbol, to_lags, widened

# A fitted symbol stays this far above zero.
MARGIN = 1e-6
_LARGEST_GRID = {1: 1 << 14, 2: 512, 3: 64}


def gram_of(covariance: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """The second moments of (X_s, X_{s+r} + X_{s−r} for each r), from a periodic covariance."""
    every = np.vstack([np.zeros(lags.shape[1], np.intp), lags])
    gram = at_lags(covariance, every[:, None] - every) + at_lags(covariance, every[:, None] + every)
    weights = np.append(0.5, np.ones(len(lags)))
    return 2 * gram * np.outer(weights, weights)


def of_covariance(covariance: np.ndarray, lags: np.ndarray, matched: bool) -> tuple[np.ndarray, float]:
    """θ and the conditional variance for a periodic covariance: `matched` at the lags, or else by least squares."""
    if matched:
        return match_covariance(np.append(covariance.flat[0], at_lags(covariance, lags)), lags)
    return least_squares(gram_of(covariance, lags), lags)


def least_squares(gram: np.ndarray, lags: np.ndarray) -> tuple[np.ndarray, float]:
    """Equations (4) and (5), minimised over valid fields: θ and the conditional variance."""
    normal = gram[1:, 1:] + 1e-12 * gram[0, 0] * np.eye(len(lags))
    theta = np.linalg.solve(normal, gram[1:, 0])
    if lowest(lags, theta)[0].min() < MARGIN:
        theta = _shrunk(lags, _nearest_valid(normal, theta, lags))
    stencil = np.append(1, -theta)
    return theta, max(float(stencil @ gram @ stencil), 1e-12 * gram[0, 0])


def match_covariance(values: np.ndarray, lags: np.ndarray, widest: int | None = None) -> tuple[np.ndarray, float]:
    """The field whose covariance is `values` at lag 0 and at `lags`: θ and the conditional variance.

    It has the least Kullback-Leibler divergence from any process with these covariances, and the greatest
    likelihood where they are a sample's. It is found on a torus of side up to `widest`.
    """
    # A masked sample's covariances may belong to no process. A little white noise mends that.
    for nugget in 0, *np.logspace(-6, 1, 8):
        found = _match_on_growing_grid(
            np.append(1 + nugget, values[1:] / values[0]), lags, widest or _LARGEST_GRID[lags.shape[1]]
        )
        if found is not None:
            return _shrunk(lags, found[0]), found[1] * values[0]
    raise InputError("These covariances belong to no stationary field.")


def _nearest_valid(normal: np.ndarray, free: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """Cutting planes: forbid the frequencies at which the symbol is negative, and solve again."""
    curvatures, axes = np.linalg.eigh(normal / normal.trace())
    root = axes / np.sqrt(np.maximum(curvatures, 1e-14))
    theta, planes = free, np.empty((0, len(free)))
    for _ in range(40):
        values, places = lowest(lags, theta)
        if values.min() > MARGIN / 2:
            break
        planes = np.vstack([planes, 2 * np.cos(places[values < MARGIN] @ lags.T)])
        # Lawson and Hanson's least-distance problem, as non-negative least squares.
        system = np.vstack([-(planes @ root).T, planes @ free - 1 + MARGIN])
        target = np.append(np.zeros(len(free)), 1)
        residual = system @ scipy.optimize.nnls(system, target, maxiter=100 * len(planes))[0] - target
        theta = free - root @ residual[:-1] / residual[-1]
    return theta


def _shrunk(lags: np.ndarray, theta: np.ndarray) -> np.ndarray:
    least = lowest(lags, theta)[0].min()
    return theta if least >= MARGIN else theta * (1 - MARGIN) / (1 - least)


def _match_on_growing_grid(values: np.ndarray, lags: np.ndarray, widest: int) -> tuple[np.ndarray, float] | None:
    shape = (smallest_side(lags),) * lags.shape[1]
    theta = np.zeros(len(lags))
    while (found := _least_divergence(values, lags, theta, shape)) is not None:
        covariance = to_lags(1 / symbol(lags, found[0], shape, half=True), shape)
        wider = widened(covariance, int(np.abs(lags).max(initial=1)))
        if wider == shape or max(wider) > widest:
            break
        shape, theta = wider, _shrunk(lags, found[0])
    return found


def _least_divergence(
    values: np.ndarray, lags: np.ndarray, theta: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, float] | None:
    """Minimise the convex divergence in the precision's entries (1, −θ) / σ². None if it has no minimum."""
    target = np.append(values[0], 2 * values[1:])

    def divergence(precision: np.ndarray) -> float:
        inverse = precision[0] - 1 + symbol(lags, -precision[1:], shape)
        return precision @ target - np.log(inverse).mean() if inverse.min() > 0 else np.inf

    def moments(precision: np.ndarray, power: int) -> np.ndarray:
        inverse = precision[0] - 1 + symbol(lags, -precision[1:], shape, half=True)
        return gram_of(to_lags(np.maximum(inverse, 1e-30) ** -power, shape), lags)

    def stop_if_unbounded(precision: np.ndarray) -> None:
        if precision @ target <= 1e-10 * precision[0]:
            raise StopIteration

    start = np.append(1, -theta)
    precision = scipy.optimize.minimize(
        divergence,
        start / max(start @ target, 1e-10),
        method="trust-exact",
        jac=lambda precision: target - moments(precision, 1)[0],
        hess=lambda precision: moments(precision, 2),
        callback=stop_if_unbounded,
        options={"gtol": 1e-7, "maxiter": 60, "max_trust_radius": 1e12},
    ).x
    return (-precision[1:] / precision[0], 1 / precision[0]) if precision @ target > 1e-10 * precision[0] else None
