"""What the user must know about a segmentation by texture."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np

from mottle.engine.convergence import convergence_notices
from mottle.image import Image
from mottle.records import Estimate, Notice
from mottle.texture.segmenting import Segmentation

_MOST_DOUBT = 0.15
_METRES = {"nm": 1e-9, "um": 1e-6, "mm": 1e-3, "m": 1.0}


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
    if _other_pixel_size(image, model):
        message = (
            "This image's pixel size is not the one that the textures were learned at, so they may look different."
        )
        yield Notice("other-pixel-size", message)
    yield from convergence_notices(found.convergence)


def _other_pixel_size(image: Image, model: Mapping[str, Any]) -> bool:
    if not (image.spacing and model["spacing"] and image.unit in _METRES and model["unit"] in _METRES):
        return False
    ratios = np.divide(image.spacing, model["spacing"]) * _METRES[image.unit] / _METRES[model["unit"]]
    return not np.allclose(ratios, 1, rtol=0.1)
