"""Intervals for an image's phase fractions.

The posterior's own spread fades as the image grows, but the error of the prior does not: no Potts field
has the shapes of a real material. That error can only move pixels that are in doubt, so it is allowed for
in proportion to them. The constants are a fit to the errors on generated images of many kinds.
"""

import numpy as np

from mottle.core.filters import blurred
from mottle.core.records import Estimate
from mottle.segmentation.scan import Scan
from mottle.segmentation.stored import Fitted
from mottle.segmentation.summarising import membership

_QUANTILE = 2.45  # of Student's t with 6 degrees of freedom, which the errors follow
_SHARE_OF_DOUBT = 0.09
_SHARE_OF_IMBALANCE = 8.0
_SHARE_OF_BORDERLINE = 0.4
_SAMPLE = 50_000


def fraction_estimate(fitted: Fitted, draws: np.ndarray, probabilities: np.ndarray, scan: Scan) -> Estimate:
    """`draws` holds the fractions, (chain, draw, K)."""
    value, pixels = draws.mean((0, 1)), np.count_nonzero(scan.mask)
    doubt = (
        np.array(
            [sum(np.sum(part - part * part, dtype=float) for part in np.array_split(own, 16)) for own in probabilities]
        )
        / pixels
    )
    # The prior wears away, or thickens, the phase that has more of itself in doubt than its neighbours have.
    own_share = doubt / np.maximum(value, 1e-30)
    imbalance = doubt * (own_share - own_share @ doubt / max(doubt.sum(), 1e-30))
    parts = [draws.std((0, 1)), _SHARE_OF_DOUBT * doubt, _SHARE_OF_IMBALANCE * imbalance]
    if fitted.model.prior.weights.any():  # even the surest map may have a pixel wrong
        parts.append(np.full(len(value), 1 / pixels))
    if fitted.model.tempering:
        parts.append(_SHARE_OF_BORDERLINE * membership(fitted) @ _borderline(fitted, scan))
    half = _QUANTILE * np.linalg.norm(parts, axis=0)
    return Estimate(value, np.maximum(value - half, 0), np.minimum(value + half, 1))


def _borderline(fitted: Fitted, scan: Scan) -> np.ndarray:
    """For each class, the share of the image that a plausible shift of the threshold would move to or from it."""
    model = fitted.model
    values = blurred(scan.values, model.prefilter, scan.mask)[:, scan.mask][:, :: int(scan.mask.sum()) // _SAMPLE | 1]
    distances = np.square(values - model.levels[..., None]).sum(1)
    pair = np.argsort(distances, axis=0)[:2]
    gap = np.linalg.norm(model.levels[pair[0]] - model.levels[pair[1]], axis=1)
    margin = np.ptp(np.take_along_axis(distances, pair, 0), axis=0) / (2 * gap + 1e-30)
    near = (margin < np.maximum(0.6 * model.variation(), 0.1 * gap)) & (model.owners[pair[0]] != model.owners[pair[1]])
    return np.bincount(pair[:, near].ravel(), minlength=len(model.levels)) / len(near)
