"""Where the sites of a list of images lie in memory, and how threads divide them.

All images share one padded, flat array. Flat position f has colour f % colours and slot f // colours.
Stored by colour, the neighbours of a run of sites are again a run, which a vector load fetches.
The slots are cut into bands; bands that are not adjacent do not interact.
"""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import DTypeLike

from mottle.core.lattice import Shell
from mottle.engine.colouring import Shape, find_colouring
from mottle.kernels.records import STENCIL_ROW, Sites
from mottle.kernels.simd import LANES
from mottle.kernels.transposition import transpose

_BAND_SITES = 2**14
_RUN_SITES = 2**11
_LONG_ENOUGH = 128


def aligned(shape: Shape, dtype: DTypeLike) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(dtype).reshape(shape)


def aligned_copy(array: np.ndarray) -> np.ndarray:
    copy = aligned(array.shape, array.dtype)
    copy[...] = array
    return copy


class Layout:
    """The memory layout for images of given shapes.

    `support` is a centred boolean array, of odd sides, that marks where the likelihood couples two sites.
    """

    def __init__(self, shapes: Sequence[Shape], shells: Sequence[Shell], support: np.ndarray | None = None) -> None:
        self.shapes, self.shells = [tuple(shape) for shape in shapes], tuple(shells)
        # The longest axis goes outermost, to give many bands, and the next innermost, to waste least padding.
        # Axes that are long enough keep their order, which saves transposing.
        lengths = np.minimum(np.max(shapes, axis=0), _LONG_ENOUGH).tolist()
        outermost = lengths.index(max(lengths))
        self._axes = [outermost, *sorted(set(range(len(lengths))) - {outermost}, key=lambda n: (lengths[n], n))]
        halves = np.array([offset for shell in shells for offset in shell])
        self._offsets = np.stack([halves, -halves], 1).reshape(-1, halves.shape[1])
        self._support = support
        coupled = halves[:0] if support is None else np.argwhere(support) - np.array(support.shape) // 2
        reach = np.concatenate([halves, coupled])
        ordered = [tuple(shape[axis] for axis in self._axes) for shape in self.shapes]
        self.colours, strides = find_colouring(ordered, reach[:, self._axes])
        self._strides = np.array(strides)[:, np.argsort(self._axes)]
        self._place(np.abs(self._strides @ reach.T).max(1))

    def _place(self, reaches: np.ndarray) -> None:
        """Give each image its slots and cut them into bands."""
        # Two bands write into the one between them when the likelihood couples sites.
        writers, spill = (1, 0) if self._support is None else (2, STENCIL_ROW)
        self._starts, bands, end = [], [], 0
        for image, (shape, strides, reach) in enumerate(zip(self.shapes, self._strides, reaches + spill, strict=True)):
            start = end + self._slots_for(reach)
            vectors = self._slots_for(np.subtract(shape, 1) @ strides + 1) // LANES
            least = self._slots_for(max(writers * reach, _BAND_SITES)) // LANES
            pieces = max(1, vectors // least)
            cuts = start + LANES * (vectors * np.arange(pieces + 1) // pieces)
            bands += [(image, *cut) for cut in pairwise(cuts)]
            self._starts.append(start * self.colours)
            end = int(cuts[-1]) + self._slots_for(reach)
        # An odd number of vectors keeps the colours from competing for the same cache sets.
        self.slots = end | LANES
        self.size = self.slots * self.colours
        self.bands = np.array(bands, np.int64)

    def _slots_for(self, sites: int) -> int:
        return int(-(-sites // (self.colours * LANES))) * LANES

    def sites(self, free: Sequence[np.ndarray]) -> Sites:
        """The geometry as the kernels take it. `free` marks the pixels that may change."""
        colour = np.arange(self.colours)[:, None]
        slot, other = np.divmod(colour + (self._strides @ self._offsets.T)[:, None, :], self.colours)
        run = self._slots_for(_RUN_SITES)
        return Sites(
            free=self.pack(free, np.uint8),
            shifts=np.ascontiguousarray((other - colour) * self.slots + slot, np.int64),
            shell_ends=np.cumsum([2 * len(shell) for shell in self.shells], dtype=np.int64),
            bands=self.bands,
            planes=np.array([max(self._slots_for(plane), run) for plane in self._strides.max(1)], np.int64),
            slots=self.slots,
            reach=int(slot.max()),
            run=run,
        )

    def stencil_rows(self, stencil: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """A stencil on the support, cut into rows of memory: each image's shifts to the rows, and their weights."""
        assert self._support is not None and not stencil[~self._support].any()
        lines = stencil.transpose(self._axes)
        starts: list[tuple[int, ...]] = []
        rows = []
        padded = np.concatenate([lines, np.zeros((*lines.shape[:-1], STENCIL_ROW))], -1)
        for *outer, first in np.argwhere(lines).tolist():
            if (row := padded[tuple(outer)][first : first + STENCIL_ROW])[0]:
                starts.append((*outer, first))
                rows.append(row.copy())
                row[:] = 0
        if not rows:  # the kernel knows a coupled chain by its rows
            starts, rows = [tuple(side // 2 for side in lines.shape)], [np.zeros(STENCIL_ROW)]
        offsets = np.reshape(starts, (-1, lines.ndim)) - np.array(lines.shape) // 2
        weights = aligned((len(rows), STENCIL_ROW), np.float32)
        weights[:] = np.reshape(rows, weights.shape)
        return np.ascontiguousarray(self._strides[:, self._axes] @ offsets.T, np.int64), weights

    def pack(self, arrays: Sequence[np.ndarray], dtype: DTypeLike, fill: int = 0) -> np.ndarray:
        """One array an image, each (..., *shape), as (..., size), by colour."""
        leading = arrays[0].shape[: arrays[0].ndim - len(self._axes)]
        packed, line = aligned((*leading, self.size), dtype), np.full(self.size, fill, dtype)
        for index in np.ndindex(leading):
            for image, array in enumerate(arrays):
                self.window(line, image)[...] = array[index]
            transpose(line.reshape(-1, self.colours), packed[index].reshape(self.colours, -1))
        return packed

    def unpack(self, packed: np.ndarray, dtype: DTypeLike | None = None) -> list[np.ndarray]:
        """The inverse of `pack`."""
        leading, line = packed.shape[:-1], np.empty(self.size, packed.dtype)
        arrays = [np.empty((*leading, *shape), dtype or packed.dtype) for shape in self.shapes]
        for index in np.ndindex(leading):
            transpose(packed[index].reshape(self.colours, -1), line.reshape(-1, self.colours))
            for image, array in enumerate(arrays):
                array[index] = self.window(line, image)
        return arrays

    def window(self, line: np.ndarray, image: int) -> np.ndarray:
        """A view of one image in an array in flat order."""
        strides = (self._strides[image] * line.itemsize).tolist()
        return np.lib.stride_tricks.as_strided(line[self._starts[image] :], self.shapes[image], strides)
