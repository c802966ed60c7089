"""Stripes that the instrument leaves: curtains from milling, scan lines, and the rings of a CT scan.

Each is an offset that the pixels of one line share. It is estimated from the residual about the nearest level, and is
removed only if alternate stretches of the lines agree on it.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from mottle.core.clustering import most_probable
from mottle.core.filters import blurred, looked_up
from mottle.core.lattice import dilated
from mottle.evidence.grey.histogram import Mixture
from mottle.evidence.grey.mean_field import level_scores
from mottle.evidence.grey.scan import Scan

KINDS = "columns", "rows", "rings"
_LENGTH = 64  # of the piece of a straight line that shares an offset
_STRETCH = 16  # longer than most features' edges, so that two stretches share no partial volume
_LEAST_SIDE = 48
_AGREEMENT = 0.45  # the least correlation of the two halves' offsets. Without stripes it is under 0.2
_NEGLIGIBLE = 0.04  # of the contrast
_ROUNDS = 3


def find_stripes(scans: Sequence[Scan], mixture: Mixture) -> tuple[str, ...]:
    """The kinds that even scans show."""
    scans, found = [scan for scan in scans[:3] if min(scan.mask.shape[-2:]) >= _LEAST_SIDE], []
    sums = [_through_slices(left[0], weights) for left, weights in (_residual(scan, mixture) for scan in scans)]
    for kind in KINDS if scans else ():
        halves = []
        for scan, pair in zip(scans, sums, strict=True):
            lines, along = _lines(scan, kind)
            means = _means(pair, 2 * lines + (along // _STRETCH & 1), 2 * lines.max() + 2).reshape(-1, 2).T
            halves.append(means - ndimage.gaussian_filter1d(means, 4))  # what is wider is no stripe
        first, second = np.concatenate(halves, 1)
        shared, total = np.mean(first * second), np.mean(first**2 + second**2) / 2
        found += [kind] * bool(shared > max(_AGREEMENT * total, (_NEGLIGIBLE * mixture.contrast) ** 2))
    return tuple(found)


def without_stripes(scan: Scan, mixture: Mixture, kinds: Sequence[str]) -> Scan:
    for kind in kinds:
        lines = _lines(scan, kind)[0]
        for _ in range(_ROUNDS):
            left, weights = _residual(scan, mixture)
            offsets = np.array(
                [_means(_through_slices(channel, weights), lines)[lines] for channel in left], np.float32
            )
            if kind != "rings":  # the pieces of a line join smoothly
                offsets = ndimage.uniform_filter1d(offsets, _LENGTH // 2, -2 if kind == "columns" else -1)
            scan = replace(
                scan, values=scan.values - offsets.reshape(len(offsets), *[1] * (scan.mask.ndim - 2), *lines.shape)
            )
    return scan


def _residual(scan: Scan, mixture: Mixture) -> tuple[np.ndarray, np.ndarray]:
    """About the level nearest to the smoothed value, with a weight that is low on borders and 0 on stray matter."""
    smooth, limit = blurred(scan.values, (1.5,) * scan.mask.ndim, scan.mask), np.float32(mixture.contrast)
    expected = looked_up(mixture.means.T.astype(np.float32), most_probable(level_scores(smooth, mixture.means)))
    blend = np.square(blurred(expected, (1.0,) * scan.mask.ndim) - expected).sum(0) / limit**2
    usable = scan.mask & (np.abs(smooth - expected).max(0) < limit)
    return (scan.values - expected).clip(-limit, limit), ~dilated(~usable, (2,) * usable.ndim) / (1 + 400 * blend)


def _lines(scan: Scan, kind: str) -> tuple[np.ndarray, np.ndarray]:
    """For each place in a slice, the number of its line and how far along that it lies."""
    rows, columns = np.ogrid[: scan.mask.shape[-2], : scan.mask.shape[-1]]
    if kind == "rings":
        y, x = (
            (at + start - (size - 1) / 2).astype(np.float32)
            for at, start, size in zip((rows, columns), scan.corner[-2:], scan.extent[-2:], strict=True)
        )
        radius = np.sqrt(y * y + x * x)
        return (radius - radius.min()).round().astype(int), (radius * (np.arctan2(y, x) + np.pi)).astype(int)
    along, across = (rows, columns) if kind == "columns" else (columns, rows)
    pieces = max(round((along.max() + 1) / _LENGTH), 1)
    return np.asarray(along * pieces // (along.max() + 1) * (across.max() + 1) + across), np.asarray(along)


def _through_slices(values: np.ndarray, weights: np.ndarray) -> list[np.ndarray]:
    """The weighted sum of the values, and that of the weights, at each place in a slice."""
    return [part.reshape(-1, *part.shape[-2:]).sum(0, float).ravel() for part in (values * weights, weights)]


def _means(sums: list[np.ndarray], lines: np.ndarray, count: int = 0) -> np.ndarray:
    """Of each line, shrunk where it has few pixels."""
    totals, masses = (np.bincount(lines.ravel(), part, count) for part in sums)
    return totals / (masses + 4)
