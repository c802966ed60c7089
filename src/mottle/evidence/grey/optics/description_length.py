"""How well an instrument accounts for an image: the length of a message that gives the labels, then the residual."""

import numpy as np
from scipy import special

from mottle.core.filters import blurred
from mottle.evidence.grey.optics.deconvolution import Deconvolution
from mottle.evidence.grey.optics.noise import Correlogram
from mottle.kernels.records import OUTSIDE

# Pixels that come earlier in raster order.
_CONTEXT: dict[int, list[tuple[int, ...]]] = {
    2: [(0, -1), (-1, 0), (-1, -1), (-1, 1)],
    3: [(0, 0, -1), (0, -1, 0), (-1, 0, 0), (0, -1, 1), (-1, 1, 0), (-1, 0, 1)],
}
_WHITE_SHARE = 0.01
_FINEST = 0.03  # working units; finer detail is not sent, or an image without noise would have no end of phases
_REFUND = 0.4  # of the labels' length, since many labellings would do about as well as the one that is sent
_STRAY = 8  # nats, for a pixel that is left out


def description_length(fit: Deconvolution, rng: np.random.Generator, refund: float = _REFUND) -> float:
    """In nats a pixel."""
    pairs = list(zip(fit.scans, fit.labels, strict=True))
    residuals = [(fit.instrument.residual(scan, found, rng), scan.mask) for scan, found in pairs]
    labels = np.concatenate([_with_context(found, scan.mask, OUTSIDE) for scan, found in pairs], 1)
    length = (1 - refund) * _label_length(labels, len(fit.instrument.levels))
    for channel in range(fit.instrument.levels.shape[1]):
        rows = np.concatenate([_with_context(left[channel], mask, 0) for left, mask in residuals], 1)
        gram = (rows @ rows.T).astype(float) / rows.shape[1]
        gram += (_WHITE_SHARE * gram[0, 0] + _FINEST**2) * np.eye(len(gram))
        length -= np.log(np.linalg.inv(gram)[0, 0]) / 2
    return float(length - _STRAY * labels.shape[1] / sum(found.size for found in fit.labels))


def leaves_structure(fit: Deconvolution, rng: np.random.Generator) -> bool:
    """Whether there is more to the residual than a detector's noise, however faintly."""
    masks = [scan.mask for scan in fit.scans]
    residuals = [fit.instrument.residual(*pair, rng)[:1] for pair in zip(fit.scans, fit.labels, strict=True)]
    correlogram = Correlogram.of(residuals, masks)
    chance = 5 * np.sqrt(2 / max(correlogram.pairs_between(2, 5), 1))
    # A fine texture within a phase can cancel the correlation at short lags, though not at long ones.
    wide = max(correlogram.between(2, 5), 2 * correlogram.distant)
    if wide > max(chance, 0.25 * abs(correlogram.between(1, 1))) or correlogram.periodic:
        return True
    # Smoothed noise is symmetric whatever its correlation, and a minority phase is not.
    smooth = [blurred(left, (2.0,) * mask.ndim, mask) for left, mask in zip(residuals, masks, strict=True)]
    values = np.concatenate([left[0][mask] for left, mask in zip(smooth, masks, strict=True)])
    chance = 5 * np.sqrt(6 * np.sum(np.abs(Correlogram.of(smooth, masks).correlations) ** 3) / len(values))
    return bool(abs(np.mean(values**3)) > max(chance, 0.2) * np.mean(values**2) ** 1.5)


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
