"""From a path to an `Image`."""

import re
from collections.abc import Sequence
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mottle.core.image import Image
from mottle.core.records import Notice
from mottle.io.axes import arranged, spacing_of
from mottle.io.databar import rows_above_bar
from mottle.io.display import Pixels, shown, without_colour
from mottle.io.formats import is_store, open_file, open_series, split_name
from mottle.io.limits import byte_count, memory_budget, refusing
from mottle.io.orientation import upright
from mottle.io.parts import Parts, can_stay_on_disk
from mottle.io.slices import open_slices
from mottle.io.source import Request, Source

_SHARE = 0.05


def open_source(path: Path, request: Request) -> Source:
    """Read the header of a file or the headers of a folder's slices, and none of the pixels."""
    with refusing(path, "image"):
        if not path.is_dir() or is_store(path):
            return upright(open_file(path, request))
        return open_series(path, request) or upright(open_slices(path, request))


def read_image(
    path: str | PathLike[str],
    *,
    spacing: float | Sequence[float] | None = None,
    unit: str | None = None,
    axes: str | None = None,
    channel_axis: int | None = None,
    frame: int | None = None,
    select: str | int | None = None,
    data_bar: bool = True,
    shape: Sequence[int] | None = None,
    dtype: DTypeLike | None = None,
    offset: int = 0,
    memory: int | str | None = None,
) -> Image:
    """Open an image, a volume or a folder of slices as a viewer shows it, at full depth. Keywords override the file.

    Parameters
    ----------
    path : path
    spacing : float or sequence of float, optional
        The pixel size, for all spatial axes or for each.
    unit : {"nm", "um", "mm", "m"}, optional
    axes : str, optional
        A letter for each axis, such as "ZYX" or "ZCYX": Z, Y and X are spatial, C is channels and T is time.
    channel_axis : int, optional
        The axis that holds channels.
    frame : int, optional
        Which frame of a time series to read, from 1.
    select : str or int, optional
        Which image of several to read: its number in the file, from 1; the number of a DICOM series; the name of a
        dataset in an HDF5 file; or a pattern, such as "*_rec*", for the slices in a folder.
    data_bar : bool
        Whether to mask a microscope's data bar.
    shape, dtype, offset
        Of a raw file: its shape with the slices first, its type of number, and the bytes to skip at its start.
    memory : int or str, optional
        A volume that would fill over a twentieth of this, by default of the free memory, stays on disk. Its `data`
        and `mask` are then lazy: slice them to read a part.

    Raises
    ------
    InputError
        If the file is missing, damaged, too large or ambiguous.
    """
    path = Path(path)
    request = Request(None if select is None else str(select), shape, dtype, offset)
    source = arranged(path, open_source(path, request), axes, channel_axis, frame)
    spatial_axes = "".join(letter for letter in source.axes if letter in "ZYX")
    scale, assumptions = spacing_of(path, source.calibration, spatial_axes, spacing, unit)
    with refusing(path, source.format):
        lazy = can_stay_on_disk(source) and byte_count(source.shape, source.dtype) > _SHARE * memory_budget(memory)
        pixels, mask, exclusions = (_lazy_pixels if lazy else _usable_pixels)(source, data_bar)
    return Image(
        data=pixels.values,
        channel_axis=pixels.channel_axis,
        mask=mask,
        spacing=tuple(scale.steps.values()) or None,
        unit=scale.unit,
        name=_name(path),
        metadata={"file": path.name, "format": source.format, "axes": pixels.axes, "spacing_source": scale.origin}
        | dict(source.metadata),
        notices=source.notices + assumptions + exclusions,
    )


def _name(path: Path) -> str:
    if not path.is_dir():
        return split_name(path)[0]
    return re.sub(r"(\.ome)?\.zarr$", "", path.resolve().name, flags=re.IGNORECASE)


def _lazy_pixels(source: Source, data_bar: bool) -> tuple[Pixels, Any, tuple[Notice, ...]]:
    parts = Parts(source)
    rows = _bar_height(source, parts.sample) if data_bar else 0
    values: Any = parts.values()
    return Pixels(values, parts.sample.axes), parts.mask(rows), (_bar_notice(rows),) if rows else ()


def _bar_notice(rows: int) -> Notice:
    return Notice("data-bar", f"The last {rows} rows are a data bar; they have label 0.")


def _usable_pixels(source: Source, data_bar: bool) -> tuple[Pixels, np.ndarray | None, tuple[Notice, ...]]:
    stored = source.read()
    pixels, unmarked, marks = without_colour(shown(source, stored), source.lossy)
    masks, notices = [] if unmarked is None else [unmarked], list(marks)
    for code, kind, usable in (
        ("transparent", "transparent", None if pixels.alpha is None else pixels.alpha != 0),
        ("nodata", "marked as having no data", source.with_data(stored)),
    ):
        if usable is not None and (count := usable.size - np.count_nonzero(usable)):
            masks.append(usable)
            notices.append(Notice(code, f"{count} pixels are {kind}; they have label 0."))
    if data_bar and (rows := _bar_height(source, pixels)):
        masks.append(np.ones(pixels.channels.shape[1:], bool))
        masks[-1][..., -rows:, :] = False
        notices.append(_bar_notice(rows))
    for other in masks[1:]:
        masks[0] &= other
    return pixels, masks[0] if masks else None, tuple(notices)


def _bar_height(source: Source, pixels: Pixels) -> int:
    if not source.picture or not pixels.spatial_axes.endswith("YX"):
        return 0
    first = pixels.channels[0]
    picture = first[len(first) // 2] if first.ndim == 3 else first
    rows = source.picture_rows or rows_above_bar(picture, source.lossy) or len(picture)
    return max(len(picture) - rows, 0)
