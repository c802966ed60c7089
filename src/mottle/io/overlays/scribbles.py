"""Scribbles, as Fiji, napari and paint programs save them: numbers, a palette, or strokes of colour."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.records import Notice
from mottle.core.validation import MAX_PHASES, as_scribbles
from mottle.io.display import Pixels, shown
from mottle.io.overlays.alignment import open_overlay
from mottle.io.source import Source

_UNPAINTED, _BLACK, _WHITE = -1, 0x000000, 0xFFFFFF
_GREY = 0x010101
_FRINGE = 2  # pixels


@dataclass(frozen=True, eq=False)
class _Strokes:
    """The flat positions of the painted pixels, with a phase's number or a 0xRRGGBB colour for each."""

    where: np.ndarray
    paint: np.ndarray
    numbered: bool


def read_scribbles(
    paths: Sequence[str | PathLike[str] | None], images: Sequence[Image]
) -> tuple[list[np.ndarray | None], tuple[Notice, ...]]:
    """Read painted examples of the phases.

    Numbers up to 32 are kept. Colours are numbered from 1 by the rising mean of the image under them, in all the files
    together, so that a colour means one phase throughout.

    Parameters
    ----------
    paths : sequence of path or None
        A file for each of the first images, or None for one that is not painted.
    images : sequence of Image

    Returns
    -------
    scribbles : list of ndarray or None
        For each image, uint8 of its spatial shape, with 0 where it is unpainted.
    notices : tuple of Notice
        How colours were numbered.
    """
    found = {index: _read_strokes(Path(path), images[index]) for index, path in enumerate(paths) if path is not None}
    kinds = {strokes.numbered for strokes in found.values() if strokes.where.size}
    if found and not kinds:
        raise InputError(f"Nothing is painted in the scribbles {paths[min(found)]}.")
    if len(kinds) > 1:
        raise InputError("Some scribble files hold numbers and others colours; paint them all in one way.")
    order = _colours_by_brightness(found, images) if False in kinds else None
    painted: list[np.ndarray | None] = [None] * len(images)
    for index, strokes in found.items():
        painted[index] = labels = np.zeros(images[index].shape, np.uint8)
        labels.flat[strokes.where] = strokes.paint if order is None else (strokes.paint[:, None] == order).argmax(1) + 1
    if order is None:
        return painted, ()
    key = ", ".join(f"#{colour:06x} is phase {number}" for number, colour in enumerate(order, 1))
    return painted, (Notice("scribble-colours", f"In the scribbles, {key}."),)


def _colours_by_brightness(found: dict[int, _Strokes], images: Sequence[Image]) -> np.ndarray:
    paint = np.concatenate([strokes.paint for strokes in found.values()])
    under = np.concatenate(
        [
            np.mean([channel.flat[strokes.where] for channel in images[index].channels], axis=0, dtype=float)
            for index, strokes in found.items()
        ]
    )
    colours = np.unique(paint)
    if len(colours) > MAX_PHASES:
        raise InputError(f"The scribbles have {len(colours)} colours, and the limit is {MAX_PHASES} phases.")
    return colours[np.argsort([np.ma.masked_invalid(under[paint == colour]).filled(0).mean() for colour in colours])]


def _read_strokes(path: Path, image: Image) -> _Strokes:
    source = open_overlay(path, image, "scribble image")
    if source.lossy:
        raise InputError(f"JPEG compression has smeared the colours of {path}; save scribbles as PNG or TIFF.")
    stored = source.read()
    if (known := source.with_data(stored)) is not None and known.shape == stored.shape:
        stored[~known] = 0
    pixels = Pixels(stored, source.axes) if _is_indexed(source, stored) else shown(source, stored)
    if pixels.alpha is not None and pixels.alpha.all():
        pixels = Pixels(pixels.values, pixels.axes)
    channels = pixels.channels
    if pixels.alpha is None and (channels == channels[0]).all():
        numbers = as_scribbles(channels[0] if channels.max() != 65535 else channels[0] >> 8, image.shape)
        where = np.flatnonzero(numbers)
        values = numbers.flat[where]
        if _are_numbers(values, numbers.size):
            return _Strokes(where, values, numbered=True)
        pixels = Pixels(numbers, pixels.spatial_axes)
    colours = _without_fringes(path, _painted_colours(path, pixels))
    where = np.flatnonzero(colours != _UNPAINTED)
    return _Strokes(where, colours.flat[where], numbered=False)


def _is_indexed(source: Source, stored: np.ndarray) -> bool:
    """Whether the stored values are the labels, as in a label image with a palette, or only a way to store colours."""
    if source.tinted or source.palette is None:
        return source.tinted
    first, commonest = source.palette[0], source.palette[int(np.bincount(stored.ravel()[::7]).argmax())]
    blank_first = not first[3:].all() or (not first[:3].any() and (commonest[:3] != 255).any() and commonest[3:].all())
    return bool(blank_first and stored.max() <= MAX_PHASES)


def _are_numbers(values: np.ndarray, pixels: int) -> bool:
    """Whether the nonzero values are phases' numbers, perhaps with a stray one, rather than shades of grey paint."""
    distinct = np.unique(values)
    small = int(np.count_nonzero(values <= MAX_PHASES))
    return small == values.size or (len(distinct) <= 8 and 2 * small > values.size and 2 * values.size < pixels)


def _painted_colours(path: Path, pixels: Pixels) -> np.ndarray:
    channels = pixels.channels
    if channels.dtype.kind != "u" or len(channels) not in (1, 3):
        raise InputError(f"The scribbles {path} must hold whole numbers or RGB colours.")
    eight_bit = (channels >> 8 * (channels.itemsize - 1)).astype(np.int32)
    colours = eight_bit[0] * _GREY if len(channels) == 1 else eight_bit[0] << 16 | eight_bit[1] << 8 | eight_bit[2]
    if pixels.alpha is not None and not pixels.alpha.all():
        return np.where(pixels.alpha > pixels.alpha.max() // 2, colours, _UNPAINTED)
    values, counts = np.unique(colours, return_counts=True)
    greys = values % _GREY == 0
    ground = values[counts.argmax()]
    if counts.max() < colours.size / 2 and np.count_nonzero(greys) > MAX_PHASES:  # painted on the picture itself
        return np.where(colours % _GREY == 0, _UNPAINTED, colours)
    return np.where(colours == (ground if ground == _WHITE else _BLACK), _UNPAINTED, colours)


def _without_fringes(path: Path, colours: np.ndarray) -> np.ndarray:
    """A brush blends its edge with what lies under it. Real colours fill a 3 x 3 square or lie apart from one."""
    from scipy import ndimage

    planes = colours.reshape(-1, *colours.shape[-2:])
    painted = planes != _UNPAINTED
    filled = ndimage.minimum_filter(planes, (1, 3, 3)) == ndimage.maximum_filter(planes, (1, 3, 3))
    solid = np.isin(planes, np.unique(planes[filled & painted]))
    near = ndimage.maximum_filter(solid, (1, 2 * _FRINGE + 1, 2 * _FRINGE + 1))
    thin = np.unique(planes[painted & ~near])
    if len(thin) > 8:
        raise InputError(
            f"The strokes in {path} have too many shades to tell apart; paint with a hard brush or pencil."
        )
    return np.where(solid | np.isin(planes, thin), planes, _UNPAINTED).reshape(colours.shape)
