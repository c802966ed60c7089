"""Masks, as Fiji, napari and paint programs save them."""

from os import PathLike
from pathlib import Path

import numpy as np

from mottle.errors import InputError
from mottle.image import Image
from mottle.io.overlays import open_overlay
from mottle.io.viewing import Pixels, shown


def read_mask(path: str | PathLike[str], image: Image) -> np.ndarray:
    """Which pixels of `image` to use: those that are neither zero, black nor transparent in the file."""
    path = Path(path)
    source = open_overlay(path, image, "mask")
    stored = source.read()
    # Fiji's binary masks hold 255 in the chosen part, though they may show it black.
    pixels = Pixels(stored, source.axes) if source.tinted else shown(source, stored)
    values = pixels.channels[0] if pixels.channel_axis is None else pixels.channels.max(0)
    marked = _marked(values, source.lossy)
    if (known := source.with_data(stored)) is not None:
        marked &= known
    if pixels.alpha is not None and not pixels.alpha.all():
        opaque = pixels.alpha > pixels.alpha.max() // 2
        marked = opaque & marked if (opaque & marked).any() else opaque
    if not marked.any():
        raise InputError(f"The mask {path} is empty: it leaves no pixel to segment.")
    if marked.all() and any(channel.min() != channel.max() for channel in pixels.channels):
        raise InputError(
            f"The mask {path} has no zero, black or transparent pixel, so it is unclear what it leaves out."
        )
    return marked


def _marked(values: np.ndarray, lossy: bool) -> np.ndarray:
    if values.dtype == np.uint8:
        nonzero, full = np.count_nonzero(values), np.count_nonzero(values == 255)
        # A soft brush and JPEG leave a fringe of grey round the white part.
        if lossy or (nonzero > full > nonzero / 2 and len(np.unique(values[(values > 0) & (values < 255)])) > 8):
            return values > values.max() // 2
    return (values != 0) & (values == values)
