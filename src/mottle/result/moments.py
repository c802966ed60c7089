"""The posterior mean and variance of the clean image."""

from collections.abc import Sequence

import numpy as np

from mottle.core.records import Phase


def moment(probabilities: np.ndarray, labels: np.ndarray, phases: Sequence[Phase], name: str) -> np.ndarray:
    """The "mean" or the "variance" as (channel, *shape); NaN outside the mask."""
    across = (len(phases), -1, *[1] * labels.ndim)
    levels, sds = np.reshape([p.level for p in phases], across), np.reshape([p.level_sd for p in phases], across)
    # Summing about a centre keeps the contrast of an image that sits on a large offset.
    centre = levels.mean(0)
    found = mean = centre + sum((level - centre) * chance for level, chance in zip(levels, probabilities, strict=True))
    if name == "variance":
        parts = zip(levels, sds, probabilities, strict=True)
        found = sum(chance * ((mean - level) ** 2 + sd**2) for level, sd, chance in parts)
    found[:, labels == 0] = np.nan
    return found
