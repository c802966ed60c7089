"""The gain and offset that bring an image to the levels of others.

An image whose peaks lie at the known levels keeps its exposure, even if it lacks some phases or has a new one: sliding
its levels on to other phases would fit as well, but would make that agreement a coincidence.
"""

from typing import NamedTuple

import numpy as np
from scipy import ndimage, special

from mottle.core.clustering import k_means
from mottle.evidence.grey.artefacts.points import Points
from mottle.evidence.grey.histogram import Histogram, Mixture

_BINS = 128
_PREFERENCE = 0.1  # for leaving the exposure, in units of overlap
_LEAST_OVERLAP = 0.6
_NEAR, _WIDER = 0.08, 0.4  # how far a peak may move, over the contrast, and the log of how much it may widen
_LEAST_PEAK = 0.15  # the share of a peak whose place is evidence


class Exposure(NamedTuple):
    """Recorded = gain × even + offset, each (C,)."""

    gain: np.ndarray
    offset: np.ndarray


def match_exposure(points: Points, reference: Mixture, rng: np.random.Generator) -> Exposure | None:
    """None if the image is exposed as the reference is, or is too unlike it to tell."""
    free, fixed, coincidence = overlaps(points.values[0], points.weights, reference)
    best, height = None, max((free + fixed) / 2 + _PREFERENCE + coincidence, _LEAST_OVERLAP)
    if height >= 1:
        return None
    histogram, classes = Histogram.of_points([points]), len(reference.means)
    view = histogram.centres.clip(histogram.quantile(0.002), histogram.quantile(0.998))
    mean, known = histogram.masses @ view, reference.shares @ reference.means
    spread = reference.shares @ (np.square(reference.means - known).sum(1) + len(mean) * reference.sds**2)
    gain = np.sqrt(histogram.masses @ np.square(view - mean).sum(1) / spread)
    candidates = [(gain, mean - gain * known)]  # right if the phases' shares are the same
    stored = reference.means[np.argsort(reference.means[:, 0])]
    centred = stored - stored.mean(0)
    for power in (1, 0.4) if 1 < classes <= len(view) else ():  # right if every phase is present
        found = Mixture.about(histogram, k_means(view, histogram.masses**power, classes, rng)).means
        found = found[np.argsort(found[:, 0])]
        gain = np.sum(found * centred) / max(np.sum(centred**2), 1e-30)
        candidates.append((gain, found.mean(0) - gain * stored.mean(0)))
    for gain, offset in candidates:
        if gain > 0:
            free, fixed, _ = overlaps((points.values[0] - offset[0]) / gain, points.weights, reference)
            if (free + fixed) / 2 > height:
                best, height = Exposure(np.full(len(offset), gain), offset), (free + fixed) / 2
    return best


def overlaps(values: np.ndarray, weights: np.ndarray, reference: Mixture) -> tuple[float, float, float]:
    """How much of a histogram the reference covers in its first channel, with its shares refitted and as they are.

    The third is near 1 only if some large peak lies just where the reference has one.
    """
    means, sds = reference.means[:, :1], np.maximum(reference.sds, 0.02 * reference.contrast)[:, None]
    edges = np.linspace((means - 4 * sds).min(), (means + 4 * sds).max(), _BINS + 1)
    found = np.histogram(values, edges, weights=weights / weights.sum())[0]
    shapes = np.diff(special.ndtr((edges - means) / sds))
    found, shapes = (ndimage.gaussian_filter1d(part, 1.5) for part in (found, shapes))
    shares = reference.shares
    for _ in range(20):
        parts = shares[:, None] * shapes / (shares @ shapes + 1e-30) * found
        shares = parts.sum(1)
    centres, masses = (edges[1:] + edges[:-1]) / 2, np.array([parts, shapes]) + 1e-30
    masses /= masses.sum(-1, keepdims=True)
    places = masses @ centres
    widths = np.sum(masses * np.abs(centres - places[..., None]), -1)
    alike = np.exp(
        -np.square(np.ptp(places, axis=0) / (_NEAR * reference.contrast))
        - np.square(np.ptp(np.log(widths), axis=0) / _WIDER)
    )
    # Where classes overlap, the shares can be refitted to any peak, so its place says nothing.
    alone = (shapes * (shapes / (shapes.sum(0) + 1e-30))).sum(1)
    coincidence = np.max(alike * alone**8 * (np.minimum(shares, reference.shares) > _LEAST_PEAK))
    free, fixed = (float(np.minimum(found, mix @ shapes).sum()) for mix in (shares, reference.shares))
    return free, fixed, float(coincidence)
