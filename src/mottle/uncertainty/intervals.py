"""Intervals for an image's phase fractions."""

from collections.abc import Sequence

import numpy as np

from mottle.core.records import Estimate, Reading

# Above the normal 1.96, since the errors on generated images have heavy tails.
QUANTILE = 2.45
_TAIL = 0.2  # a rival that is less likely than this is reached only part of the way


def pixels_in_doubt(probabilities: np.ndarray) -> np.ndarray:
    """The sum of p (1 - p) for each row."""
    parts = (np.array_split(row, 16) for row in probabilities)
    return np.array([sum(np.sum(part - part * part, dtype=float) for part in row) for row in parts])


def fraction_interval(value: np.ndarray, sd: np.ndarray, rivals: Sequence[Reading]) -> Estimate:
    """The interval about the best reading, stretched over the rivals' own."""
    below, above = np.broadcast_to(QUANTILE * sd, (2, len(value)))
    low, high = value - below, value + above
    for rival in rivals:
        reached = value + min(rival.weight / _TAIL, 1) * (rival.fractions - value)
        low, high = np.minimum(low, reached - below / 2), np.maximum(high, reached + above / 2)
    return Estimate(value, np.maximum(low, 0), np.minimum(high, 1))
