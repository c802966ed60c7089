"""Implicit diffusion along one axis, for smoothing that stops at edges."""

import numpy as np

from mottle.kernels.jit import kernel


@kernel
def diffuse_lines(values: np.ndarray, conductances: np.ndarray, time: np.float32) -> None:
    """Solve (1 + time L) x = values in place, by Thomas's algorithm, where L is the Laplacian of each line.

    `values` is (layer, outer, along, inner). `conductances`, (outer, along, inner), joins each site to the next, and is
    0 for the last. The innermost loops run across lines, so that they are vectorised.
    """
    layers, outer, along, inner = values.shape
    one = np.float32(1)
    ratios, pivots = np.empty((along, inner), np.float32), np.empty((along, inner), np.float32)
    # What a row hands on is kept apart: the compiler will not vectorise a loop over two rows of one array.
    carried = np.zeros(inner, np.float32)
    for a in range(outer):
        links = conductances[a]
        for n in range(along):
            before, after, ratio, pivot = links[n - 1], links[n], ratios[n], pivots[n]
            for b in range(inner):
                pivot[b] = inverse = one / (one + time * (after[b] + before[b] * (one - carried[b])))
                ratio[b] = carried[b] = time * after[b] * inverse
        for layer in range(layers):
            plane = values[layer, a]
            for n in range(along):
                row, before, pivot = plane[n], links[n - 1], pivots[n]
                for b in range(inner):
                    row[b] = carried[b] = (row[b] + time * before[b] * carried[b]) * pivot[b]
            for n in range(along - 2, -1, -1):
                row, ratio = plane[n], ratios[n]
                for b in range(inner):
                    row[b] = carried[b] = row[b] + ratio[b] * carried[b]
