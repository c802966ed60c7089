"""How far a field's fractions may be from the material's, from the two-point covariance of its labels."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mottle.measure.grid import Grid, ratio

# Summing pixels into blocks leaves the variance of their mean as it is, and brings out weak long-range order.
_BLOCKS = {2: 32**2, 3: 16**3}
_CORRELATED = 0.1
_MOST_PAIRS = 0.5


@dataclass(frozen=True, eq=False)
class Sampling:
    """For each phase, how many independent points the field is worth, and that figure's degrees of freedom."""

    points: np.ndarray
    freedom: np.ndarray


def sampling(grid: Grid) -> Sampling:
    counts = grid.counts(_bins(grid))
    sizes = counts.sum(0)
    shares = counts.reshape(grid.phases, -1).sum(1) / grid.pixels
    pairs = _autocorrelation(sizes) / grid.pixels**2
    variance, freedom = np.array(
        [_variance((count - share * sizes) / grid.pixels, pairs) for count, share in zip(counts, shares, strict=True)]
    ).T
    points = np.clip(ratio(shares * (1 - shares), variance), 1, grid.pixels)
    # A phase that was not seen is taken to be as coarse as the coarsest that was.
    coarsest = np.fmin.reduce(points, initial=grid.pixels)
    return Sampling(np.where(np.isnan(points), coarsest, points), freedom)


def _bins(grid: Grid) -> list[int]:
    """Blocks of about equal sides in pixels. A short axis leaves more of them to the others."""
    shape = grid.labels.shape
    bins, left = [1] * len(shape), float(_BLOCKS[max(2, sum(length > 1 for length in shape))])
    order = np.argsort(shape)
    for done, axis in enumerate(order):
        side = (np.prod([shape[other] for other in order[done:]], dtype=float) / left) ** (1 / (len(shape) - done))
        bins[axis] = int(np.clip(round(shape[axis] / side), 1, shape[axis]))
        left /= bins[axis]
    return bins


def _variance(excess: np.ndarray, pairs: np.ndarray) -> tuple[float, float]:
    """The variance of the sum of `excess`: its covariance summed over the lags at which it is correlated.

    `pairs` is the share of all pairs of pixels at each lag. Taking the mean from the same field lowers the sum by the
    share within the window, which also sets the degrees of freedom.
    """
    products = _autocorrelation(excess)
    origin = tuple(length - 1 for length in excess.shape)
    if products[origin] <= 0:
        return 0.0, np.inf
    touching = np.ones((3,) * excess.ndim, bool)
    islands, _ = ndimage.label(products > _CORRELATED * products[origin], touching)
    core = islands == islands[origin]
    # Twice as far takes in the tail, in whatever direction the structure runs.
    halved = [centre + np.trunc((np.arange(2 * centre + 1) - centre) / 2).astype(int) for centre in origin]
    window = core[np.ix_(*halved)]
    if pairs[window].sum() > _MOST_PAIRS:
        window = core
    share = min(pairs[window].sum(), _MOST_PAIRS)
    return max(products[window].sum(), products[core].sum() / 2) / (1 - share), 1 / share - 1


def _autocorrelation(values: np.ndarray) -> np.ndarray:
    """The sum of products at each lag, with lag 0 at the centre."""
    shape, axes = [2 * length for length in values.shape], range(values.ndim)
    products = np.fft.irfftn(np.abs(np.fft.rfftn(values, shape, axes)) ** 2, shape, axes)
    return np.fft.fftshift(products)[(slice(1, None),) * values.ndim]
