"""Tallies along lines. Labels are uint8, with 0 outside the mask; the caller allocates the outputs."""

import numpy as np

from mottle.kernels.jit import helper, kernel


@kernel
def tally_crossings(flat: np.ndarray, step: int, found: np.ndarray, halves: np.ndarray) -> int:
    """Add to `halves[a, b]` the pairs `step` apart with unlike labels, in halves of a pair.

    A pair counts two halves, and one more for each end whose other neighbour is outside the mask, since it stands in
    for that missing pair. `flat` has a step of zeros before it and two after; `found` is scratch.
    Returns how many pixels have a neighbour.
    """
    paired = 0
    for start in range(step, flat.size - 2 * step, found.size):
        size = min(found.size, flat.size - 2 * step - start)
        before, here, there, beyond = flat[start - step :], flat[start:], flat[start + step :], flat[start + 2 * step :]
        for i in range(size):
            paired += (here[i] != 0) & ((before[i] | there[i]) != 0)
        count = np.uint64(0)
        for i in range(size):  # gathered first, as a branch on each pixel would mispredict
            found[count] = i
            count += np.uint64(here[i] != there[i])
        for j in found[:count]:
            halves[here[j], there[j]] += 2 + (before[j] == 0) + (beyond[j] == 0)
    return paired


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
