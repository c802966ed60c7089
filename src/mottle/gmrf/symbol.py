"""The symbol 1 − 2 Σ θ_r cos(r·ω) of a field, which is the reciprocal of its spectrum up to scale."""

import numpy as np
import scipy  # it loads scipy.optimize, which is slow, on first use

# The widest torus that may stand in for the infinite lattice, by dimension.
LARGEST_SIDE = {1: 1 << 16, 2: 2048, 3: 128}
_NEGLIGIBLE_CORRELATION = 1e-8


def symbol(lags: np.ndarray, theta: np.ndarray, shape: tuple[int, ...], *, half: bool = False) -> np.ndarray:
    """The symbol at the frequencies of `numpy.fft.fftn`, or of `rfftn` if `half`."""
    stencil = np.zeros(shape)
    stencil.flat[0] = 1
    for sign in 1, -1:
        np.subtract.at(stencil, tuple((sign * lags % shape).T), theta)
    return (np.fft.rfftn if half else np.fft.fftn)(stencil).real


def to_lags(half_spectrum: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """The periodic covariance of a spectrum given at the frequencies of `rfftn`."""
    return np.fft.irfftn(half_spectrum, shape, range(len(shape)))


def smallest_side(lags: np.ndarray) -> int:
    """A power of two that samples the symbol's fastest cosine at least 8 times a period."""
    return max(16, 1 << int(8 * np.abs(lags).max(initial=1) - 1).bit_length())


def lowest(lags: np.ndarray, theta: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The symbol's deepest local minima over all real frequencies: their values (n,) and places (n, ndim)."""
    side = smallest_side(lags)
    values = symbol(lags, theta, (side,) * lags.shape[1])
    dips = np.logical_and.reduce([values <= np.roll(values, by, axis) for axis in range(values.ndim) for by in (1, -1)])
    step = 2 * np.pi / side
    # The nudge leaves the grid's points of symmetry, where the slope is zero even on a saddle.
    places = (np.argwhere(dips)[np.argsort(values[dips])[:32]] + [0.13, 0.07, 0.11][: values.ndim]) * step

    def total(flat: np.ndarray) -> tuple[float, np.ndarray]:
        phases = flat.reshape(places.shape) @ lags.T
        return -2 * np.sum(np.cos(phases) @ theta), (2 * (theta * np.sin(phases)) @ lags).ravel()

    # Each search stays by its dip, so that none is lost to a shallower one.
    limits = scipy.optimize.Bounds(places.ravel() - 4 * step, places.ravel() + 4 * step)
    found = scipy.optimize.minimize(total, places.ravel(), jac=True, bounds=limits, tol=1e-14)
    places = found.x.reshape(places.shape)
    places = np.vstack([places, np.array(np.unravel_index(values.argmin(), values.shape)) * step])
    return 1 - 2 * np.cos(places @ lags.T) @ theta, places


def wide_covariance(lags: np.ndarray, theta: np.ndarray) -> np.ndarray:
    """The covariance at unit conditional variance, on a torus so wide that it is the infinite lattice's."""
    shape = (smallest_side(lags),) * lags.shape[1]
    while True:
        covariance = to_lags(1 / symbol(lags, theta, shape, half=True), shape)
        wider = widened(covariance, int(np.abs(lags).max(initial=1)))
        if wider == shape:
            return covariance
        shape = wider


def widened(covariance: np.ndarray, reach: int) -> tuple[int, ...]:
    """The torus's shape, doubled along each axis on which the covariance has not died away."""
    shape = []
    for axis, side in enumerate(covariance.shape):
        far = np.abs(covariance.take(range(side // 2 - reach, side // 2 + 1), axis)).max()
        grows = far > _NEGLIGIBLE_CORRELATION * covariance.flat[0] and side < LARGEST_SIDE[covariance.ndim]
        shape.append(2 * side if grows else side)
    return tuple(shape)
