"""An image enlarged by repeating its pixels. It holds no more than the original, which is what is segmented."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.core.image import Image
from mottle.core.lattice import equal_neighbours
from mottle.core.records import Notice
from mottle.evidence.protocol import Tile

_LEAST_FACTOR = 1.2
_LEAST_SIDE = 8


@dataclass(frozen=True, eq=False)
class Enlargement:
    """For each axis, which line of the original each line of the image repeats."""

    sources: tuple[np.ndarray, ...]

    @classmethod
    def find(cls, image: Image) -> "Enlargement | None":
        sources = tuple(_sources(image.channels, axis) for axis in range(1, image.channels.ndim))
        found = cls(sources)
        if np.all(found.factors == 1):
            return None
        original = found.reduced(Tile.whole(image)).image
        # The blocks of a drawing are features, and no noise is repeated in them.
        return found if equal_neighbours(original.channels, np.asarray(original.mask)) < 0.5 else None

    @property
    def factors(self) -> np.ndarray:
        return np.array([len(lines) / (lines[-1] + 1) for lines in self.sources])

    @property
    def notice(self) -> Notice:
        factors = " × ".join(f"{factor:.3g}" for factor in self.factors)
        return Notice("enlarged", f"The image repeats its pixels {factors} times, so its original was segmented.")

    def original(self, maps: np.ndarray, combine: np.ufunc | None = None) -> np.ndarray:
        """Maps of the image, (..., *shape), at the original's size: the first pixel of each block, or all combined."""
        for axis, lines in enumerate(self.sources, -len(self.sources)):
            firsts = np.flatnonzero(np.diff(lines, prepend=-1))
            maps = maps.take(firsts, axis) if combine is None else combine.reduceat(maps, firsts, axis)
        return maps

    def reduced(self, tile: Tile) -> Tile:
        spacing = tuple((self.factors * (tile.image.spacing or 1)).tolist())
        data, mask = self.original(tile.image.channels), self.original(tile.mask, np.logical_or)
        painted = None if tile.painted is None else self.original(tile.painted, np.maximum)
        prior_map = None if tile.prior_map is None else self.original(tile.prior_map)
        return Tile.whole(
            replace(tile.image, data=data, channel_axis=0, mask=mask, spacing=spacing), painted, prior_map
        )

    def repeated(self, maps: np.ndarray) -> np.ndarray:
        """Maps of the original, (..., *shape), at the size of the image."""
        for axis, lines in enumerate(self.sources, -len(self.sources)):
            maps = maps.take(lines, axis)
        return maps


def _sources(channels: np.ndarray, axis: int) -> np.ndarray:
    lines, size = np.moveaxis(channels, axis, 0), channels.shape[axis]
    if size < 2 * _LEAST_SIDE or not any(
        np.array_equal(lines[n], lines[n + 1]) for n in range(size // 2, size // 2 + 6)
    ):
        return np.arange(size)
    sources = np.cumsum([0, *(not np.array_equal(lines[n], lines[n + 1], equal_nan=True) for n in range(size - 1))])
    runs = np.bincount(sources)[1:-1]  # a crop may have cut the first and the last short
    regular = len(runs) >= _LEAST_SIDE and np.ptp(runs) <= 1 and runs.mean() >= _LEAST_FACTOR
    return sources if regular else np.arange(size)
