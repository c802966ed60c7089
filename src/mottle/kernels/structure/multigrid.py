"""The parts of an aggregation multigrid that SciPy lacks. A matrix is the three arrays of its CSR form."""

import numpy as np

from mottle.kernels.jit import kernel


@kernel
def link_voxels(
    places: np.ndarray,
    numbers: np.ndarray,
    strides: np.ndarray,
    conductances: np.ndarray,
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
) -> None:
    """The conductances between the voxels at flat `places`. `numbers` is padded, and -1 where there is none."""
    count = starts[0] = 0
    for node, place in enumerate(places):
        for n, stride in enumerate(strides):
            columns[count], weights[count] = numbers[place + stride], conductances[n]
            count += numbers[place + stride] >= 0
        starts[node + 1] = count


@kernel
def aggregate(starts: np.ndarray, columns: np.ndarray, cells: np.ndarray, groups: np.ndarray, seeds: np.ndarray) -> int:
    """Number in `groups` the nodes that are joined within one of the `cells`. `seeds` gets a node of each."""
    groups[:] = -1
    count, pending = 0, np.empty(len(cells), np.int32)
    for seed in range(len(cells)):
        if groups[seed] < 0:
            groups[seed], seeds[count], pending[0], waiting = count, seed, seed, 1
            while waiting:
                waiting -= 1
                node = pending[waiting]
                for link in range(starts[node], starts[node + 1]):
                    other = columns[link]
                    if groups[other] < 0 and cells[other] == cells[seed]:
                        groups[other], pending[waiting] = count, other
                        waiting += 1
            count += 1
    return count


@kernel
def relax(
    starts: np.ndarray,
    columns: np.ndarray,
    weights: np.ndarray,
    diagonal: np.ndarray,
    right: np.ndarray,
    values: np.ndarray,
    backward: bool,
) -> None:
    """A sweep of Gauss-Seidel on (diagonal - weights) values = right."""
    for turn in range(len(values)):
        node = np.uint64(len(values) - 1 - turn if backward else turn)
        total = right[node]
        for link in range(np.uint64(starts[node]), np.uint64(starts[node + np.uint64(1)])):
            total += weights[link] * values[np.uint64(columns[link])]
        values[node] = total * (1 / diagonal[node])
