"""The update schedule that follows from a model's reach.

An image is flattened with padded strides, and a site's colour is its flat position modulo the number of
colours. A vector of sites of one colour is redrawn at once, which is exact if no two of them interact.
"""

from collections.abc import Sequence

import numpy as np

from mottle.kernels.simd import LANES

Shape = tuple[int, ...]


def find_colouring(shapes: Sequence[Shape], offsets: np.ndarray) -> tuple[int, list[np.ndarray]]:
    """The number of colours, and each image's strides, for sites that interact at `offsets`, (n, ndim)."""
    reach = np.abs(offsets).max(0)
    colours = 2
    while True:
        strides = {}
        for shape in set(shapes):
            if (found := _strides(np.add(shape, reach), offsets, colours)) is None:
                break
            strides[shape] = found
        else:
            return colours, [strides[shape] for shape in shapes]
        colours += 1 + colours // 16


def _strides(padded: np.ndarray, offsets: np.ndarray, colours: int) -> np.ndarray | None:
    """The tightest strides that keep interacting sites out of one vector, if little more padding will do."""
    strides = np.ones(1, np.int64)
    for axis in reversed(range(len(padded) - 1)):
        least = padded[axis + 1] * strides[0]
        candidates = least + np.arange(min(colours, max(2, least // 4)))
        inner = offsets[~offsets[:, :axis].any(1) & offsets.any(1), axis:]
        distance = np.multiply.outer(candidates, inner[:, 0]) + inner[:, 1:] @ strides
        clashes = ((distance % colours == 0) & (np.abs(distance) < colours * LANES)).any(1)
        if clashes.all():
            return None
        strides = np.insert(strides, 0, candidates[clashes.argmin()])
    return strides
