"""Windows of label maps that between them hold every label, for work whose cost must not grow with the image."""

from collections.abc import Sequence

import numpy as np

from mottle.core.lattice import Window, boxes
from mottle.kernels.records import OUTSIDE

_MOST_CANDIDATES = 400


def choose_patches(
    maps: Sequence[np.ndarray], side: int, pixels: int, outside: int = OUTSIDE
) -> list[tuple[int, Window]]:
    """(map, window) pairs of about `pixels` in all, or the whole maps if they are little more."""
    if sum(labels.size for labels in maps) <= 1.3 * pixels:
        return [(n, tuple(slice(0, size) for size in labels.shape)) for n, labels in enumerate(maps)]
    candidates = [(n, window) for n, labels in enumerate(maps) for _, _, window in boxes(labels.shape, side, 0)]
    # A fixed shuffle breaks ties evenly across the image.
    candidates = [candidates[n] for n in np.random.default_rng(0).permutation(len(candidates))[:_MOST_CANDIDATES]]
    counts = np.array([np.bincount(maps[n][window].ravel(), minlength=256) for n, window in candidates], float)
    counts[:, outside] = 0
    counts, sizes = counts[:, counts.any(0)], np.array([maps[n][window].size for n, window in candidates])
    # The aim is the mix of the whole, but with rare labels raised to where they can be measured.
    wanted = np.maximum(counts.sum(0) / counts.sum(), 0.1 / counts.shape[1])
    chosen, held, open_ = [], np.zeros(counts.shape[1]), counts.sum(1) > 0
    while pixels > 0 and open_.any():
        gains = (np.sqrt(wanted * (held + counts)) - np.sqrt(wanted * held)).sum(1)
        best = int(np.argmax(np.where(open_, gains, -1)))
        chosen.append(candidates[best])
        held, pixels, open_[best] = held + counts[best], pixels - sizes[best], False
    return chosen
