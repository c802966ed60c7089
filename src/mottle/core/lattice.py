"""The geometry of a pixel grid: shells of neighbours, and what lies at an offset."""

from collections.abc import Iterator, Sequence
from itertools import pairwise, product

import numpy as np

Offset = tuple[int, ...]
Window = tuple[slice, ...]
# The offsets that share one weight, with one of each ± pair.
Shell = tuple[Offset, ...]


def nearest_neighbours(ndim: int) -> tuple[Shell, ...]:
    """The one shell of the textbook Potts model."""
    return neighbour_shells(ndim, 1)


def neighbour_shells(ndim: int, reach: int, spacing: Sequence[float] | None = None) -> tuple[Shell, ...]:
    """The offsets of squared length up to `reach` pixels, nearest first.

    Offsets share a shell if a symmetry of the grid maps one onto the other, so axes of unequal
    `spacing` get weights of their own.
    """
    steps = relative_steps(spacing, ndim).round(1)
    side = range(-int(reach**0.5), int(reach**0.5) + 1)
    shells: dict[tuple[object, ...], list[Offset]] = {}
    for offset in product(side, repeat=ndim):
        if offset > (0,) * ndim and np.dot(offset, offset) <= reach:
            kind = sorted(zip(steps.tolist(), map(abs, offset), strict=True))
            shells.setdefault((round(float(np.sum((steps * offset) ** 2)), 6), *kind), []).append(offset)
    return tuple(tuple(shells[key]) for key in sorted(shells))


def pair_slices(offset: Sequence[int]) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
    """Indices of the first and the second pixels of all the pairs at `offset` within an array."""
    first = tuple(slice(max(-step, 0), -step if step > 0 else None) for step in offset)
    second = tuple(slice(max(step, 0), step if step < 0 else None) for step in offset)
    return first, second


def at_pixels(channels: np.ndarray, pixels: Sequence[np.ndarray]) -> np.ndarray:
    """The values, (C, n), of a (C, *shape) array at pixels given as an index array an axis."""
    return np.array([channel[tuple(pixels)] for channel in channels])


def within(channels: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`channels[:, mask]`, for which NumPy would first list the indices."""
    return np.array([channel[mask] for channel in channels])


def thinned(arrays: Sequence[np.ndarray], count: int) -> np.ndarray:
    """Evenly spaced pixels of several (layer, *shape) arrays, as (layer, n), where n is about `count` or fewer."""
    stride = sum(array[0].size for array in arrays) // count | 1
    return np.concatenate([array.reshape(len(array), -1)[:, ::stride] for array in arrays], axis=1)


def boxes(shape: Sequence[int], side: int, margin: int) -> Iterator[tuple[Window, Window, Window]]:
    """Boxes of about `side` that tile an array: each with its margin, its place within that, and itself."""
    cuts = [np.linspace(0, n, max(1, round(n / side)) + 1).astype(int).tolist() for n in shape]
    for spans in product(*map(pairwise, cuts)):
        outer = tuple(slice(max(start - margin, 0), end + margin) for start, end in spans)
        inner = tuple(slice(start - at.start, end - at.start) for (start, end), at in zip(spans, outer, strict=True))
        yield outer, inner, tuple(slice(*span) for span in spans)


def edge_pixels(labels: np.ndarray, inside: np.ndarray | None = None) -> np.ndarray:
    """Where a nearest neighbour has another value, and both are `inside`."""
    edges = np.zeros(labels.shape, bool)
    for offset in np.eye(labels.ndim, dtype=int).tolist():
        first, second = pair_slices(offset)
        differs = labels[first] != labels[second]
        if inside is not None:
            differs &= inside[first] & inside[second]
        edges[first] |= differs
        edges[second] |= differs
    return edges


def dilated(marked: np.ndarray, reach: Sequence[int]) -> np.ndarray:
    """The pixels within a box of `reach` about a marked one: many times quicker than SciPy's maximum filter."""
    marked = marked.copy()
    for unit, steps in zip(np.eye(marked.ndim, dtype=int).tolist(), reach, strict=True):
        first, second = pair_slices(unit)
        for _ in range(steps):
            pairs = marked[first] | marked[second]
            marked[first] = pairs
            marked[second] |= pairs
    return marked


def window_about(pixel: Sequence[int], shape: tuple[int, ...], size: int) -> Window:
    """A box of about `size` pixels within an array, as nearly a cube as the array allows."""
    sides, left = [0] * len(shape), float(size)
    for rank, axis in enumerate(np.argsort(shape)):
        sides[axis] = min(shape[axis], round(left ** (1 / (len(shape) - rank))))
        left /= sides[axis]
    corner = np.clip(np.subtract(pixel, np.floor_divide(sides, 2)), 0, np.subtract(shape, sides))
    return tuple(slice(int(start), int(start) + side) for start, side in zip(corner, sides, strict=True))


def sample_pixels(mask: np.ndarray, count: int, rng: np.random.Generator) -> tuple[np.ndarray, ...]:
    """The indices of up to `count` pixels in the mask."""
    if mask.size > count and mask.all():
        return np.unravel_index(np.sort(rng.integers(mask.size, size=count)), mask.shape)
    inside = np.flatnonzero(mask)
    return np.unravel_index(inside if inside.size <= count else np.sort(rng.choice(inside, count)), mask.shape)


def relative_steps(spacing: Sequence[float] | None, ndim: int) -> np.ndarray:
    """The length of a pixel along each axis, over the shortest."""
    return np.ones(ndim) if spacing is None else np.divide(spacing, min(spacing))


def equal_neighbours(channels: np.ndarray, mask: np.ndarray) -> float:
    """The share of adjacent pairs in the mask that have exactly one value."""
    first, second = pair_slices(np.eye(mask.ndim, dtype=int)[np.argmax(mask.shape)].tolist())
    pairs = mask[first] & mask[second]
    equal = (channels[:, *first] == channels[:, *second]).all(0)
    return np.count_nonzero(equal & pairs) / pairs.sum() if pairs.any() else 1.0
