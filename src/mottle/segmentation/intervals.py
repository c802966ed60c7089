"""Intervals for an image's phase fractions."""

import numpy as np

from mottle.records import Estimate
from mottle.segmentation.scan import Scan
from mottle.segmentation.stored import Fitted


def fraction_estimate(
    fitted: Fitted, draws: np.ndarray, probabilities: np.ndarray, labels: np.ndarray, scan: Scan
) -> Estimate:
    """`draws` holds the fractions, (chain, draw, K)."""
    value = draws.mean((0, 1))
    doubt = np.array([np.sum(own * (1 - own), dtype=float) for own in probabilities]) / scan.mask.sum()
    half = 2 * np.hypot(draws.std((0, 1)), 0.1 * doubt)
    return Estimate(value, np.maximum(value - half, 0), np.minimum(value + half, 1))
