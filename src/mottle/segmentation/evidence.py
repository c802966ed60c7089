"""How well a fit accounts for an image: the length of a message that gives the labels, then the image."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import special

from mottle.kernels.records import OUTSIDE
from mottle.segmentation.fitting import Fit
from mottle.segmentation.posterior import residual
from mottle.segmentation.scan import Scan

# Pixels that come earlier in raster order.
_CONTEXT: dict[int, list[tuple[int, ...]]] = {
    2: [(0, -1), (-1, 0), (-1, -1), (-1, 1)],
    3: [(0, 0, -1), (0, -1, 0), (-1, 0, 0), (0, -1, 1), (-1, 1, 0), (-1, 0, 1)],
}
_WHITE_SHARE = 0.01
FINEST = (
    0.03  # working units; detail finer than this is not sent, or an image without noise would have no end of phases
)


@dataclass(frozen=True)
class Evidence:
    """Nats a pixel."""

    labels: float
    image: float

    @property
    def length(self) -> float:
        # Many labellings would do about as well as the one that is sent, which refunds part of its cost.
        return 0.6 * self.labels + self.image


def weigh(scans: Sequence[Scan], fit: Fit, rng: np.random.Generator) -> Evidence:
    residuals = [residual(scan, fit.model, own, rng) for scan, own in zip(scans, fit.labels, strict=True)]
    labels = np.concatenate([_with_context(own, s.mask, OUTSIDE) for own, s in zip(fit.labels, scans, strict=True)], 1)
    image = 0.0
    for channel in range(len(residuals[0])):
        rows = np.concatenate(
            [_with_context(own[channel], s.mask, 0) for own, s in zip(residuals, scans, strict=True)], 1
        )
        gram = (rows @ rows.T).astype(float) / rows.shape[1]
        gram += (_WHITE_SHARE * gram[0, 0] + FINEST**2) * np.eye(len(gram))
        image += -np.log(np.linalg.inv(gram)[0, 0]) / 2
    return Evidence(_label_length(labels, len(fit.model.levels)), float(image))


def _with_context(array: np.ndarray, mask: np.ndarray, fill: int) -> np.ndarray:
    """Each pixel in the mask, then its earlier neighbours: (1 + neighbour, pixel)."""
    padded = np.pad(array, 1, constant_values=fill)
    windows = (
        tuple(slice(1 + step, 1 + step + n) for step, n in zip(offset, array.shape, strict=True))
        for offset in [(0,) * array.ndim, *_CONTEXT[array.ndim]]
    )
    return np.array([padded[window].ravel() if mask.all() else padded[window][mask] for window in windows])


def _label_length(rows: np.ndarray, classes: int) -> float:
    """An adaptive code for each label given its context, which also pays for learning its own tables."""
    codes = np.zeros(rows.shape[1], np.int64)
    for row in rows[::-1]:
        codes = codes * (classes + 1) + np.minimum(row, classes)
    cells, counts = np.unique(codes, return_counts=True)
    totals = np.bincount(np.unique(cells // (classes + 1), return_inverse=True)[1], counts)
    each = 1 / classes
    length = special.gammaln(totals + 1).sum() - (special.gammaln(counts + each) - special.gammaln(each)).sum()
    return float(length) / rows.shape[1]
