"""What the user says of the classes: their number, paint, sample patches or fields."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.gmrf import GMRF

_FEWEST_PIXELS = 256
_SHORTEST_SIDE = 8


@dataclass(frozen=True, eq=False)
class Examples:
    """`labels` has the label of each class. `painted` has, for each image, None or each pixel's class from 1."""

    labels: tuple[int, ...]
    painted: Sequence[np.ndarray | None]
    textures: Sequence[GMRF | Image] = ()

    @classmethod
    def of(
        cls, images: Sequence[Image], classes: Any, scribbles: Any, textures: Any, channel_axis: int | None
    ) -> "Examples":
        """Check the keywords of a run."""
        check_size(images, "The image")
        given = validation.one_each(scribbles, len(images), "scribbles")
        is_painted = any(own is not None for own in given)
        if classes is not None:
            classes = validation.whole_number(classes, "classes", 2, validation.MAX_PHASES)
        if is_painted and textures is not None:
            raise InputError("Give either scribbles or textures, not both.")
        if is_painted:
            found = cls._painted(images, given)
        elif textures is not None:
            checked = _checked_textures(textures, images[0], channel_axis)
            found = cls(tuple(range(1, len(checked) + 1)), given, checked)
        elif classes is not None:
            return cls(tuple(range(1, classes + 1)), given)
        else:
            raise InputError("Say what to look for: the number of classes, scribbles, or sample textures.")
        if classes not in (None, len(found.labels)):
            raise InputError(f"classes is {classes}, but there are examples of {len(found.labels)}; give one of each.")
        return found

    @property
    def source(self) -> str:
        """Where the classes come from: "fields", "patches", "scribbles" or "number"."""
        if self.textures:
            return "fields" if all(isinstance(own, GMRF) for own in self.textures) else "patches"
        return "number" if all(own is None for own in self.painted) else "scribbles"

    @classmethod
    def _painted(cls, images: Sequence[Image], given: Sequence[Any]) -> "Examples":
        pairs = zip(images, given, strict=True)
        painted = [None if own is None else validation.as_scribbles(own, image.shape) for image, own in pairs]
        labels, usable = set(), set()
        for image, own in zip(images, painted, strict=True):
            if own is not None:
                labels |= set(np.unique(own[own > 0]).tolist())
                usable |= set(np.unique(own[(own > 0) & np.asarray(image.mask)]).tolist())
        if not 2 <= len(labels) <= validation.MAX_PHASES:
            raise InputError(f"Paint from 2 to {validation.MAX_PHASES} classes; the scribbles hold {len(labels)}.")
        if labels != usable:
            raise InputError(f"All the paint of class {min(labels - usable)} lies outside the mask.")
        numbers = np.zeros(256, np.uint8)
        numbers[sorted(labels)] = range(1, len(labels) + 1)
        return cls(tuple(sorted(labels)), [None if own is None else numbers[own] for own in painted])


def check_size(images: Sequence[Image], name: str) -> None:
    """Refuse images too small to show a texture."""
    for image in images:
        if sorted(image.shape)[-2] < _SHORTEST_SIDE:
            raise InputError(f"{name} has shape {image.shape}; a texture needs two sides of {_SHORTEST_SIDE} or more.")
    if (pixels := sum(int(np.asarray(image.mask).sum()) for image in images)) < _FEWEST_PIXELS:
        raise InputError(f"{name} has {pixels} usable pixels; a texture needs {_FEWEST_PIXELS} or more.")


def _checked_textures(textures: Any, like: Image, channel_axis: int | None) -> list[GMRF | Image]:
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
