"""What the user says of the classes: their number, paint, sample patches or fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.gmrf import GMRF

_FEWEST_PIXELS = 256
_SHORTEST_SIDE = 8


@dataclass(frozen=True, eq=False)
class Examples:
    """`painted` has, for each image, None or each pixel's class from 1."""

    classes: int
    painted: Sequence[np.ndarray | None]
    textures: Sequence[GMRF | Image]

    @property
    def source(self) -> Literal["number", "scribbles", "patches", "fields"]:
        if self.textures:
            return "fields" if all(isinstance(texture, GMRF) for texture in self.textures) else "patches"
        return "number" if all(paint is None for paint in self.painted) else "scribbles"


def check_size(images: Sequence[Image], name: str) -> None:
    """Refuse images too small to show a texture."""
    for image in images:
        if sorted(image.shape)[-2] < _SHORTEST_SIDE:
            raise InputError(f"{name} has shape {image.shape}; a texture needs two sides of {_SHORTEST_SIDE} or more.")
    if (pixels := sum(int(np.asarray(image.mask).sum()) for image in images)) < _FEWEST_PIXELS:
        raise InputError(f"{name} has {pixels} usable pixels; a texture needs {_FEWEST_PIXELS} or more.")


def checked_textures(textures: Any, like: Image, channel_axis: int | None) -> list[GMRF | Image]:
    if not isinstance(textures, Sequence) or not 2 <= len(textures) <= validation.MAX_PHASES:
        raise InputError(f"textures must be a list of 2 to {validation.MAX_PHASES} fields or sample images.")
    checked, wanted = [], (len(like.shape), len(like.channels))
    for number, texture in enumerate(textures, 1):
        if isinstance(texture, GMRF):
            found = texture.ndim, np.size(texture.mean)
        else:
            texture = validation.as_image(texture, None, None, channel_axis)
            found = len(texture.shape), len(texture.channels)
            check_size([texture], f"Texture {number}")
        if found != wanted:
            sizes = [f"{axes} spatial axes and {channels} channel(s)" for axes, channels in (found, wanted)]
            raise InputError(f"Texture {number} has {sizes[0]}, but the image has {sizes[1]}.")
        checked.append(texture)
    return checked
