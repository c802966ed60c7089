"""Tallies of label images. Labels are uint8, with 0 outside the mask; the caller allocates the outputs."""

import numpy as np

from mottle.kernels.compiling import helper, kernel

# Bits of a region's `contact`: two for the ends of each axis, then one for the mask's edge.
MASK_CONTACT = 64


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
        for run in range(_find_ends(line, ends, 0)):
            end = ends[run]
            if line[start] == 0:
                entered = end
            elif end == line.size or line[end] == 0:
                counts[0, end - entered] += 1
            elif start != entered:
                counts[line[start], end - start] += 1
            start = end


@kernel
def join_runs(
    labels: np.ndarray,
    first: np.ndarray,
    ends: np.ndarray,
    parent: np.ndarray,
    phase: np.ndarray,
    size: np.ndarray,
    contact: np.ndarray,
) -> None:
    """Join the runs of a volume's rows into regions that share faces.

    `first` gets each row's first run; the other arrays have an entry a run and one to spare. A region's totals end in
    its first run, and the `size` of the others is 0.
    """
    depth, height, width = labels.shape
    first[0] = 0
    for z in range(depth):
        for y in range(height):
            row, line = z * height + y, labels[z, y]
            first[row + 1] = _find_ends(line, ends, first[row])
            sides = (z == 0) + 2 * (z == depth - 1) + 4 * (y == 0) + 8 * (y == height - 1)
            start = 0
            for run in range(first[row], first[row + 1]):
                end = ends[run]
                masked = (start > 0 and line[start - 1] == 0) or (end < width and line[end] == 0)
                parent[run], phase[run], size[run] = run, line[start], end - start
                contact[run] = sides + 16 * (start == 0) + 32 * (end == width) + MASK_CONTACT * masked
                start = end
            if y > 0:
                _join_rows(first[row], first[row - 1], width, ends, parent, phase, contact)
            if z > 0:
                _join_rows(first[row], first[row - height], width, ends, parent, phase, contact)
    for run in range(first[depth * height] - 1, -1, -1):
        if parent[run] != run:
            size[parent[run]] += size[run]
            contact[parent[run]] |= contact[run]
            size[run] = 0


@helper
def _find_ends(line: np.ndarray, ends: np.ndarray, count: int) -> int:
    at = np.uint64(count)
    following = line[1:]
    for x in range(following.size):
        ends[at] = x + 1
        at += np.uint64(line[x] != following[x])
    ends[at] = line.size
    return np.int64(at) + 1  # type: ignore[return-value]


@helper
def _join_rows(
    a: int, b: int, width: int, ends: np.ndarray, parent: np.ndarray, phase: np.ndarray, contact: np.ndarray
) -> None:
    while True:
        if phase[a] == phase[b]:
            root_a, root_b = _root(parent, a), _root(parent, b)
            parent[max(root_a, root_b)] = min(root_a, root_b)
        elif phase[a] == 0 or phase[b] == 0:
            contact[a] |= MASK_CONTACT
            contact[b] |= MASK_CONTACT
        end_a, end_b = ends[a], ends[b]
        if end_a == width and end_b == width:
            return
        a += end_a <= end_b
        b += end_b <= end_a


@helper
def _root(parent: np.ndarray, run: int) -> int:
    while parent[run] != run:
        parent[run] = parent[parent[run]]
        run = parent[run]
    return run
