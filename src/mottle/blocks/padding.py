"""Padding, found once in the outline of the volume and traced to the voxel in each part."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mottle.blocks.copying import Overview
from mottle.core.image import Image
from mottle.core.lattice import edge_pixels
from mottle.core.records import Notice
from mottle.io.lazy import Window, relative, sides, widened
from mottle.segmentation.artefacts import find_padding

_REACH = 3  # how far padding is traced from a place of the outline that lies in it, in the outline's steps


@dataclass(frozen=True, eq=False)
class Padding:
    """The value of the padding, (channel,), and which `places` of the outline lie in it."""

    value: np.ndarray
    found: np.ndarray
    places: tuple[np.ndarray, ...]

    @classmethod
    def find(cls, overview: Overview) -> "Padding | None":
        outline = overview.outline
        if (found := find_padding(outline.channels, np.asarray(outline.mask))) is None:
            return None
        return cls(outline.channels[:, found][:, 0], found, overview.places)

    def within(self, volume: Image, window: Window) -> np.ndarray:
        """Solid regions of the value that are joined to the outline's. A pore that is clipped to it is not."""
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
        seeds = np.ix_(*(at[own] - span.start for at, own, span in zip(self.places, inside, wide, strict=True)))
        joined = np.zeros(regions.max() + 1, bool)
        joined[regions[seeds][known]] = True
        return ndimage.binary_dilation(solid & joined[regions], iterations=2, mask=same)[relative(window, wide)]

    def notice(self, count: int) -> Notice:
        value = ", ".join(f"{own:g}" for own in self.value.astype(float))
        message = f"{count} voxels of exactly {value} reach the border; they were taken as padding and have label 0."
        return Notice("padding", message)


def unpadded(volume: Image, window: Window, padding: Padding | None) -> tuple[Image, np.ndarray]:
    """A part of the volume in memory with its padding masked, and where that padding is."""
    padded = np.zeros(sides(window), bool) if padding is None else padding.within(volume, window)
    part = volume.part(window)
    return replace(part, mask=np.asarray(part.mask) & ~padded), padded
