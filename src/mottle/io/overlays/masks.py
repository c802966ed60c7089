"""Masks, as Fiji, napari and paint programs save them."""

from collections.abc import Callable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io.display import Pixels, shown
from mottle.io.lazy import LazyArray, Window, is_lazy
from mottle.io.overlays.alignment import open_overlay, slice_axis
from mottle.io.parts import can_stay_on_disk, lazy_flags, slice_window, stored_part
from mottle.io.source import Source


def read_mask(path: str | PathLike[str], image: Image) -> np.ndarray:
    """Read which pixels of an image to use.

    Parameters
    ----------
    path : path
        An image, whose zero, black or transparent pixels are left out; or Fiji's selections, as .roi or .zip.
        A flat mask applies to every slice of a volume.
    image : Image
        The mask is laid on its axes.

    Returns
    -------
    ndarray of bool
        Of the image's spatial shape. The mask of a lazy image is lazy too.
    """
    path = Path(path)
    if path.suffix.lower() in (".roi", ".zip"):
        from mottle.io.overlays.selections import read_selections

        return _from_slices(image, read_selections(path, image))
    source = open_overlay(path, image, "mask", flat=True)
    if is_lazy(image.data) and can_stay_on_disk(source):
        return _lazy_mask(path, source, image.shape)
    painting = _Painting.of(source, source.read())
    marked = painting.marked(painting.rule())
    _check(path, marked.any(), marked.all(), painting.extremes())
    return marked if marked.ndim == len(image.shape) else _from_slices(image, lambda index: marked)


def _from_slices(image: Image, plane: Callable[[int], np.ndarray]) -> Any:
    if len(image.shape) == 2:
        return plane(0)
    axis = slice_axis(image)

    def fetch(window: Window) -> np.ndarray:
        within = window[:axis] + window[axis + 1 :]
        return np.stack([plane(index)[within] for index in range(window[axis].start, window[axis].stop)], axis)

    chunks = tuple(1 if index == axis else size for index, size in enumerate(image.shape))
    mask = LazyArray(image.shape, np.dtype(bool), fetch, chunks)
    return mask if is_lazy(image.data) else mask[:]


@dataclass(frozen=True)
class _Rule:
    """Where a fringe of grey ends, from what opacity paint counts, and whether paint of any colour does."""

    fringe: int | None
    opacity: int | None = None
    any_colour: bool = False


@dataclass(frozen=True, eq=False)
class _Painting:
    """A mask's pixels, or some of them."""

    pixels: Pixels
    known: np.ndarray | None
    lossy: bool

    @classmethod
    def of(cls, source: Source, stored: np.ndarray) -> "_Painting":
        # Fiji's binary masks hold 255 in the chosen part, though they may show it black.
        pixels = Pixels(stored, source.axes) if source.tinted else shown(source, stored)
        return cls(pixels, source.with_data(stored), source.lossy)

    def rule(self) -> _Rule:
        fringe, alpha = _fringe(self._values, self.lossy), self.pixels.alpha
        if alpha is None or alpha.all():
            return _Rule(fringe, None if alpha is None else 0)
        opacity = alpha.max() // 2
        return _Rule(fringe, opacity, not self.marked(_Rule(fringe, opacity)).any())

    def marked(self, rule: _Rule) -> np.ndarray:
        values = self._values
        marked = (values != 0) & (values == values) if rule.fringe is None else values > rule.fringe
        if self.known is not None:
            marked &= self.known
        if self.pixels.alpha is None or rule.opacity is None:
            return marked
        return (self.pixels.alpha > rule.opacity) & (marked | rule.any_colour)

    def extremes(self) -> set[tuple[float, ...]]:
        """The lowest and the highest value of each channel: one entry if the pixels are all alike."""
        return {tuple(end(channel) for channel in self.pixels.channels) for end in (np.min, np.max)}

    @property
    def _values(self) -> np.ndarray:
        return self.pixels.channels[0] if self.pixels.channel_axis is None else self.pixels.channels.max(0)


def _lazy_mask(path: Path, source: Source, shape: tuple[int, ...]) -> Any:
    """The slice nearest the middle that keeps some pixels and leaves out others shows how the mask was painted."""
    some, every = False, True
    extremes: set[tuple[float, ...]] = set()
    for index in sorted(range(shape[0]), key=lambda index: abs(2 * index - shape[0])):
        painting = _Painting.of(source, stored_part(source, slice_window(shape, index)))
        marked = painting.marked(candidate := painting.rule())
        if marked.any():
            some, rule = True, candidate
        every, extremes = every and bool(marked.all()), extremes | painting.extremes()
        if some and not every:
            break
    _check(path, some, every, extremes)
    return lazy_flags(source, lambda window: _Painting.of(source, stored_part(source, window)).marked(rule))


def _check(path: Path, some: bool | np.bool_, every: bool | np.bool_, extremes: set[tuple[float, ...]]) -> None:
    if not some:
        raise InputError(f"The mask {path} is empty: it leaves no pixel to segment.")
    if every and len(extremes) > 1:
        raise InputError(
            f"The mask {path} has no zero, black or transparent pixel, so it is unclear what it leaves out."
        )


def _fringe(values: np.ndarray, lossy: bool) -> int | None:
    if values.dtype == np.uint8:
        nonzero, full = np.count_nonzero(values), np.count_nonzero(values == 255)
        # A soft brush and JPEG leave a fringe of grey round the white part.
        if lossy or (nonzero > full > nonzero / 2 and len(np.unique(values[(values > 0) & (values < 255)])) > 8):
            return values.max() // 2
    return None
