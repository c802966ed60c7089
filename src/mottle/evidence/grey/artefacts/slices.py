"""Slices of a volume that flicker, drift or step in brightness."""

from dataclasses import replace

import numpy as np
from scipy import ndimage

from mottle.core.clustering import most_probable
from mottle.core.filters import blurred
from mottle.evidence.grey.histogram import Mixture
from mottle.evidence.grey.scan import Scan

_FEWEST_SLICES, _FEWEST_PIXELS = 6, 200
_DRIFT_SLICES = 11
_VISIBLE, _ABRUPT = 0.2, 0.6  # over the interquartile range of the differences between two slices
_ALIKE = 0.4  # the least correlation of two slices that show one structure
_ROUNDS = 3
_PIXELS_A_SLICE = 4000
_SLAB = 2**19  # voxels that are smoothed at a time, in the cache
# The correlation of the two halves' estimates at which none and all of them is kept. Without flicker it is near 0.
_AGREEMENT = 0.6, 0.85


def slice_offsets(columns: Scan) -> np.ndarray:
    """Without labels: the offset of each slice, (C, slice, 1, 1), from its step against the one before.

    A step counts if the structure carries across it with at least half its contrast. If not, it is a layer's face.
    """
    values, mask = columns.values.reshape(*columns.values.shape[:2], -1), columns.mask.reshape(len(columns.mask), -1)
    steps, scatters = np.zeros((2, *values.shape[:2]))
    for n in range(1, len(mask) if len(mask) >= _FEWEST_SLICES else 0):
        if np.count_nonzero(shared := mask[n - 1] & mask[n]) >= _FEWEST_PIXELS:
            before, after = values[:, n - 1, shared], values[:, n, shared]
            low, step, high = np.quantile(after - before, [0.25, 0.5, 0.75], axis=1)
            (first, joint), (_, second) = np.cov(before[0], after[0])
            steps[:, n] = step * (joint > _ALIKE * np.sqrt(first * second) and first / 4 < second < 4 * first)
            scatters[:, n] = high - low
    # The steps' errors add up to a slow drift, so only the flicker about that and its abrupt jumps are kept.
    chain, scatter = steps.cumsum(1), np.median(scatters, axis=1, keepdims=True)
    drift = ndimage.median_filter(chain, (1, _DRIFT_SLICES), mode="mirror")
    flickers = np.median(np.abs(steps), axis=1, keepdims=True) > _VISIBLE * scatter
    jumps = np.diff(drift, axis=1, prepend=drift[:, :1])
    abrupt = (np.abs(steps) > _ABRUPT * scatter) & (np.abs(jumps) > np.abs(steps) / 4)
    offsets = (chain - drift) * flickers + np.cumsum(np.where(flickers, jumps, steps) * abrupt, axis=1)
    return (offsets - np.median(offsets, axis=1, keepdims=True)).astype(np.float32)[..., None, None]


def level_slices(scan: Scan, mixture: Mixture) -> Scan:
    """The scan with the gain and offset of each slice undone, as far as its two halves agree on them."""
    shape = scan.mask.shape
    if len(shape) != 3 or shape[0] < _FEWEST_SLICES or shape[1] * shape[2] < 2 * _FEWEST_PIXELS:
        return scan
    stride = max(1, int(np.sqrt(shape[1] * shape[2] / _PIXELS_A_SLICE)))
    mask = scan.mask[:, ::stride, ::stride].reshape(shape[0], -1)
    slabs = zip(
        *(np.array_split(part, -(-scan.mask.size // _SLAB), -3) for part in (scan.values, scan.mask)), strict=True
    )
    thinned = [blurred(values, (0, 0.5, 0.5), inside)[..., ::stride, ::stride].copy() for values, inside in slabs]
    smooth = np.concatenate(thinned, 1).reshape(-1, *mask.shape)
    means, spread = mixture.means.astype(np.float32), np.float32(mixture.shares @ mixture.sds**2)
    centre, middle = (mixture.shares @ means).astype(np.float32)[:, None, None], mask.shape[1] // 2
    gain, offset = np.zeros((2, len(smooth), shape[0], 1), np.float32)
    for _ in range(_ROUNDS):
        even = (smooth - centre - offset) / (1 + gain) + centre
        expected = np.moveaxis(means[most_probable(np.array([-np.square(even.T - m).sum(-1).T for m in means]))], -1, 0)
        weights = mask / (1 + np.square(even - expected).mean(0) / (4 * spread)) ** 2
        parts = expected - centre, smooth - expected, weights
        whole, *halves = (
            _lines(mixture.contrast, *(part[..., span] for part in parts))
            for span in (slice(None), slice(middle), slice(middle, None))
        )
        kept = [np.interp(_correlation(*pair), _AGREEMENT, (0, 1)) for pair in zip(*halves, strict=True)]
        gain, offset = (np.float32(max(kept)) * (part - np.median(part, 1, keepdims=True)) for part in whole)
        if not max(kept):
            return scan
    gain, offset, centre = (part[..., None] for part in (gain.clip(-0.5, 1), offset, centre))
    return replace(scan, values=(scan.values - centre - offset) / (1 + gain) + centre)


def _lines(
    contrast: float, level: np.ndarray, change: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The slope and intercept of `change` on `level` in each channel and slice."""
    weights = weights / (weights.sum(-1, keepdims=True) + 1)
    mean_level, mean_change = ((weights * part).sum(-1, keepdims=True) for part in (level, change))
    level = level - mean_level
    slope = (weights * level * change).sum(-1, keepdims=True)
    slope /= (weights * level**2).sum(-1, keepdims=True) + np.float32(0.01 * contrast**2)
    return slope, mean_change - slope * mean_level


def _correlation(first: np.ndarray, second: np.ndarray) -> float:
    """Of the changes from slice to slice, since structure that spans both halves also spans several slices."""
    first, second = np.diff(first, axis=1), np.diff(second, axis=1)
    value = np.sum(first * second) / (np.sqrt(np.sum(first**2) * np.sum(second**2)) + 1e-30)
    return float(value - 1 / first.shape[1])
