"""Pixels at the end of a detector's range, which say only that the true value lay at or beyond it."""

import numpy as np
from scipy import special


def saturated(values: np.ndarray) -> tuple[float, float]:
    """The lowest and highest of `values` where they are piled up as by clipping; NaN where not."""
    found = []
    for end in values.min(), values.max():
        count = np.count_nonzero(at_end := values == end)
        rest = values[~at_end]
        if count < max(10, 2e-4 * values.size) or not rest.size:
            found.append(np.nan)
            continue
        following = rest.min() if end < rest[0] else rest.max()
        found.append(float(end) if count > 2.5 * np.count_nonzero(rest == following) else np.nan)
    return found[0], found[1]


def draw_beyond(
    limit: np.ndarray, side: np.ndarray, mean: np.ndarray, sd: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Normal draws that lie above `limit` where `side` is 1, and below it where it is -1."""
    log_tail = special.log_ndtr(side * (mean - limit) / sd)
    return mean - side * sd * special.ndtri_exp(log_tail - rng.standard_exponential(log_tail.shape))
