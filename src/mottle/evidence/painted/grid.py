"""The three resolutions of the painted method: pixels, cells of about 2 pixels a side, and patches of about 4."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import Window, relative_steps
from mottle.core.pyramid import Pyramid, binned, interpolated
from mottle.kernels.texture import diffuse

PIXELS, CELLS, PATCHES = range(3)


@dataclass(frozen=True)
class Resolutions:
    """Widths are given in pixels of the finest axis, whatever the level and the spacing."""

    pyramid: Pyramid

    @classmethod
    def of(cls, shape: Sequence[int], spacing: Sequence[float] | None) -> "Resolutions":
        return cls(Pyramid.following(shape, relative_steps(spacing, len(shape)).tolist(), PATCHES))

    def steps(self, level: int) -> np.ndarray:
        return np.multiply(self.pyramid.blocks[level], self.pyramid.spacing)

    def blur(self, values: np.ndarray, sd: float, level: int) -> np.ndarray:
        return blurred(values, (sd / self.steps(level)) ** 2)

    def coarser(self, values: np.ndarray, source: int, target: int) -> np.ndarray:
        """The mean over each block."""
        block = self.pyramid.ratio(source, target)
        sides = zip(values.shape[-len(block) :], block, strict=True)
        counts = [np.minimum(step, side - np.arange(0, side, step)).astype(np.float32) for side, step in sides]
        return binned(values, block) / reduce(np.multiply.outer, counts)

    def finer(self, values: np.ndarray, source: int, target: int, shape: Sequence[int]) -> np.ndarray:
        return interpolated(values, self.pyramid.ratio(target, source), shape)

    def window(self, pixels: Window, level: int) -> Window:
        """The sites that hold a window of pixels."""
        spans = zip(pixels, self.pyramid.blocks[level], strict=True)
        return tuple(slice(span.start // step, -(-span.stop // step)) for span, step in spans)

    def widened(self, window: Window, margin: int, shape: Sequence[int]) -> Window:
        """A window of pixels with a margin, out to whole patches."""
        parts = zip(window, margin / self.steps(PIXELS), self.pyramid.blocks[PATCHES], shape, strict=True)
        return tuple(
            slice(max(int(span.start - reach) // step * step, 0), min(-(-int(span.stop + reach) // step) * step, side))
            for span, reach, step, side in parts
        )


def diffused(values: np.ndarray, links: np.ndarray) -> np.ndarray:
    """Smooth (n, *shape) values within regions but not across their edges (Gastal and Oliveira's recursive filter).

    links[axis] says how much of each site's value passes to the next along that axis, from 0 to 1.
    """
    values = np.array(values, np.float32, order="C")
    for axis, passing in enumerate(links):
        lines = int(np.prod(passing.shape[:axis])), passing.shape[axis], -1
        diffuse(values.reshape(len(values), *lines), np.ascontiguousarray(passing).reshape(lines))
    return values
