"""The rows that `mottle info` prints."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from mottle.core.image import Image
from mottle.io.lazy import pieces

_PIECE_BYTES = 2**26


def describe(image: Image) -> Iterator[tuple[str, str]]:
    """Headings and their values."""
    axes, origin = image.metadata["axes"], image.metadata["spacing_source"]
    yield "Format", image.metadata["format"]
    yield "Shape", f"{_by(image.data.shape)} ({axes}), {'a volume' if len(image.shape) == 3 else 'a 2D image'}"
    yield "Channels", "1" if image.channel_axis is None else f"{image.channel_count}, on axis {image.channel_axis}"
    count, low, high = _usable_range(image)
    yield "Values", f"{image.data.dtype}" + (f", from {low:.6g} to {high:.6g}" if count else "")
    yield "Pixels used", f"{count} of {math.prod(image.shape)}"
    if image.spacing is None:
        yield "Pixel size", f"unknown: {origin}; set it with --spacing and --unit"
    else:
        yield "Pixel size", f"{_by(image.spacing)} {image.unit or 'units'}, from {origin}"
        yield "Extent", f"{_by(np.multiply(image.spacing, image.shape))} {image.unit or 'units'}"
    for notice in image.notices:
        yield "Note", notice.message


def _by(sizes: Iterable[float]) -> str:
    return " x ".join(f"{size:.6g}" for size in sizes)


def _usable_range(image: Image) -> tuple[int, float, float]:
    count, low, high = 0, np.inf, -np.inf
    for window in pieces(image, _PIECE_BYTES):
        part = image.part(window)
        values = part.channels
        usable = np.isfinite(values).all(0) & (True if part.mask is None else part.mask)
        if found := np.count_nonzero(usable):
            kept = values if found == usable.size else values[:, usable]
            count, low, high = count + int(found), min(low, float(kept.min())), max(high, float(kept.max()))
    return count, low, high
