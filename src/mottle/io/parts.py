"""A volume as a viewer shows it, read a part at a time."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from mottle.io.display import Pixels, shown, without_colour
from mottle.io.lazy import LazyArray, Window
from mottle.io.source import Source


def can_stay_on_disk(source: Source) -> bool:
    """Whether this is a volume whose parts can be read, and look the same alone as in the whole."""
    spans_own_range = source.white is not None and np.isnan(source.white)
    return source.part is not None and len(spatial_shape(source)) == 3 and not spans_own_range


def spatial_shape(source: Source) -> tuple[int, ...]:
    return tuple(size for letter, size in zip(source.axes, source.shape, strict=True) if letter not in "CS")


def stored_part(source: Source, window: Window) -> np.ndarray:
    """Every channel of the stored values within a spatial window."""
    assert source.part is not None
    spans = iter(window)
    sized = zip(source.axes, source.shape, strict=True)
    return source.part(tuple(slice(0, size) if letter in "CS" else next(spans) for letter, size in sized))


def slice_window(shape: tuple[int, ...], index: int) -> Window:
    return slice(index, index + 1), *(slice(0, size) for size in shape[1:])


def lazy_flags(source: Source, fetch: Callable[[Window], np.ndarray]) -> LazyArray:
    """A boolean for each voxel of `source`."""
    return LazyArray(spatial_shape(source), np.dtype(bool), fetch, _chunks(source))


class Parts:
    """The values and the usable voxels of a volume. A few of its slices decide whether it is in colour."""

    def __init__(self, source: Source) -> None:
        self.source, self.shape = source, spatial_shape(source)
        for sixths in (3, 1, 5, 2, 4) if "S" in source.axes else (3,):
            stored = stored_part(source, slice_window(self.shape, self.shape[0] * sixths // 6))
            self.sample = without_colour(shown(source, stored), source.lossy)[0]
            if self.sample.channel_axis is not None:
                break
        # The values and the mask of a window are asked for one after the other.
        self._last = lru_cache(1)(self._read)

    def values(self) -> LazyArray:
        axis = self.sample.channel_axis
        shape, chunks = list(self.shape), list(_chunks(self.source))
        if axis is not None:
            for sizes in shape, chunks:
                sizes.insert(axis, len(self.sample.channels))

        def fetch(window: Window) -> np.ndarray:
            values = self._part(tuple(span for n, span in enumerate(window) if n != axis))[0]
            return values if axis is None else values[(slice(None),) * axis + (window[axis],)]

        return LazyArray(tuple(shape), self.sample.values.dtype, fetch, tuple(chunks))

    def mask(self, bar_rows: int) -> LazyArray | None:
        """Without the voxels that are transparent, coloured marks, marked as having no data or in a data bar."""
        source = self.source
        if not (bar_rows or self.sample.alpha is not None or source.nodata is not None or self._drops_colour):
            return None

        def fetch(window: Window) -> np.ndarray:
            above = np.arange(window[1].start, window[1].stop) < self.shape[1] - bar_rows
            return self._part(window)[1] & above[:, None]

        return lazy_flags(source, fetch)

    @property
    def _drops_colour(self) -> bool:
        return "S" in self.source.axes and self.sample.channel_axis is None

    def _part(self, window: Window) -> tuple[np.ndarray, np.ndarray]:
        return self._last(tuple((span.start, span.stop) for span in window))

    def _read(self, ends: tuple[tuple[int, int], ...]) -> tuple[np.ndarray, np.ndarray]:
        stored = stored_part(self.source, tuple(slice(*pair) for pair in ends))
        pixels: Pixels = shown(self.source, stored)
        usable = np.broadcast_to(True, pixels.channels.shape[1:])
        if pixels.channel_axis is not None and self.sample.channel_axis is None:
            red, green, blue = pixels.channels
            pixels, usable = replace(pixels, values=red), (red == green) & (red == blue)
        if pixels.alpha is not None:
            usable = usable & (pixels.alpha != 0)
        if (known := self.source.with_data(stored)) is not None:
            usable = usable & known
        return pixels.values, usable


def _chunks(source: Source) -> tuple[int, ...]:
    """Whole slices, unless the file says otherwise."""
    letters, shape = [letter for letter in source.axes if letter not in "CS"], spatial_shape(source)
    return tuple(source.chunks.get(letter, size) for letter, size in zip(letters, (1, *shape[1:]), strict=True))
