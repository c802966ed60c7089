"""Linear filters and a minimiser of Potts energies, for textures and strokes."""

import numpy as np

from mottle.kernels.jit import helper, kernel


@helper
def _add_scaled(total: np.ndarray, weight: np.float32, values: np.ndarray) -> None:
    for x in range(len(total)):
        total[x] += weight * values[x]


@helper
def _draw_toward(values: np.ndarray, others: np.ndarray, shares: np.ndarray) -> None:
    for x in range(len(values)):
        values[x] += shares[x] * (others[x] - values[x])


@kernel
def sum_responses(
    values: np.ndarray,
    row_starts: np.ndarray,
    steps: np.ndarray,
    weights: np.ndarray,
    inside: np.ndarray,
    targets: np.ndarray,
    squared: bool,
    line: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Add the size of each filter's response along each row of flat `values` to sums[filter, targets[row]].

    A row of `weights` has an entry for each of `steps`, then a constant. `line` is scratch space for one row.
    """
    for row in range(len(row_starts)):
        share = inside[row]
        for f in range(len(weights)):
            for x in range(len(line)):
                line[x] = weights[f, -1]
            for tap in range(len(steps)):
                if weights[f, tap] != 0:
                    _add_scaled(line, weights[f, tap], values[row_starts[row] + steps[tap] :])
            total = sums[f, targets[row]]
            for x in range(len(line)):
                total[x] += share[x] * (line[x] * line[x] if squared else abs(line[x]))


@kernel
def diffuse(values: np.ndarray, links: np.ndarray) -> None:
    """A recursive filter, forward and back, along axis 2 of `values`. `links` has their shape, less the first axis."""
    planes, outers, length, inner = values.shape
    for plane in range(planes):
        if inner == 1:
            # Each step waits for the one before, so several lines go side by side.
            rows, passing = values[plane].reshape(outers, length), links.reshape(outers, length)
            for first in range(0, outers, 6):
                for x in range(1, length):
                    for row in range(first, min(first + 6, outers)):
                        rows[row, x] += passing[row, x - 1] * (rows[row, x - 1] - rows[row, x])
                for x in range(length - 2, -1, -1):
                    for row in range(first, min(first + 6, outers)):
                        rows[row, x] += passing[row, x] * (rows[row, x + 1] - rows[row, x])
            continue
        for outer in range(outers):
            for x in range(1, length):
                _draw_toward(values[plane, outer, x], values[plane, outer, x - 1], links[outer, x - 1])
            for x in range(length - 2, -1, -1):
                _draw_toward(values[plane, outer, x], values[plane, outer, x + 1], links[outer, x])


@kernel
def double(values: np.ndarray, result: np.ndarray) -> None:
    """Interpolate linearly to twice as many sites along the middle of three axes."""
    last, near, far = values.shape[1] - 1, np.float32(0.75), np.float32(0.25)
    for outer in range(len(values)):
        if values.shape[2] == 1:
            row, line = values[outer].ravel(), result[outer].ravel()
            line[0], line[-1] = row[0], row[last]
            for x in range(last):
                line[2 * x + 1], line[2 * x + 2] = near * row[x] + far * row[x + 1], far * row[x] + near * row[x + 1]
            continue
        for x in range(2 * last + 2):
            here, other = values[outer, x // 2], values[outer, min(max(x // 2 + 2 * (x % 2) - 1, 0), last)]
            line = result[outer, x]
            for i in range(len(line)):
                line[i] = near * here[i] + far * other[i]


@kernel
def pass_messages(
    costs: np.ndarray,
    beside: np.ndarray,
    betas: np.ndarray,
    messages: np.ndarray,
    work: np.ndarray,
    labels: np.ndarray,
) -> int:
    """A backward and a forward pass of Kolmogorov's tree-reweighted message passing. Counts the labels changed.

    beside[site, 0, axis] is the next site along an axis and beside[site, 1, axis] the one before, or -1. An edge's
    one message is kept in `messages`, (site, axis, K), under its earlier site. `work` is (2, K) scratch space.
    """
    sites, classes = costs.shape
    changed = 0
    for way in range(1, -1, -1):
        for turn in range(sites):
            site = sites - 1 - turn if way else turn
            ahead = behind = 0
            for k in range(classes):
                work[0, k] = work[1, k] = costs[site, k]
            for axis in range(len(betas)):
                if beside[site, 0, axis] >= 0:
                    ahead += 1
                    for k in range(classes):
                        work[0, k] += messages[site, axis, k]
                        work[1, k] += messages[site, axis, k]
                earlier = beside[site, 1, axis]
                if earlier >= 0:
                    behind += 1
                    for k in range(classes):
                        work[0, k] += messages[earlier, axis, k]
                    work[1, labels[earlier]] -= betas[axis]
            if not way:
                best = 0
                for k in range(classes):
                    if work[1, k] < work[1, best]:
                        best = k
                changed += labels[site] != best
                labels[site] = best
            share = np.float32(1 / max(ahead, behind, 1))
            for axis in range(len(betas)):
                other = beside[site, way, axis]
                if other >= 0:
                    edge, least = min(site, other), np.float32(np.inf)
                    for k in range(classes):
                        work[1, k] = share * work[0, k] - messages[edge, axis, k]
                        least = min(least, work[1, k])
                    for k in range(classes):
                        messages[edge, axis, k] = min(work[1, k] - least, betas[axis])
    return changed
