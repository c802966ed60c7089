"""The regions of blocks, joined across the blocks' faces into those of the volume."""

from collections.abc import Iterable, Mapping

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from mottle.measure.grid import Grid
from mottle.measure.measurement import Arrays, Core
from mottle.measure.regions.regions import COLUMNS, Regions
from mottle.measure.regions.runs import Runs


def block_regions(grid: Grid, core: Core) -> tuple[Arrays, np.ndarray]:
    """The regions of a whole block in the volume's coordinates, with their numbers on its two faces across each axis.

    Then comes the image of those numbers. Specks that touch no face have none.
    """
    runs = Runs.connected(grid.labels)
    regions, corner = Regions.of(grid, runs), [span.start for span in core]
    kept = regions.counted | (regions.low == 0).any(1) | (regions.high == runs.shape).any(1)
    numbers = runs.only(kept).numbers()
    arrays = {name: getattr(regions, name)[kept] for name in COLUMNS} | {"pixels": regions.pixels}
    arrays |= {name: (arrays[name] + corner).astype(np.int32) for name in ("low", "high")}
    return arrays | {f"faces{axis}": numbers.take([0, -1], axis).swapaxes(0, axis) for axis in range(3)}, numbers


def joined_regions(
    blocks: Iterable[tuple[Core, Mapping[str, np.ndarray]]], shape: tuple[int, ...]
) -> tuple[Arrays, np.ndarray]:
    """The volume's regions, and which of them each region of each block in turn is a part of.

    The blocks come in C order, so only one layer of their faces is held. Those wholly masked out do not come.
    """
    tables, pixels, count = [], np.zeros(1), 0
    waiting: dict[tuple[int, ...], np.ndarray] = {}
    pairs = [np.empty((2, 0), np.int64)]  # of numbers that touch; 0 is the masked part
    for core, arrays in blocks:
        tables.append([arrays[name] for name in COLUMNS])
        pixels, corner = pixels + arrays["pixels"], [span.start for span in core]
        for axis, span in enumerate(core):
            near, far = np.where(arrays[f"faces{axis}"] > 0, arrays[f"faces{axis}"] + np.int64(count), 0)
            if span.start > 0:
                pairs.append(_touching(near, waiting.pop((axis, *corner), 0 * near)))
            if span.stop < shape[axis]:
                waiting[(axis, *corner[:axis], span.stop, *corner[axis + 1 :])] = far
        count += len(arrays["row"])
    first, second = np.hstack([*pairs, *(_touching(face, 0 * face) for face in waiting.values())]) - 1
    row, size, low, high, masked = (np.concatenate(column) for column in zip(*tables, strict=True))
    masked[np.maximum(first, second)[(first < 0) != (second < 0)]] = True
    alike = (first >= 0) & (second >= 0) & (row[first] == row[second])
    links = sparse.coo_array((np.ones(alike.sum(), bool), (first[alike], second[alike])), (count, count))
    region = connected_components(links, directed=False)[1]
    order = np.argsort(region, kind="stable")
    starts = np.flatnonzero(np.diff(region[order], prepend=-1))
    merges = np.maximum, np.add, np.minimum, np.maximum, np.logical_or
    columns = zip(COLUMNS, merges, (row, size, low - low.min(0), high - low.min(0), masked), strict=True)
    merged = {name: merge.reduceat(column[order], starts) for name, merge, column in columns}
    return merged | {"pixels": pixels}, region


def restored_regions(arrays: Mapping[str, np.ndarray], spacing: tuple[float, ...]) -> Regions:
    return Regions(**arrays, shape=tuple(arrays["high"].max(0).tolist()), spacing=spacing)


def _touching(near: np.ndarray, far: np.ndarray) -> np.ndarray:
    pairs = np.array([near.ravel(), far.ravel()])
    return np.unique(pairs[:, np.diff(pairs, prepend=-1).any(0)], axis=1)
