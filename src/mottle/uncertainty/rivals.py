"""What other fair readings of an image do to its probabilities."""

from collections.abc import Sequence

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.records import Reading

_MOST_SHARE = 0.45  # under a half, so that the map stays the best reading's and is no patchwork of several


def mix_in(probabilities: np.ndarray, values: Sequence[int], rivals: Sequence[Reading]) -> None:
    """Move some probability, in place, to what the rivals say. `values` are the rows' labels."""
    if not (total := sum(rival.weight for rival in rivals)):
        return
    share = min(total, _MOST_SHARE)
    probabilities *= np.float32(1 - share)
    for rival in rivals:
        for row, value in zip(probabilities, values, strict=True):
            row[rival.labels == value] += np.float32(share * rival.weight / total)


def keep_most_probable(probabilities: np.ndarray, rows: np.ndarray) -> None:
    """Where another row has overtaken `rows`, make the two all but equal, in place."""
    leading = most_probable(probabilities)
    at = np.nonzero(leading != rows)
    kept, other = (rows[at], *at), (leading[at], *at)
    both = probabilities[kept] + probabilities[other]
    # A third row may lie between the two, so the kept one is never made less than the one that led.
    top = np.minimum(probabilities[other] * np.float32(1.001), both)
    probabilities[kept], probabilities[other] = np.maximum(both * np.float32(0.501), top * (len(probabilities) > 2)), 0
    probabilities[other] = both - probabilities[kept]
