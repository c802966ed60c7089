"""Look-up tables."""

import numpy as np

from mottle.kernels.jit import kernel


@kernel
def look_up(table: np.ndarray, labels: np.ndarray, result: np.ndarray) -> None:
    """Fill `result` with the table's entry for each label. Labels beyond the table get its last."""
    last = np.uint64(len(table) - 1)
    for at in range(len(labels)):
        result[at] = table[min(np.uint64(labels[at]), last)]
