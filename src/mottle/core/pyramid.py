"""Moving arrays between resolutions. Spatial axes come last, and a side need not be a multiple of a block."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.kernels.texture import double

Block = tuple[int, ...]


@dataclass(frozen=True)
class Pyramid:
    """The block of pixels that one site stands for at each level, and the proportions of a pixel."""

    blocks: tuple[Block, ...]
    spacing: tuple[float, ...]

    @classmethod
    def following(cls, shape: Sequence[int], spacing: Sequence[float], levels: int) -> "Pyramid":
        """Each level halves the axes on which sites are shortest, so that they tend to cubes. Thin axes are spared."""
        blocks = [np.ones(len(shape), int)]
        for _ in range(levels):
            sides, roomy = blocks[-1] * np.array(spacing, float), np.array(shape) >= 8 * blocks[-1]
            blocks.append(blocks[-1] << (roomy & (sides < 1.5 * sides[roomy].min(initial=np.inf))))
        return cls(tuple(tuple(block.tolist()) for block in blocks), tuple(map(float, spacing)))

    @classmethod
    def checked(cls, blocks: np.ndarray, spacing: np.ndarray) -> "Pyramid":
        """A pyramid from a stored model."""
        if not (len(blocks) < 16 and np.all(blocks[0] == 1) and np.isin(blocks[1:] / blocks[:-1], (1, 2)).all()):
            raise ValueError("its levels do not halve one another.")
        if spacing.min() <= 0:
            raise ValueError("its pixels have no size.")
        return cls(tuple(map(tuple, blocks.astype(int).tolist())), tuple(spacing.tolist()))

    def ratio(self, fine: int, coarse: int) -> Block:
        """The block of sites at level `fine` that make one at level `coarse`."""
        return tuple(big // small for small, big in zip(self.blocks[fine], self.blocks[coarse], strict=True))

    def size(self, level: int) -> int:
        """The pixels in one site."""
        return int(np.prod(self.blocks[level]))

    def faces(self, level: int) -> np.ndarray:
        """The area of a site's face across each axis, as a share of the usual one and at most 1."""
        areas = 1 / np.multiply(self.blocks[level], self.spacing)
        return np.minimum(areas / np.median(areas), 1)

    def shape(self, pixels: Sequence[int], level: int) -> tuple[int, ...]:
        """The shape at `level` of an image of this shape."""
        return tuple(-(-side // step) for side, step in zip(pixels, self.blocks[level], strict=True))


def binned(values: np.ndarray, block: Block, combine: np.ufunc = np.add) -> np.ndarray:
    """The sum, or another combination, over each block."""
    for axis, step in enumerate(block, values.ndim - len(block)):
        if step > 1:
            lead = (slice(None),) * axis
            total = values[*lead, ::step].copy()
            for first in range(1, step):
                part = values[*lead, first::step]
                combine(total[*lead, : part.shape[axis]], part, out=total[*lead, : part.shape[axis]])
            values = total
    return values


def spread(values: np.ndarray, block: Block, shape: Sequence[int]) -> np.ndarray:
    """Each value repeated over its block, cut to `shape`."""
    for axis in range(-1, -len(block) - 1, -1):
        if block[axis] > 1:
            values = values.repeat(block[axis], axis)
    return _cut(values, shape)


def interpolated(values: np.ndarray, block: Block, shape: Sequence[int]) -> np.ndarray:
    """As `spread`, but smooth. The sides of `block` are powers of two."""
    for axis in range(-1, -len(block) - 1, -1):
        for _ in range(block[axis].bit_length() - 1):
            values = _doubled(values, values.ndim + axis)
    return _cut(values, shape)


def _cut(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    return values[tuple(map(slice, (*values.shape[: -len(shape)], *shape)))]


def _doubled(values: np.ndarray, axis: int) -> np.ndarray:
    side, lead, rest = values.shape[axis], values.shape[:axis], values.shape[axis + 1 :]
    result = np.empty((math.prod(lead), 2 * side, math.prod(rest)), np.float32)
    double(np.ascontiguousarray(values, np.float32).reshape(len(result), side, -1), result)
    return result.reshape(*lead, 2 * side, *rest)
