"""Separable convolution, with the sums kept in registers."""

import numpy as np

from mottle.kernels.jit import helper, kernel
from mottle.kernels.simd import HALF, load_half, store


@helper
def _combine(values: np.ndarray, starts: np.ndarray, weights: np.ndarray, result: np.ndarray, span: tuple) -> None:
    """A weighted sum of runs of `values`, which begin at `starts`. `span` is its place and length in `result`."""
    first, length = span
    if length < HALF:
        for x in range(length):
            total = weights[0] * values[np.uint64(starts[0] + x)]
            for tap in range(1, len(weights)):
                total += weights[tap] * values[np.uint64(starts[tap] + x)]
            result[np.uint64(first + x)] = total
        return
    for ahead in range(0, length, HALF):
        x = min(ahead, length - HALF)  # the last vector overlaps the one before
        totals = load_half(values, starts[0] + x) * weights[0]
        for tap in range(1, len(weights)):
            totals += load_half(values, starts[tap] + x) * weights[tap]
        store(result, first + x, totals)


@helper
def _across(values: np.ndarray, axis: tuple, place: tuple, scratch: tuple, result: np.ndarray, length: int) -> None:
    """One plane or line of the convolution along an outer axis. `place` is where that axis starts, and which one."""
    (taps, sources), (first, x), (starts, weights), used = axis, place, scratch, 0
    for tap in range(len(taps)):
        starts[used], weights[used] = first + sources[x + tap] * length, taps[tap]
        used += sources[x + tap] >= 0
    _combine(values, starts, weights[:used], result, (0, length))


@kernel
def convolve(values: np.ndarray, taps: tuple, sources: tuple, result: np.ndarray) -> None:
    """Fill `result` with the convolution along the last three axes, a plane at a time. Both arrays are flat.

    `sources` extend each axis by the reach of its taps: an entry is an index into it, or -1 for a zero.
    """
    depth, height, width = [len(sources[axis]) - len(taps[axis]) + 1 for axis in range(3)]
    most, reach, area = max(len(taps[0]), len(taps[1])), len(taps[2]) // 2, height * width
    scratch, steps = (np.empty(most, np.int64), np.empty(most, values.dtype)), np.arange(len(taps[2]))
    plane = np.empty(area if depth > 1 else 0, values.dtype)
    line = np.zeros(1 + len(sources[2]), values.dtype)
    inner = line[reach:]
    for first in range(0, len(values), depth * area):
        for z in range(depth):
            if depth > 1:
                _across(values, (taps[0], sources[0]), (first, z), scratch, plane, area)
            rows = plane if depth > 1 else values[first:]
            for y in range(height):
                _across(rows, (taps[1], sources[1]), (0, y), scratch, inner, width)
                for x in range(reach):
                    for at in (x, len(sources[2]) - 1 - x):
                        line[at] = inner[sources[2][at]]  # the last entry stays 0
                _combine(line, steps, taps[2], result, (first + z * area + y * width, width))
