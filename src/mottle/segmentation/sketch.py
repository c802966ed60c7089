"""A first look at the scans: a smoothed copy, and a sample of its pixels that favours flat places."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mottle.core.filters import blurred
from mottle.core.lattice import at_pixels
from mottle.segmentation.scan import Scan
from mottle.segmentation.starts import FEW_PHASES

_POINTS = 24_000
_LEAST_POINTS = 1000
_WIDTHS = 0.35, 0.5, 0.7, 1.0, 1.5, 2.5, 4.0, 6.0
_USUAL_WIDEST, _PLAIN_PEAKS = 2.5, 0.15
_CHANCE_PEAKS = 3  # nats, over the number of independent pixels
_ENOUGH = 0.65
_PIECES, _PIECE_SIZE = 4, 2**15


@dataclass(frozen=True)
class Points:
    """Pixels of one smoothed scan."""

    pixels: tuple[np.ndarray, ...]
    values: np.ndarray  # (C, n)
    weights: np.ndarray  # (n,): near 0 on an edge, whose grey is a blend and no phase's own
    regions: np.ndarray  # (n,): which cell of a coarse grid it lies in


def smoothing_variances(
    scans: Sequence[Scan], spacing: Sequence[float] | None, rng: np.random.Generator, phases: int
) -> np.ndarray:
    """The narrowest blur that brings out the histogram's peaks. A wider one would erase thin phases."""
    ndim = scans[0].mask.ndim
    steps = np.ones(ndim) if spacing is None else np.divide(spacing, min(spacing))
    pieces = list(scans[:: -(-len(scans) // _PIECES)])
    if sum(scan.mask.size for scan in pieces) > _PIECES * _PIECE_SIZE:
        chosen = [pieces[n % len(pieces)] for n in range(_PIECES)]
        centres = [[at[0] for at in sample_pixels(scan.mask, 1, rng)] for scan in chosen]
        pieces = [s.crop(window_about(at, s.mask.shape, _PIECE_SIZE)) for s, at in zip(chosen, centres, strict=True)]
    widths = [width for width in _WIDTHS if width >= 1 or not pieces[0].counts_few]
    trials = np.square(np.divide.outer(widths, steps))
    scores: list[float] = []
    for width, trial in zip(widths, trials, strict=True):
        # Few independent pixels are left under a wide blur, and chance then makes peaks; it is a last resort.
        if width > _USUAL_WIDEST and (max(scores) > _PLAIN_PEAKS or np.argmax(scores) < len(scores) - 1):
            break
        chance = (
            _CHANCE_PEAKS * np.sqrt(4 * np.pi * trial).clip(1).prod() / pieces[0].mask.size * (width > _USUAL_WIDEST)
        )
        scores.append(float(np.mean([_peakedness(own, trial, phases, rng) for own in pieces]) - chance))
    return trials[np.argmax(np.array(scores) >= _ENOUGH * max(scores))]


def window_about(pixel: Sequence[int], shape: tuple[int, ...], size: int) -> tuple[slice, ...]:
    """A box of about `size` pixels within an array, as nearly a cube as the array allows."""
    sides, left = [0] * len(shape), float(size)
    for rank, axis in enumerate(np.argsort(shape)):
        sides[axis] = min(shape[axis], round(left ** (1 / (len(shape) - rank))))
        left /= sides[axis]
    corner = np.clip(np.subtract(pixel, np.floor_divide(sides, 2)), 0, np.subtract(shape, sides))
    return tuple(slice(int(start), int(start) + side) for start, side in zip(corner, sides, strict=True))


def _peakedness(scan: Scan, variances: np.ndarray, phases: int, rng: np.random.Generator) -> float:
    """How far the entropy of the smoothed histogram falls below that of a Gaussian.

    Many phases make a flat outline, which is far from Gaussian before any peak shows. Then only detail counts.
    """
    points = sample_points(blurred(scan.values[:1], variances, scan.mask), scan.mask, 4000, rng)
    values = points.values[0] - np.average(points.values[0], weights=points.weights)
    sd = np.sqrt(np.average(values**2, weights=points.weights)) + 1e-12

    def entropy(step: float) -> float:
        bins = (np.clip(values / sd + 8, 0, 16) / step).astype(int)
        return float(special.entr(np.bincount(bins, points.weights / points.weights.sum())).sum() + np.log(step))

    if phases > FEW_PHASES:
        return entropy(3.5 / phases) - entropy(0.5 / phases)
    return float(np.log(2 * np.pi * np.e) / 2) - entropy(0.2)


def smoothed(scan: Scan, variances: np.ndarray) -> np.ndarray:
    return blurred(scan.values, variances, scan.mask)


def sample_pixels(mask: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The indices of up to `count` pixels in the mask."""
    if mask.all() and mask.size > count:
        return np.unravel_index(np.sort(rng.integers(mask.size, size=count)), mask.shape)
    inside = np.flatnonzero(mask)
    return np.unravel_index(inside if inside.size <= count else np.sort(rng.choice(inside, count)), mask.shape)


def points_for(images: int) -> int:
    return max(_POINTS // images, _LEAST_POINTS)


def sample_points(smooth: np.ndarray, mask: np.ndarray, count: int, rng: np.random.Generator) -> Points:
    pixels = sample_pixels(mask, count, rng)
    values, slope = at_pixels(smooth, pixels), np.zeros(len(pixels[0]))
    for axis, size in enumerate(mask.shape):
        ends = []
        for step in -1, 1:
            beside = (*pixels[:axis], np.clip(pixels[axis] + step, 0, size - 1), *pixels[axis + 1 :])
            ends.append(np.where(mask[beside], at_pixels(smooth, beside), values))
        slope += np.square(ends[1] - ends[0]).sum(0)
    weights = 1 / (1 + (slope / (2 * np.median(slope) + 1e-12)) ** 2) + 0.02
    regions = np.ravel_multi_index([4 * (at - at.min()) // (np.ptp(at) + 1) for at in pixels], (4,) * mask.ndim)
    return Points(pixels, values.astype(float), weights, regions)
