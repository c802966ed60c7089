"""Images without noise, in which each value is a phase."""

from collections.abc import Sequence

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import equal_neighbours
from mottle.core.validation import MAX_PHASES


def exact_levels(images: Sequence[Image], phases: int | None) -> np.ndarray | None:
    """The values, (level, channel), of images that have no noise; None for all others."""
    most, found = phases or MAX_PHASES, []
    for image in images:
        pixels = image.channels[:, image.mask]
        if len(np.unique(pixels[0, :: pixels.shape[1] // 5000 | 1])) > most:
            return None
        for _ in range(most + 1):
            if pixels.size:
                found.append(pixels[:, 0])
                pixels = pixels[:, (pixels[:, 0] != pixels.T).any(1)]
    levels = np.unique(np.array(found, float), axis=0)
    flat = phases or len(levels) <= 2 or all(equal_neighbours(i.channels, np.asarray(i.mask)) > 0.7 for i in images)
    return levels if len(levels) <= most and flat else None


def refuse_constant(levels: np.ndarray | None) -> None:
    if levels is not None and len(levels) == 1:
        raise InputError("The image is constant, so there is nothing to segment.")
