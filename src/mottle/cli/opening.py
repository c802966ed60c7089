"""From the options that name files to what the library takes."""

from collections import Counter
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from mottle.cli.options import Files, Inputs, numbers
from mottle.errors import InputError
from mottle.image import Image
from mottle.io import read_image, read_mask, read_scribbles


@dataclass(frozen=True, eq=False)
class Opened:
    """Lists with an entry an image, as the joint functions take them. The images carry their spacing."""

    images: list[Image]
    masks: list[np.ndarray | None] | None
    scribbles: list[np.ndarray | None] | None


def open_image(path: Path, files: Files) -> Image:
    """Read one image with the options given."""
    options = {field.name: getattr(files, field.name) for field in fields(Files) if field.name != "images"}
    if files.spacing is not None:
        options["spacing"] = numbers(files.spacing, float, "--spacing")
    if files.shape is not None:
        options["shape"] = numbers(files.shape, int, "--shape")
    return read_image(path, **options)


def open_inputs(inputs: Inputs) -> Opened:
    """Read the images, masks and scribbles."""
    count, masks, painted = len(inputs.images), inputs.mask or [], inputs.scribbles or []
    if len(masks) not in (0, 1, count):
        raise InputError(f"Give --mask once for all images or once for each of the {count}, not {len(masks)} times.")
    if len(painted) > count:
        raise InputError(f"--scribbles is given {len(painted)} times, which is more than once an image.")
    images = _named_apart([open_image(path, inputs) for path in inputs.images], inputs.images)
    scribbles, notices = read_scribbles(painted, images)
    images = [replace(image, notices=image.notices + notices) for image in images]
    usable: list[np.ndarray | None] = [
        read_mask(masks[index % len(masks)], image) for index, image in enumerate(images) if masks
    ]
    return Opened(images, usable or None, scribbles if painted else None)


def _named_apart(images: list[Image], paths: list[Path]) -> list[Image]:
    """Images of one stem, such as a/scan.tif and b/scan.tif, take their folders' names too."""
    stems = Counter(image.name.casefold() for image in images)
    return [
        replace(image, name=f"{path.absolute().parent.name}_{image.name}")
        if stems[image.name.casefold()] > 1
        else image
        for image, path in zip(images, paths, strict=True)
    ]
