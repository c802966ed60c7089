"""Pixels that are no measurement of the specimen: padding, and isolated wild values."""

from itertools import product

import numpy as np
from scipy import ndimage

from mottle.core.lattice import edge_pixels, pair_slices
from mottle.segmentation.sketch import window_about

_LEAST_BORDER_SHARE = 0.08
_LEAST_GRAINS, _ABSURD = 20, 10
_SAMPLE = 500_000


def find_padding(channels: np.ndarray, mask: np.ndarray) -> np.ndarray | None:
    """A region of one exact value at the border of an otherwise noisy image, if there is one."""
    border = np.ones(mask.shape, bool)
    border[tuple(slice(1, -1) if n > 2 else slice(None) for n in mask.shape)] = False
    if not (border & mask).any():
        return None
    rim = channels[:, border & mask]
    values, counts = np.unique(rim[0], return_counts=True)
    if counts.max() < max(8, _LEAST_BORDER_SHARE * border.sum()):
        return None
    value = np.median(rim[:, rim[0] == values[counts.argmax()]], axis=1)
    same = mask & (value == channels.T).all(-1).T
    # Noise gives a common value here and there, but no solid region of it.
    solid = same & ~edge_pixels(same) | same & border & ~edge_pixels(same | ~border)
    regions, _ = ndimage.label(solid)
    padding = np.isin(regions, np.unique(regions[border & solid]))
    if (padding & border).sum() < _LEAST_BORDER_SHARE * border.sum() or padding.sum() < 0.9 * solid.sum():
        return None
    padding = ndimage.binary_dilation(padding, iterations=2, mask=same)
    rest = mask & ~padding
    # A saturated phase that percolates has far more surface than the outline of a specimen has.
    simple = np.count_nonzero(edge_pixels(padding) & rest) < 1.5 * border.sum()
    return padding if simple and equal_neighbours(channels, rest) < 0.8 else None


def equal_neighbours(channels: np.ndarray, mask: np.ndarray) -> float:
    """The share of adjacent pairs in the mask that have exactly one value."""
    first, second = pair_slices(np.eye(mask.ndim, dtype=int)[np.argmax(mask.shape)].tolist())
    pairs = mask[first] & mask[second]
    equal = (channels[:, *first] == channels[:, *second]).all(0)
    return np.count_nonzero(equal & pairs) / pairs.sum() if pairs.any() else 1.0


def despeckled(values: np.ndarray) -> np.ndarray:
    """The median of three along each axis in turn, which is far quicker than a full median filter."""
    for axis in np.flatnonzero(np.array(values.shape) > 2):
        padded = np.moveaxis(np.pad(values, [(int(n == axis),) * 2 for n in range(values.ndim)], "reflect"), axis, 0)
        low, high = np.minimum(padded[:-2], padded[2:]), np.maximum(padded[:-2], padded[2:])
        values = np.moveaxis(np.clip(padded[1:-1], low, high, out=low), 0, axis)
    return values


def _least_step(values: np.ndarray, pixels: tuple[np.ndarray, ...]) -> np.ndarray:
    """How far each of these pixels is from the neighbour that is most like it."""
    least = np.full(len(pixels[0]), np.inf)
    for axis, step in product(range(values.ndim), (-1, 1)):
        moved = pixels[axis] + step
        inside = (moved >= 0) & (moved < values.shape[axis])
        beside = values[(*pixels[:axis], moved * inside, *pixels[axis + 1 :])]
        least = np.where(inside, np.minimum(least, np.abs(values[pixels] - beside)), least)
    return least


def lacks_noise(values: np.ndarray, mask: np.ndarray) -> bool:
    """Whether the pixels in the mask rise and fall as smoothly as the edges of a drawing."""
    window = window_about(np.floor_divide(mask.shape, 2).tolist(), mask.shape, _SAMPLE)
    bumps = (np.abs(despeckled(values[window]) - values[window]) > 1e-4)[mask[window]]
    return bool(bumps.size and bumps.mean() < 0.15)


def mend_outliers(values: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Give isolated pixels that no phase could explain their neighbours' value, in place, and say which they were."""
    stride = values.size // _SAMPLE | 1
    calm = despeckled(values)
    inside = mask.reshape(-1)[::stride] if np.count_nonzero(mask) > mask.size // 20 else None
    recorded, usual = (own[mask] if inside is None else own.flat[::stride][inside] for own in (values, calm))
    low, high = np.quantile(usual, [5e-4, 1 - 5e-4])
    noise = np.quantile(np.abs(recorded - usual), 0.88) / 1.4
    margin = max(2.5 * noise, 0.15 * (high - low))
    wild = mask & ((values < np.float32(low - margin)) | (values > np.float32(high + margin)))
    at, jump = np.nonzero(wild), max(6 * noise, margin)
    departure = values[at] - calm[at]
    lone = (np.abs(departure) > jump) & (_least_step(values, at) > jump / 2)
    for side in departure > 0, departure < 0:
        # Lone pixels that share one level, with the usual noise about it, are a phase of very fine grain.
        if np.count_nonzero(side & lone) >= _LEAST_GRAINS and 0.3 * noise < values[at][side & lone].std() < 2 * noise:
            lone &= ~side
    wild[at] = lone | (np.abs(departure) > _ABSURD * max(high - low, jump))
    values[wild] = calm[wild]
    return wild
