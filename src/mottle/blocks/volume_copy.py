"""One pass through the input, which copies it in chunks and notes what only the whole can show.

Blocks then read cheaply from any format, and a cluster's workers need to see only the copy.
"""

import hashlib
from typing import Any, NamedTuple

import numpy as np

from mottle.blocks import ngff
from mottle.blocks.budget import Blocking
from mottle.blocks.workspace import RunFolder
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress
from mottle.core.records import Notice
from mottle.io.lazy import LazyArray, Window, pieces, sides, tiling
from mottle.pipeline.survey import Overview, overview_places

_COPIES_OF_A_PIECE = 6


class Copy(NamedTuple):
    digest: str
    overview: Overview
    notices: tuple[Notice, ...]


def copy_volume(image: Image, folder: RunFolder, blocking: Blocking, progress: Progress) -> Copy:
    dtype = {"b1": np.dtype(np.uint8), "f16": np.dtype(float)}.get(image.data.dtype.str[1:], image.data.dtype)
    dtype, chunk, shape = dtype.newbyteorder("="), blocking.chunk, image.shape
    values = ngff.create_pyramid(folder.stores.segmented, image.channel_count, shape, dtype, chunk)
    usable = ngff.create_array(folder.usable, 1, shape, bool, chunk, fill=1)
    grids = overview_places(shape)
    sizes = [tuple(map(len, places)) for places in grids]
    samples = [Image(np.zeros((image.channel_count, *size), dtype), 0, np.zeros(size, bool)) for size in sizes]
    digests, anchors, missing = [], [], 0
    windows = pieces(image, blocking.room // _COPIES_OF_A_PIECE, chunk)
    for done, window in enumerate(windows):
        progress("Reading", done / len(windows))
        part, mask, not_finite = _read(image, window, dtype)
        values[:, *window], usable[0, *window], missing = part, mask, missing + not_finite
        corner = np.array([span.start for span in window])
        for cube in tiling(sides(window), (chunk,) * 3):
            start = corner + [span.start for span in cube]
            digests.append(
                (start.tolist(), hashlib.sha256(part[:, *cube].tobytes() + mask[cube].tobytes()).hexdigest())
            )
            if mask[cube].any():
                anchors.append((start + np.unravel_index(mask[cube].argmax(), sides(cube))).tolist())
        for places, sample in zip(grids, samples, strict=True):
            inside = [np.flatnonzero((at >= w.start) & (at < w.stop)) for at, w in zip(places, window, strict=True)]
            picked = np.ix_(*(at[kept] - start for at, kept, start in zip(places, inside, corner, strict=True)))
            for target, source in zip((*sample.data, np.asarray(sample.mask)), (*part, mask), strict=True):
                target[np.ix_(*inside)] = source[picked]
    if not anchors:
        raise InputError(
            "Every pixel of the image is NaN or infinite." if missing else "The mask leaves no pixel to segment."
        )
    notices = (Notice("not-finite", f"{missing} pixels are NaN or infinite; they have label 0."),) if missing else ()
    digest = hashlib.sha256(repr((dtype.str, shape, sorted(digests))).encode()).hexdigest()
    return Copy(digest, Overview(samples[0], grids[0], np.array(sorted(anchors)), samples[1]), notices)


def open_copy(folder: RunFolder) -> Image:
    """The copy as a lazy image, with the channels first."""
    usable = ngff.open_array(folder.usable)
    mask: Any = LazyArray(usable.shape[1:], usable.dtype, lambda window: usable[0, *window], usable.chunks[1:])
    return Image(ngff.open_array(folder.stores.segmented / "0"), 0, mask)


def _read(image: Image, window: Window, dtype: np.dtype) -> tuple[np.ndarray, np.ndarray, int]:
    """The values with the channels first, which voxels are usable, and how many are not for being NaN or infinite."""
    part = image.part(window)
    mask = np.ones(part.shape, bool) if part.mask is None else part.mask
    if np.ma.is_masked(part.data):
        mask = mask & ~np.ma.getmaskarray(part.channels).any(0)
    values = np.asarray(part.channels, dtype)
    if dtype.kind != "f":
        return values, mask, 0
    usable = mask & np.isfinite(values).all(0)
    return values, usable, int(np.count_nonzero(mask) - np.count_nonzero(usable))
