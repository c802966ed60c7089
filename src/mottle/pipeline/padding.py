"""Padding: a region of one exact value at the border of an otherwise noisy image."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mottle.core.image import Image
from mottle.core.lattice import Window, edge_pixels, equal_neighbours
from mottle.io.lazy import relative, sides, widened
from mottle.pipeline.survey import Overview

_LEAST_BORDER_SHARE = 0.08
_REACH = 3  # how far padding is traced from a place of the overview that lies in it, in the overview's steps


@dataclass(frozen=True, eq=False)
class Padding:
    """Its value, (channel,), and which `places` of the overview lie in it. `alone` says that no pore has that value."""

    value: np.ndarray
    found: np.ndarray
    places: tuple[np.ndarray, ...]
    alone: bool
    code = "padding"

    @classmethod
    def find(cls, overview: Overview) -> "Padding | None":
        channels, mask = overview.image.channels, np.asarray(overview.image.mask)
        border = np.ones(mask.shape, bool)
        border[tuple(slice(1, -1) if n > 2 else slice(None) for n in mask.shape)] = False
        rim = channels[:, border & mask]
        values, counts = np.unique(rim[0], return_counts=True)
        if counts.max(initial=0) < max(8, _LEAST_BORDER_SHARE * border.sum()):
            return None
        value = np.median(rim[:, rim[0] == values[counts.argmax()]], axis=1)
        same = mask & (value == channels.T).all(-1).T
        # Noise gives a common value here and there, but no solid region of it.
        solid = same & ~edge_pixels(same) | same & border & ~edge_pixels(same | ~border)
        regions, _ = ndimage.label(solid)
        found = np.isin(regions, np.unique(regions[border & solid]))
        share = found.sum() / max(solid.sum(), 1)
        if (found & border).sum() < _LEAST_BORDER_SHARE * border.sum() or share < 0.9:
            return None
        found = ndimage.binary_dilation(found, iterations=2, mask=same)
        rest = mask & ~found
        # A saturated phase that percolates has far more surface than the outline of a specimen has.
        simple = np.count_nonzero(edge_pixels(found) & rest) < 1.5 * border.sum()
        noisy = equal_neighbours(channels, rest) < 0.8
        return cls(value, found, overview.places, bool(share > 0.995)) if simple and noisy else None

    def in_overview(self, overview: Overview) -> np.ndarray:
        return self.found

    def within(self, volume: Image, window: Window) -> np.ndarray:
        """Solid regions of the value that are joined to the overview's. A pore that is clipped to it is not."""
        if self.found.shape == volume.shape:
            return self.found[window]
        reach = [2 + _REACH * int(np.diff(places).max(initial=0)) for places in self.places]
        wide = widened(window, reach, volume.shape)
        inside = [(at >= span.start) & (at < span.stop) for at, span in zip(self.places, wide, strict=True)]
        if not (known := self.found[np.ix_(*inside)]).any():
            return np.zeros(sides(window), bool)
        part = volume.part(wide)
        same = np.asarray(part.mask) & (self.value == part.channels.T).all(-1).T
        solid = same & ~edge_pixels(same)
        for axis, (span, size) in enumerate(zip(wide, volume.shape, strict=True)):
            for face in [0] * (span.start == 0) + [-1] * (span.stop == size):  # a frame may be one voxel thick
                plane = (slice(None),) * axis + (face,)
                solid[plane] |= same[plane] & ~edge_pixels(same[plane])
        regions = ndimage.label(solid)[0]
        seeds = np.ix_(*(at[kept] - span.start for at, kept, span in zip(self.places, inside, wide, strict=True)))
        joined = np.zeros(regions.max() + 1, bool)
        joined[regions[seeds][known]] = True
        return ndimage.binary_dilation(solid & joined[regions], iterations=2, mask=same)[relative(window, wide)]
