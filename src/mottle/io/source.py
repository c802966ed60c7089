"""What a file's header says, apart from its pixels."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from mottle.core.records import Notice
from mottle.io.calibration import PixelSize
from mottle.io.lazy import Fetch, Window, sides


@dataclass(frozen=True)
class Request:
    """What the user says about a file that its header cannot."""

    select: str | None = None
    shape: Sequence[int] | None = None
    dtype: DTypeLike | None = None
    offset: int = 0
    alone: bool = False  # one slice of a folder, though its header may describe the others too
    overlay: bool = False  # a mask or scribbles, whose values are no measurements


@dataclass(frozen=True, eq=False)
class Source:
    """An image whose header has been read. It holds no open file, and only `read` touches the pixels.

    Attributes
    ----------
    axes : str
        A letter for each stored axis: Z, Y and X are spatial, C is channels, S is the samples of a colour or of grey
        with alpha, T is time and Q is unknown.
    read : callable
        Returns the values as stored, with `shape` and `dtype`.
    palette : ndarray, (n, 3) or (n, 4), optional
        The colour, and perhaps the alpha, of each stored value.
    white : float, optional
        Where 0 is shown white, the stored value that is shown black; NaN for floats, which span their own range.
    tinted : bool
        The palette or inversion is only a way to display the values, as with ImageJ's look-up tables.
    alpha : bool
        The last sample is opacity.
    orientation : int
        The Exif code of the turn that a viewer applies, or 0 if the file states none.
    picture : bool
        The format is one in which microscopes burn a data bar into the pixels.
    picture_rows : int, optional
        The number of rows above the data bar, where the header gives it.
    metadata : mapping
        What a writer needs to give the format back, as plain JSON values.
    part : callable, optional
        Returns the stored values within a window, if the format allows that.
    chunks : mapping
        The side, by axis, of the pieces that the file is stored in, unless they are slices.
    from_array : bool
        The axes are in the order of some program's array, and their letters are a guess.
    series : str
        What the frames along T are.
    """

    format: str
    shape: tuple[int, ...]
    dtype: np.dtype
    axes: str
    read: Callable[[], np.ndarray]
    calibration: PixelSize = field(default_factory=PixelSize)
    palette: np.ndarray | None = None
    white: float | None = None
    tinted: bool = False
    alpha: bool = False
    nodata: float | None = None
    read_mask: Callable[[], np.ndarray] | None = None
    orientation: int = 0
    lossy: bool = False
    picture: bool = False
    picture_rows: int | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()
    part: Fetch | None = None
    chunks: Mapping[str, int] = field(default_factory=dict)
    from_array: bool = False
    series: str = "a time series"

    def with_axes(self, letters: str) -> "Source":
        """With axes that are known, and no longer a guess."""
        notices = tuple(notice for notice in self.notices if notice.code != "axes-guessed")
        return replace(self, axes=letters, notices=notices, from_array=False)

    def mapped(self, change: Callable[[np.ndarray], np.ndarray]) -> "Source":
        """With a change to each value, however it is read."""
        part = self.part
        return replace(self, read=lambda: change(self.read()), part=part and (lambda window: change(part(window))))

    def at(self, places: Mapping[int, int]) -> "Source":
        """Without the axes that `places` holds, each of which is fixed at an index."""
        kept, whole = [axis for axis in range(len(self.shape)) if axis not in places], self.part

        def part(window: Window) -> np.ndarray:
            assert whole is not None
            spans = dict(zip(kept, window, strict=True)) | {axis: slice(n, n + 1) for axis, n in places.items()}
            return whole(tuple(spans[axis] for axis in sorted(spans))).reshape(sides(window))

        def read() -> np.ndarray:
            stored = self.read()
            values = stored[tuple(places.get(axis, slice(None)) for axis in range(len(self.shape)))]
            return values if values.size == stored.size else values.copy()

        shape, axes = tuple(self.shape[axis] for axis in kept), "".join(self.axes[axis] for axis in kept)
        return replace(self, shape=shape, axes=axes, read=read, part=whole and part)

    def turned(self, order: Sequence[int], flipped: Sequence[int] = ()) -> "Source":
        """With the `flipped` axes reversed, and then all the axes in another order."""
        if list(order) == sorted(order) and not flipped:
            return self
        whole, read_mask = self.part, self.read_mask
        spatial = [axis for axis, letter in enumerate(self.axes) if letter not in "CS"]

        def turn(values: np.ndarray, axes: Sequence[int] = range(len(order))) -> np.ndarray:
            values = np.flip(values, tuple(map(axes.index, flipped)))
            return np.ascontiguousarray(values.transpose([axes.index(axis) for axis in order if axis in axes]))

        def part(window: Window) -> np.ndarray:
            assert whole is not None
            spans = [window[order.index(axis)] for axis in range(len(order))]
            for axis in flipped:
                spans[axis] = slice(self.shape[axis] - spans[axis].stop, self.shape[axis] - spans[axis].start)
            return turn(whole(tuple(spans)))

        return replace(
            self,
            shape=tuple(self.shape[axis] for axis in order),
            axes="".join(self.axes[axis] for axis in order),
            read=lambda: turn(self.read()),
            read_mask=read_mask and (lambda: turn(read_mask(), spatial)),
            part=whole and part,
        )

    def with_data(self, stored: np.ndarray) -> np.ndarray | None:
        """Where every channel of the stored values has data, if the file marks any pixels as having none."""
        if self.read_mask is not None:
            return self.read_mask()
        if self.nodata is None:
            return None
        return (stored != self.nodata).all(tuple(index for index, letter in enumerate(self.axes) if letter in "CS"))
