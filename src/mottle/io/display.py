"""From stored values to the picture that a viewer shows."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.core.records import Notice
from mottle.io.source import Source


@dataclass(frozen=True, eq=False)
class Pixels:
    """Values with a letter for each axis, and their opacity where the file has one."""

    values: np.ndarray
    axes: str
    alpha: np.ndarray | None = None

    @property
    def channel_axis(self) -> int | None:
        """The position of the channels or colour samples."""
        return next((index for index, letter in enumerate(self.axes) if letter in "CS"), None)

    @property
    def channels(self) -> np.ndarray:
        """A view as (channel, *shape)."""
        return self.values[None] if self.channel_axis is None else np.moveaxis(self.values, self.channel_axis, 0)

    @property
    def spatial_axes(self) -> str:
        """The letters of the spatial axes."""
        return self.axes.replace("C", "").replace("S", "")


def shown(source: Source, stored: np.ndarray) -> Pixels:
    """With the palette looked up, opacity set apart and min-is-white reversed."""
    if source.palette is not None:
        return _looked_up(source, stored, source.palette)
    pixels = Pixels(stored, source.axes)
    if source.alpha and "S" in source.axes:
        *colours, alpha = pixels.channels
        if len(colours) == 1:
            pixels = Pixels(colours[0], pixels.spatial_axes, alpha)
        else:
            pixels = Pixels(np.moveaxis(pixels.channels[:-1], 0, source.axes.index("S")), source.axes, alpha)
    if source.white is not None:
        pixels = replace(pixels, values=_reversed(pixels.values, source.white))
    return pixels


def _reversed(values: np.ndarray, white: float) -> np.ndarray:
    if values.dtype == bool:
        return ~values
    if np.isnan(white):
        finite = values[np.isfinite(values)]
        white = finite.min() + finite.max() if finite.size else 0
    return values.dtype.type(white) - values


def _looked_up(source: Source, stored: np.ndarray, palette: np.ndarray) -> Pixels:
    indices = stored.view(np.uint8) if stored.dtype == bool else stored
    alpha = palette[:, 3][indices] if palette.shape[1] == 4 else None
    colours = palette[:, :3]
    if (colours == colours[:, :1]).all():
        return Pixels(colours[:, 0][indices], source.axes, alpha)
    # A smooth table, such as ImageJ's Fire, is false colour on measured values.
    if source.tinted and np.abs(np.diff(colours.astype(int), axis=0)).mean() < 4 and colours[-1].any():
        return Pixels(stored, source.axes, alpha)
    return Pixels(colours[indices], source.axes + "S", alpha)


def without_colour(pixels: Pixels, lossy: bool) -> tuple[Pixels, np.ndarray | None, tuple[Notice, ...]]:
    """Grey that was saved as colour, as one channel, with a mask that leaves out anything drawn on it in colour."""
    if "S" not in pixels.axes or len(pixels.channels) != 3:
        return pixels, None, ()
    red, green, blue = pixels.channels
    coloured = (red != green) | (red != blue)
    if pixels.alpha is not None:
        coloured &= pixels.alpha != 0
    grey = Pixels(np.ascontiguousarray(red), pixels.spatial_axes, pixels.alpha)
    if not (count := np.count_nonzero(coloured)):
        return grey, None, ()
    from mottle.io.annotations import are_drawn  # it brings SciPy with it

    if not are_drawn(pixels.channels, coloured, lossy):
        return pixels, None, ()
    text = f"{count} coloured pixels in a grey picture were taken for annotations; they have label 0."
    return grey, ~coloured, (Notice("annotations", text),)
