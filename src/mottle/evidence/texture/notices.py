"""What the user must know about a segmentation by texture."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mottle.core.image import Image
from mottle.core.records import Estimate, Notice
from mottle.core.validation import pixel_size_notices
from mottle.engine.convergence import convergence_notices
from mottle.evidence.texture.segmenting import Segmentation

_MOST_DOUBT = 0.15


def notices_of(
    image: Image, found: Segmentation, labels: Sequence[int], fractions: Estimate, model: Mapping[str, Any]
) -> Iterator[Notice]:
    yield from image.notices
    if absent := [str(label) for label, fraction in zip(labels, fractions.value, strict=True) if fraction == 0]:
        yield Notice("absent-phase", f"No region of texture {' or '.join(absent)} was found in this image.")
    doubt = 1 - found.probabilities.max(0).sum(dtype=float) / np.count_nonzero(found.classes)
    if doubt > _MOST_DOUBT:
        message = f"The textures are hard to tell apart: about {doubt:.0%} of the pixels may have the wrong label."
        yield Notice("similar-textures", message)
    yield from pixel_size_notices(image, model)
    yield from convergence_notices(found.convergence)
