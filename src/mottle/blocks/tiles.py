"""Small pieces from all parts of the volume, which stand for it while the model is learned."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.blocks.copying import Overview
from mottle.blocks.padding import Padding, unpadded
from mottle.core.image import Image
from mottle.io.lazy import Window
from mottle.segmentation.sketch import window_about

_SIZE = 32**3
_MOST, _FEWEST = 120, 12
_CANDIDATES = 2000
_EXTREMES = 2
_LEAST_FULL = 0.1  # of the fullest tile


@dataclass(frozen=True, eq=False)
class Tiles:
    """Parts of one shape, and their windows in a volume of this `shape`."""

    shape: tuple[int, ...]
    windows: Sequence[Window]
    parts: Sequence[Image]

    @classmethod
    def cut(cls, volume: Image, overview: Overview, padding: Padding | None, voxels: int, seed: int) -> "Tiles":
        count = int(np.clip(min(voxels, math.prod(volume.shape)) // _SIZE, _FEWEST, _MOST))
        centres = _centres(overview, padding, count, np.random.default_rng(seed))
        windows = [window_about(centre, volume.shape, _SIZE) for centre in centres]
        windows = [window for n, window in enumerate(windows) if window not in windows[:n]]
        parts = [unpadded(volume, window, padding)[0] for window in windows]
        # Each tile has an equal say, so one that holds only a few scattered voxels would mislead.
        sizes = np.array([np.count_nonzero(np.asarray(part.mask)) for part in parts])
        kept = np.flatnonzero(sizes >= _LEAST_FULL * sizes.max())
        return cls(volume.shape, [windows[n] for n in kept], [parts[n] for n in kept])

    def stacked(self) -> Image:
        """All of them end to end, for the judgements that take one image."""
        masks = [np.asarray(part.mask) for part in self.parts]
        return Image(np.concatenate([part.channels for part in self.parts], 1), 0, np.concatenate(masks))


def _centres(overview: Overview, padding: Padding | None, count: int, rng: np.random.Generator) -> list[list[int]]:
    """The darkest and brightest places, for a rare phase; random ones; and ones far from the rest, for the shading."""
    outline = overview.outline
    inside = np.asarray(outline.mask)
    if padding is not None:
        inside = inside & ~padding.found
    found = np.flatnonzero(inside)
    order = found[np.argsort(outline.channels[0].flat[found], kind="stable")]
    picked = np.concatenate([order[:_EXTREMES], order[-_EXTREMES:], rng.permutation(found)[:_CANDIDATES]])
    indices = np.unravel_index(picked, inside.shape)
    candidates = np.column_stack([places[at] for places, at in zip(overview.places, indices, strict=True)])
    if len(found) < _CANDIDATES:  # a mask so thin that the outline misses it
        candidates = np.concatenate([candidates, rng.permutation(overview.anchors)[:_CANDIDATES]])
    points = candidates / [places[-1] + 1 for places in overview.places]
    chosen = list(range(min(count // 2, len(points))))
    distances = np.min([np.square(points - points[n]).sum(1) for n in chosen], 0)
    while len(chosen) < count and distances.any():
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.square(points - points[chosen[-1]]).sum(1))
    return candidates[chosen].tolist()
