"""The readings that several starts lead to, and the chance that each is the one meant.

Summed over pixels, any likelihood is absurdly sure. So readings are weighed by a few traits of the whole map, in a
conditional logit that was fitted to generated images: a good one explains much of the image, and has its borders on
edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special
from skimage import measure

from mottle.core.lattice import edge_pixels
from mottle.evidence.grey import constants, mean_field
from mottle.evidence.grey.histogram import gaps
from mottle.evidence.grey.mean_field import Appearance, Relief
from mottle.evidence.grey.optics.deconvolution import class_shares
from mottle.evidence.grey.search.starts import Start, overlap
from mottle.evidence.posterior import Labels
from mottle.kernels.records import OUTSIDE

_SAMPLE = 60_000
_CLEAR_EDGE = 3.5  # median slopes
_UNLIKELY = -20.0
_SAME = 0.9  # the least overlap of every class, for two readings to be one


@dataclass(frozen=True, eq=False)
class Candidate:
    """A start, and the reading that it led to on the patches."""

    start: Start
    look: Appearance
    labels: Labels
    traits: np.ndarray | None  # None if it has no borders

    @classmethod
    def of(cls, start: Start, plain: Sequence[Relief], noise: float, fixed: bool) -> "Candidate":
        """`plain` are reliefs that no reading has winsorised, on which all are judged alike."""
        reliefs = [Relief(relief.scan, relief.smoothing, start.levels, noise) for relief in plain]
        look, labels = mean_field.learn(reliefs, start.levels, start.owners, noise, fixed)
        return cls(start, look, labels, _traits(plain, labels, look))

    @property
    def score(self) -> float:
        return _UNLIKELY if self.traits is None else float(self.traits @ constants.READING)


def same_labels(first: Labels, second: Labels) -> bool:
    """Whether two labellings of the same patches are one reading."""
    (one,), (other,) = (_thinned([found[None] for found in labels]) for labels in (first, second))
    inside = (one != OUTSIDE) & (other != OUTSIDE)
    return bool(inside.any()) and overlap(one[inside], other[inside]) > _SAME


def _thinned(arrays: Sequence[np.ndarray]) -> np.ndarray:
    stride = sum(array[0].size for array in arrays) // _SAMPLE | 1
    return np.concatenate([array.reshape(len(array), -1)[:, ::stride] for array in arrays], axis=1)


def _traits(reliefs: Sequence[Relief], labels: Labels, look: Appearance) -> np.ndarray | None:
    classes, reach = len(look.plateaus), 2 * max(round(look.edge_width) - 1, 0) + 3
    borders = [edge_pixels(found) & ~edge_pixels(relief.mask) for found, relief in zip(labels, reliefs, strict=True)]
    maps = labels, borders, [ndimage.maximum_filter(b, reach) for b in borders], [relief.slope for relief in reliefs]
    members, border, near, slopes = (_thinned([array[None] for array in arrays])[0] for arrays in maps)
    inside, shares = members != OUTSIDE, class_shares(labels, classes)
    members, border, near, slopes = members[inside], border[inside], near[inside], slopes[inside].astype(float)
    if not border.any() or border.all():
        return None
    total, within = _deviations(
        _thinned([relief.smooth for relief in reliefs])[:, inside].astype(float), members, classes - 1
    )
    scale, present = np.quantile(np.abs(total), 0.6, axis=1, keepdims=True) + 1e-3, np.flatnonzero(shares)
    robust = 1 - np.log1p(np.square(within / scale)).mean(1) / np.log1p(np.square(total / scale)).mean(1)
    slopes /= np.median(slopes) + 1e-3 * slopes.mean() + 1e-30
    steepness, edges, flat = np.log1p(slopes**2), 1 - 1 / (1 + (slopes / _CLEAR_EDGE) ** 6), slopes <= 1
    on_edges = np.bincount(members[border], steepness[border], classes) / (
        np.bincount(members[border], None, classes) + 1
    )
    return np.array(
        [
            np.log(np.maximum(robust, 0) + 0.02).mean(),  # what is explained, by a loss that extremes cannot dominate
            -np.log(
                np.minimum(np.mean(within**2, 1), 1) + 0.02
            ).mean(),  # the same by squares, which tells against extremes beside it
            -np.log(np.abs(within[:, flat]).mean(1) + 0.02).sum()
            - special.entr(np.bincount(members[flat]) / flat.sum()).sum(),
            np.log(min(gaps(look.plateaus @ look.whitening.T).min(), 20) + 0.1),
            np.log(max(on_edges[present].min() - steepness[~border].mean(), 0) + 0.1),  # of the class that has least
            np.log(edges[~near].sum() / (edges.sum() + 1) + 0.03),  # the clear edges that no border follows
            np.log(np.quantile(slopes[border], 0.15) + 0.1),  # the weakest stretches of border
            np.max(np.bincount(members[border], None, classes) / (np.bincount(members, None, classes) + 1))
            ** 2,  # a rim
            np.log(shares[present].min()),
            special.entr(shares).sum(),
            np.log(border.mean()),
            np.log(
                (np.bincount(members, flat, classes) / (np.bincount(members, None, classes) + 1))[present].min() + 0.03
            ),
            np.log(_disagreement(reliefs, labels, look) + 0.05),
        ]
    )


def _disagreement(reliefs: Sequence[Relief], labels: Labels, look: Appearance) -> float:
    """How far the flat insides of a class's regions lie from its plateau, over the contrast.

    A rim that is taken for a phase leaves what it encloses and what surrounds it in one class.
    """
    squares, weights = np.zeros((2, len(look.plateaus)))
    for relief, found in zip(reliefs, labels, strict=True):
        inner = relief.mask & ~edge_pixels(found)
        regions, members = measure.label(found, OUTSIDE, connectivity=1)[inner], found[inner]
        sizes = np.bincount(regions)[regions]
        offsets = relief.smooth[:, inner] - look.plateaus[members].T
        departures = sum(np.square(np.bincount(regions, offset)[regions] / sizes) for offset in offsets)
        # Weights in proportion to the root of a region's size keep one matrix from outvoting many pores.
        squares += np.bincount(members, departures / np.sqrt(sizes), len(squares))
        weights += np.bincount(members, 1 / np.sqrt(sizes), len(squares))
    return min(float(np.sqrt(np.max(squares / (weights + 1))) / (gaps(look.plateaus).min() + 1e-9)), 2)


def _deviations(values: np.ndarray, members: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """From the median of all and of each pixel's class, standardised, along the `count` best explained axes."""
    classes, members = np.unique(members, return_inverse=True)
    medians = np.array([np.median(values[:, members == k], axis=1) for k in range(len(classes))])
    total, within = values - np.median(values, axis=1, keepdims=True), values - medians[members].T
    spread = np.atleast_2d(np.cov(total))
    whitening = np.linalg.inv(np.linalg.cholesky(spread + (1e-3 * spread.trace() + 1e-30) * np.eye(len(spread))))
    axes = np.linalg.eigh(whitening @ within @ within.T @ whitening.T)[1][:, :count].T @ whitening
    return axes @ total, axes @ within
