"""The Exif orientation: a turn that photo viewers apply to a picture, and that ImageJ and napari do not."""

from dataclasses import replace

import numpy as np

from mottle.io.source import Source

# Each code as: swap rows and columns, then reverse the rows, then reverse the columns.
_TURNS = {2: (0, 0, 1), 3: (0, 1, 1), 4: (0, 1, 0), 5: (1, 0, 0), 6: (1, 0, 1), 7: (1, 1, 1), 8: (1, 1, 0)}


def swaps(code: int) -> bool:
    """Whether rows and columns change places."""
    return code in _TURNS and bool(_TURNS[code][0])


def upright(source: Source) -> Source:
    """Turned as its orientation asks. The metadata keep the code, so that maps can be stored as the picture is."""
    if source.orientation not in _TURNS or not {"Y", "X"} <= set(source.axes):
        return source
    swap, *reverse = _TURNS[source.orientation]
    y, x = source.axes.index("Y"), source.axes.index("X")
    order, steps = list(range(len(source.shape))), dict(source.calibration.steps)
    if swap:
        order[y], order[x] = x, y
        steps |= {"Y": steps["X"], "X": steps["Y"]} if steps else {}
    return replace(
        source.turned(order, [order[axis] for axis, wanted in zip((y, x), reverse, strict=True) if wanted]),
        axes=source.axes,
        calibration=replace(source.calibration, steps=steps),
        orientation=1,
        metadata={**source.metadata, "orientation": source.orientation},
    )


def as_stored(values: np.ndarray, code: int) -> np.ndarray:
    """A view of upright values, whose last axes are rows and columns, as a file of this orientation holds them."""
    swap, *reverse = _TURNS.get(code, (0, 0, 0))
    values = np.flip(values, tuple(axis for axis, wanted in zip((-2, -1), reverse, strict=True) if wanted))
    return values.swapaxes(-2, -1) if swap else values
