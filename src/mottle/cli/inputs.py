"""From the options that name files to what the library takes."""

import math
from collections import Counter
from dataclasses import dataclass, fields, replace
from pathlib import Path

import numpy as np

from mottle.blocks.budget import NO_MAPS_IN_BLOCKS, choose, pixel_bytes
from mottle.cli.options import Files, Inputs, lengths, numbers
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io import read_image, read_mask, read_scribbles
from mottle.io.limits import memory_budget

_NO_BLOCKS = "Only `segment` and `apply` can run in blocks; use a smaller part"


@dataclass(frozen=True, eq=False)
class Opened:
    """Lists with an entry an image, as the joint functions take them. The images carry their spacing."""

    images: list[Image]
    masks: list[np.ndarray | None] | None
    scribbles: list[np.ndarray | None] | None


def open_image(path: Path, files: Files, memory: str | None = None) -> Image:
    """Read one image with the options given."""
    options = {field.name: getattr(files, field.name) for field in fields(Files) if field.name != "images"}
    if files.spacing is not None:
        options["spacing"] = lengths(files.spacing, "--spacing")
    if files.shape is not None:
        options["shape"] = numbers(files.shape, int, "--shape")
    return read_image(path, memory=memory, **options)


def open_inputs(inputs: Inputs, memory: str | None = None, in_blocks: bool = False) -> Opened:
    """Read the images, masks and scribbles. A large volume stays on disk if the job can run `in_blocks`."""
    count, masks, painted = len(inputs.images), inputs.mask or [], inputs.scribbles or []
    if len(masks) not in (0, 1, count):
        raise InputError(f"Give --mask once for all images or once for each of the {count}, not {len(masks)} times.")
    if len(painted) > count:
        raise InputError(f"--scribbles is given {len(painted)} times, which is more than once an image.")
    obstacle = NO_MAPS_IN_BLOCKS if painted else None
    images = _named_apart(_open_all(inputs, memory, obstacle if in_blocks else _NO_BLOCKS), inputs.images)
    scribbles, notices = read_scribbles(painted, images)
    images = [replace(image, notices=image.notices + notices) for image in images]
    usable: list[np.ndarray | None] = [
        read_mask(masks[index % len(masks)], image) for index, image in enumerate(images) if masks
    ]
    return Opened(images, usable or None, scribbles if painted else None)


def _open_all(files: Files, memory: str | None, obstacle: str | None) -> list[Image]:
    """Reading stops as soon as the images are too much for memory, unless blocks can take them."""
    images, cost, needed, budget = [], pixel_bytes(2, 1, None), 0, memory_budget(memory)
    for path in files.images:
        images.append(open_image(path, files, memory))
        needed += cost * math.prod(images[-1].shape)
        if needed > budget and (obstacle or len(files.images) > 1):
            choose(images + images[-1:] * (len(files.images) - len(images)), cost, memory, False, obstacle)
    return [image.part((slice(None),) * len(image.shape)) for image in images] if obstacle else images


def _named_apart(images: list[Image], paths: list[Path]) -> list[Image]:
    """Images of one stem, such as a/scan.tif and b/scan.tif, take their folders' names too."""
    stems = Counter(image.name.casefold() for image in images)
    return [
        replace(image, name=f"{path.absolute().parent.name}_{image.name}")
        if stems[image.name.casefold()] > 1
        else image
        for image, path in zip(images, paths, strict=True)
    ]
