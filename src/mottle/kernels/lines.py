"""Tallies along lines. Labels are uint8, with 0 outside the mask; the caller allocates the outputs."""

import numpy as np

from mottle.kernels.jit import helper, kernel
from mottle.kernels.simd import LANES, bits, count_bits, load, lowest_bit


@kernel
def tally_crossings(flat: np.ndarray, step: int, halves: np.ndarray) -> int:
    """Add to `halves[a, b]` the pairs `step` apart with unlike labels, in halves of a pair.

    A pair counts two halves, and one more for each end whose other neighbour is outside the mask, since it stands in
    for that missing pair. `flat` has a step of zeros before it and two after.
    Returns how many pixels have a neighbour.
    """
    paired, end = 0, flat.size - 2 * step
    tail = end - max(end - step, 0) % LANES
    for start in range(step, tail, LANES):
        here, there = load(flat, start), load(flat, start + step)
        paired += count_bits(bits(here != 0) & bits((load(flat, start - step) | there) != 0))
        unlike = bits(here != there)
        while unlike:
            _add_pair(flat, start + lowest_bit(unlike), step, halves)
            unlike &= unlike - 1
    for at in range(tail, end):
        paired += flat[at] != 0 and (flat[at - step] | flat[at + step]) != 0
        if flat[at] != flat[at + step]:
            _add_pair(flat, at, step, halves)
    return paired


@helper
def _add_pair(flat: np.ndarray, at: int, step: int, halves: np.ndarray) -> None:
    before, here, there, beyond = np.uint64(at - step), np.uint64(at), np.uint64(at + step), np.uint64(at + 2 * step)
    halves[flat[here], flat[there]] += 2 + (flat[before] == 0) + (flat[beyond] == 0)


@kernel
def tally_chords(lines: np.ndarray, ends: np.ndarray, counts: np.ndarray) -> None:
    """Add to `counts[label, length]` the runs along each row that lie between two other phases.

    Row 0 of `counts` gets the lengths of the stretches within the mask instead. `ends` is scratch.
    """
    for row in range(lines.shape[0]):
        line = lines[row]
        start, entered = 0, 0
        for run in range(_find_ends(line, ends)):
            end = ends[run]
            if line[start] == 0:
                entered = end
            elif end == line.size or line[end] == 0:
                counts[0, end - entered] += 1
            elif start != entered:
                counts[line[start], end - start] += 1
            start = end


@helper
def _find_ends(line: np.ndarray, ends: np.ndarray) -> int:
    at = np.uint64(0)
    following = line[1:]
    for x in range(following.size):
        ends[at] = x + 1
        at += np.uint64(line[x] != following[x])
    ends[at] = line.size
    return np.int64(at) + 1  # type: ignore[return-value]
