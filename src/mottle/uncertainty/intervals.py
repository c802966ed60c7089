"""Intervals for an image's phase fractions."""

from collections.abc import Sequence

import numpy as np

from mottle.core.records import Estimate, Reading

# Of Student's t with 6 degrees of freedom, which the errors on generated images follow.
QUANTILE = 2.45
_TAIL = 0.2  # a rival that is less likely than this is reached only part of the way


def pixels_in_doubt(probabilities: np.ndarray) -> np.ndarray:
    """The sum of p (1 - p) for each row."""
    parts = (np.array_split(row, 16) for row in probabilities)
    return np.array([sum(np.sum(part - part * part, dtype=float) for part in row) for row in parts])


def fraction_interval(value: np.ndarray, sd: np.ndarray, rivals: Sequence[Reading]) -> Estimate:
    """The interval about the best reading, stretched over the rivals' own."""
    half = QUANTILE * sd
    low, high = value - half, value + half
    for rival in rivals:
        reached = value + min(rival.weight / _TAIL, 1) * (rival.fractions - value)
        low, high = np.minimum(low, reached - half / 2), np.maximum(high, reached + half / 2)
    return Estimate(value, np.maximum(low, 0), np.minimum(high, 1))
