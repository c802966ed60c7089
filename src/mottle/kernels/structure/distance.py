"""The Euclidean distance transform, and the balls that it inscribes. Volumes are C-ordered; an image is one slice."""

import numpy as np

from mottle.kernels.jit import kernel

_FAR = 1 << 30


@kernel
def scan_rows(open_pixels: np.ndarray, step: float, out: np.ndarray) -> None:
    """The first pass of the transform: the squared distance along each row to the nearest pixel that is not open."""
    width, size = open_pixels.shape[1], np.float32(step)
    behind = np.empty(width, np.float32)
    for line in range(len(open_pixels)):
        flags, row = open_pixels[line], out[line]
        forward = backward = np.int32(_FAR)
        for x in range(width):
            forward = np.int32((forward + 1) * flags[x])
            backward = np.int32((backward + 1) * flags[np.uint64(width - 1 - x)])
            row[x], behind[np.uint64(width - 1 - x)] = forward, backward
        for x in range(width):
            nearer = row[x] if row[x] < behind[x] else behind[x]
            row[x] = (nearer * size) ** 2 if nearer < _FAR else np.float32(np.inf)


@kernel
def spread_squares(squares: np.ndarray, step: float, out: np.ndarray) -> None:
    """A further pass, along the second of four axes: `out` gets the least of `squares` plus the offset squared.

    Whole rows are compared at once, and only as far as an offset can still win.
    """
    planes, length, lines, width = squares.shape
    for sheet in range(planes * lines):
        plane, line = sheet // lines, sheet % lines
        for here in range(length):
            row, given = out[plane, here, line], squares[plane, here, line]
            for x in range(width):
                row[x] = given[x]
            for offset in range(1, max(here + 1, length - here)):
                cost = np.float32((offset * step) ** 2)
                before = squares[plane, here - offset if offset <= here else here + offset, line]
                after = squares[plane, here + offset if here + offset < length else here - offset, line]
                undecided = np.int32(0)
                for x in range(width):
                    nearer = (before[x] if before[x] < after[x] else after[x]) + cost
                    undecided |= np.int32(row[x] > cost)
                    row[x] = nearer if nearer < row[x] else row[x]
                if not undecided:
                    break


@kernel
def mark_ridge(squares: np.ndarray, quantum: float, needed: np.ndarray, ridge: np.ndarray) -> None:
    """Mark the voxels whose ball lies within no neighbour's.

    A neighbour's squared radius must exceed `needed[ceil(square / quantum), 4 |dz| + 2 |dy| + |dx|]` to hold it.
    """
    depth, height, width = squares.shape
    for z in range(depth):
        for y in range(height):
            line, marks = squares[z, y], ridge[z, y]
            zs, ys = (max(z - 1, 0), min(z + 1, depth - 1)), (max(y - 1, 0), min(y + 1, height - 1))
            a, b, c, d = squares[z, ys[0]], squares[z, ys[1]], squares[zs[0], y], squares[zs[1], y]
            e, f, g, h = squares[zs[0], ys[0]], squares[zs[0], ys[1]], squares[zs[1], ys[0]], squares[zs[1], ys[1]]
            most = np.empty((4, width + 2), np.float32)
            most[:, 0] = most[:, -1] = 0
            for x in range(width):
                most[0, x + 1] = line[x]
                most[1, x + 1] = max(a[x], b[x])
                most[2, x + 1] = max(c[x], d[x])
                most[3, x + 1] = max(max(e[x], f[x]), max(g[x], h[x]))
            for x in range(width):
                held = line[x] == 0
                if not held:
                    row = int(np.ceil(line[x] / quantum))
                    for kind in range(4):
                        held |= most[kind, x + 1] > needed[row, 2 * kind]
                        held |= max(most[kind, x], most[kind, x + 2]) > needed[row, 2 * kind + 1]
                marks[x] = not held


@kernel
def paint_balls(centres: np.ndarray, squares: np.ndarray, steps: np.ndarray, out: np.ndarray) -> None:
    """Give each voxel of `out` the largest of the `squares` whose open balls about the flat `centres` hold it.

    The squares must fall. Painted voxels are bits, so a ball pays only a word for each row that it adds nothing to.
    """
    depth, height, width = out.shape
    words = (width + 63) // 64
    painted, flat = np.zeros(depth * height * words, np.uint64), out.reshape(-1)
    one, ones = np.uint64(1), ~np.uint64(0)
    reach, last = np.zeros((depth, height), np.int64), np.float32(-1)
    rows, planes = np.zeros(depth, np.int64), 0
    for ball in range(len(centres)):
        square = squares[ball]
        if square != last:
            last, planes, room = square, 0, square * (1 - 1e-6)
            while planes < depth and room > (planes * steps[0]) ** 2:
                left = room - (planes * steps[0]) ** 2
                rows[planes] = min(int(np.sqrt(left) / steps[1]), height - 1)
                for dy in range(rows[planes] + 1):
                    reach[planes, dy] = int(np.sqrt(max(left - (dy * steps[1]) ** 2, 0)) / steps[2])
                planes += 1
        z0, y0, x0 = centres[ball] // (height * width), centres[ball] // width % height, centres[ball] % width
        for z in range(max(z0 - planes + 1, 0), min(z0 + planes, depth)):
            dz = abs(z - z0)
            for y in range(max(y0 - rows[dz], 0), min(y0 + rows[dz] + 1, height)):
                half = reach[np.uint64(dz), np.uint64(abs(y - y0))]
                start, end, line = max(x0 - half, 0), min(x0 + half, width - 1), z * height + y
                word, span = start >> 6, ones << np.uint64(start & 63)
                while True:
                    if word == end >> 6:
                        span &= ones >> np.uint64(63 - (end & 63))
                    at = np.uint64(line * words + word)
                    fresh = span & ~painted[at]
                    painted[at] |= span
                    while fresh:
                        lowest = fresh & (~fresh + one)
                        # The exponent of a power of two, as a float, is the place of its bit.
                        bit = (np.float64(lowest).view(np.int64) >> 52) - 1023
                        flat[np.uint64(line * width + 64 * word + bit)] = square
                        fresh ^= lowest
                    if word == end >> 6:
                        break
                    word, span = word + 1, ones
