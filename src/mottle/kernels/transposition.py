"""Between the flat order of sites and their order by colour."""

import numpy as np

from mottle.kernels.jit import kernel

_TILE = 256


@kernel
def transpose(source: np.ndarray, result: np.ndarray) -> None:
    """Fill `result` with `source.T`, where one side is short. NumPy would walk the long side, and miss the cache."""
    rows, columns = source.shape
    if rows < columns:
        for first in range(0, columns, _TILE):
            for row in range(rows):
                for column in range(np.uint64(first), np.uint64(min(first + _TILE, columns))):
                    result[column, row] = source[row, column]
    else:
        for first in range(0, rows, _TILE):
            for column in range(columns):
                for row in range(np.uint64(first), np.uint64(min(first + _TILE, rows))):
                    result[column, row] = source[row, column]
