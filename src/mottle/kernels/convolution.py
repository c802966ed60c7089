"""Convolution along one axis, with the sums kept in registers."""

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


@kernel
def convolve(values: np.ndarray, taps: np.ndarray, sources: np.ndarray, inner: int, result: np.ndarray) -> None:
    """Fill `result` with the convolution along the axis whose entries lie `inner` apart. Both arrays are flat.

    `sources` extends that axis by the reach of the taps: each entry is an index into it, or -1 for a zero.
    """
    reach = len(taps) // 2
    side = len(sources) - 2 * reach
    line, weights, starts = np.empty(len(sources), values.dtype), np.empty_like(taps), np.empty(len(taps), np.int64)
    for first in range(0, len(values), side * inner):
        if inner == 1:
            for x in range(side):
                line[np.uint64(reach + x)] = values[np.uint64(first + x)]
            for x in range(reach):
                for at in (x, len(sources) - 1 - x):
                    line[at] = values[first + sources[at]] if sources[at] >= 0 else 0
            for tap in range(len(taps)):
                starts[tap] = tap
            _combine(line, starts, taps, result, (first, side))
            continue
        for x in range(side):
            used = 0
            for tap in range(len(taps)):
                starts[used], weights[used] = first + sources[x + tap] * inner, taps[tap]
                used += sources[x + tap] >= 0
            _combine(values, starts, weights[:used], result, (first + x * inner, inner))
