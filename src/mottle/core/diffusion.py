"""Smoothing that stops at edges: the fast global smoother of Min and others (2014), a weighted least squares."""

import math
from collections.abc import Sequence

import numpy as np

from mottle.kernels.diffusion import diffuse_lines

_SHARES = 0.8, 0.2  # of the time, for each pass; a short last one removes the streaks that the first leaves
_STRIP = 32


class Diffusion:
    """`conductances` has an array for each axis, which joins each pixel to the next, from 0 at an edge to 1."""

    def __init__(self, conductances: Sequence[np.ndarray]) -> None:
        self._links = []
        for axis, links in enumerate(conductances):
            links = links.astype(np.float32)
            links[(slice(None),) * axis + (-1,)] = 0
            self._links.append(links if axis < len(conductances) - 1 else _turned(links))

    def __call__(self, values: np.ndarray, reach: float) -> np.ndarray:
        """Layers, (n, *shape), each spread over about `reach` pixels."""
        values, last = values.astype(np.float32), len(self._links) - 1
        for share in _SHARES:
            for axis, links in enumerate(self._links):
                # The last axis is turned, so that its lines too lie side by side in memory.
                lines = _turned(values) if axis == last else values
                along = min(axis, last - 1)
                shape = math.prod(links.shape[:along]), links.shape[along], -1
                links = links.reshape(shape)
                diffuse_lines(lines.reshape(len(lines), *links.shape), links, np.float32(share * reach**2 / 2))
                values = _turned(lines) if axis == last else lines
        return values


def _turned(values: np.ndarray) -> np.ndarray:
    """With the last two axes exchanged. NumPy's copy of whole planes is slow if their side is a power of two."""
    turned = np.empty(values.swapaxes(-1, -2).shape, values.dtype)
    for first in range(0, values.shape[-2], _STRIP):
        turned[..., first : first + _STRIP] = values[..., first : first + _STRIP, :].swapaxes(-1, -2)
    return turned
