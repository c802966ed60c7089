"""What halving the resolution does to a covariance. The coarse process is Gaussian, but not Markov."""

import numpy as np


def coarse_covariance(covariance: np.ndarray, levels: int, averaging: bool, side: int) -> np.ndarray:
    """Subsample a periodic covariance `levels` times; the result is at least `side` wide.

    The torus must be wide enough for the covariance to have died away across it.
    """
    for _ in range(levels):
        for axis in range(covariance.ndim):
            covariance = rewrapped(covariance, axis, max(2 * side, covariance.shape[axis]))
            if averaging:
                covariance = (2 * covariance + np.roll(covariance, 1, axis) + np.roll(covariance, -1, axis)) / 4
            covariance = covariance.take(range(0, covariance.shape[axis], 2), axis)
    return covariance


def rewrapped(covariance: np.ndarray, axis: int, side: int) -> np.ndarray:
    """The same lags, wrapped round a torus of another `side` along one axis."""
    old = covariance.shape[axis]
    if old == side:
        return covariance
    rows = np.moveaxis(covariance, axis, 0)
    wrapped = np.zeros((side, *rows.shape[1:]))
    lags = np.arange(-(old // 2), old // 2 + 1)
    for lag in lags:
        # The lag half-way round stands for both of its signs.
        wrapped[lag % side] += rows[lag] / (2 if 2 * abs(lag) == old else 1)
    return np.moveaxis(wrapped, 0, axis)
