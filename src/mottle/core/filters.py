"""A separable Gaussian point spread, given by its variance in squared pixels along each axis."""

from collections.abc import Sequence
from functools import lru_cache, reduce

import numpy as np
from scipy import ndimage

from mottle.kernels.convolution import convolve
from mottle.kernels.tables import look_up

MAX_WIDTH = 6.0

Variances = Sequence[float] | np.ndarray


@lru_cache(256)
def point_spread(variance: float) -> np.ndarray:
    """A sampled Gaussian with exactly this variance, so that a width under a pixel still means something."""
    reach = max(1, int(np.ceil(3.3 * variance**0.5)))
    squares = np.arange(-reach, reach + 1) ** 2
    widths = np.linspace(0.1, 0.6 + 1.1 * variance**0.5, 200)
    trials = np.exp(-squares / (2 * widths[:, None] ** 2))
    taps = np.exp(-squares / (2 * np.interp(variance, trials @ squares / trials.sum(1), widths) ** 2))
    return taps / taps.sum()


def blurred(
    array: np.ndarray, variances: Variances, mask: np.ndarray | None = None, *, mirrored: bool = True
) -> np.ndarray:
    """Blur the last axes, up to three, of an array. With a mask, only the pixels inside it are averaged.

    Beyond the edges lies the array's mirror image, or else zero.
    """
    if not np.any(variances):
        return array
    if mask is not None and not mask.all():
        return blurred(array * mask, variances) / np.maximum(blurred(mask, variances), 1e-6)
    array = np.ascontiguousarray(array, np.result_type(array, np.float32))
    result, sides = np.empty_like(array), (1, 1, *array.shape[-len(variances) :])[-3:]
    axes = zip(sides, (0, 0, *variances)[-3:], strict=True)
    taps, sources = zip(*(_axis(side, float(v), mirrored, array.dtype) for side, v in axes), strict=True)
    if array.size:
        convolve(array.ravel(), taps, sources, result.ravel())
    return result


@lru_cache(256)
def _axis(side: int, variance: float, mirrored: bool, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray]:
    """The taps, and the index that each place within their reach is read from."""
    taps = point_spread(variance).astype(dtype) if variance > 0 and side > 1 else np.ones(1, dtype)
    reach = len(taps) // 2
    return taps, np.pad(np.arange(side), reach, "symmetric") if mirrored else np.pad(np.arange(1, side + 1), reach) - 1


class LocalMean:
    """A Gaussian mean over the sites of an image that count, each by its `weight`."""

    def __init__(self, weight: np.ndarray, variances: float | Variances) -> None:
        self._weight, self._variances = weight, np.broadcast_to(variances, weight.ndim)
        self._scale = 1 / np.maximum(blurred(weight, self._variances, mirrored=False), np.float32(1e-20))

    def __call__(self, values: np.ndarray) -> np.ndarray:
        means = blurred(values * self._weight, self._variances, mirrored=False)
        means *= self._scale
        return means


def looked_up(tables: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """`tables[:, labels]` for uint8 labels, which NumPy would first widen."""
    found = np.empty((len(tables), *labels.shape), tables.dtype)
    for table, row in zip(tables, found, strict=True):
        look_up(np.ascontiguousarray(table), np.ascontiguousarray(labels).ravel(), row.ravel())
    return found


def filled(values: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """Each site outside takes the value of its mirror image in the nearest site inside, or of that site."""
    if inside.all():
        return values
    nearest = ndimage.distance_transform_edt(~inside, return_distances=False, return_indices=True)[:, ~inside]
    mirror = np.clip(2 * nearest - np.nonzero(~inside), 0, np.array(inside.shape)[:, None] - 1)
    values = values.copy()
    values[:, ~inside] = values[:, *np.where(inside[*mirror], mirror, nearest)]
    return values


def transfer(variances: Variances, shape: Sequence[int]) -> np.ndarray:
    """The blur's gain at the frequencies of `rfftn`."""
    gains = []
    for axis, (variance, size) in enumerate(zip(variances, shape, strict=True)):
        taps = point_spread(float(variance))
        cycles = np.fft.rfftfreq(size) if axis == len(shape) - 1 else np.fft.fftfreq(size)
        gains.append(np.cos(2 * np.pi * np.outer(cycles, np.arange(len(taps)) - len(taps) // 2)) @ taps)
    return reduce(np.multiply.outer, [gain.astype(np.float32) for gain in gains])


def widening(array: np.ndarray, axis: int) -> np.ndarray:
    """How a blurred array changes with the blur's variance along one axis, by the heat equation."""
    return ndimage.correlate1d(array, [0.5, -1, 0.5], axis)
