"""Which runs of pixels touch."""

import numpy as np

from mottle.kernels.jit import kernel


@kernel
def link_runs(
    first: np.ndarray, label: np.ndarray, width: int, height: int, starts: np.ndarray, columns: np.ndarray
) -> None:
    """In CSR form, link each run to those of its label that lie beside it in the next row and the next slice.

    `first` has the flat place of each run's first pixel, and then the number of pixels.
    """
    count, beside = np.uint64(0), np.zeros(2, np.uint64)
    starts[0], row_end, row = 0, 0, -1
    for run in range(len(label)):
        if first[run] >= row_end:
            row_end, row = row_end + width, (0 if row == height - 1 else row + 1)
        for axis, stride in enumerate((width, width * height)):
            begin, end = first[run] + stride, first[run + 1] + stride
            if begin < first[-1] and (axis == 1 or row < height - 1):
                other = beside[axis]
                while first[other + np.uint64(1)] <= begin:
                    other += np.uint64(1)
                beside[axis] = other
                while first[other] < end:
                    columns[count] = other
                    count += np.uint64(label[other] == label[run])
                    other += np.uint64(1)
        starts[run + 1] = count
