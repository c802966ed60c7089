"""A sample of the smoothed pixels of one image, which favours flat places."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import at_pixels, sample_pixels
from mottle.evidence.grey.scan import Scan


@dataclass(frozen=True, eq=False)
class Points:
    """Pixels at `places`, (axis, n), in an image whose shape is `extent`."""

    extent: tuple[int, ...]
    places: np.ndarray
    values: np.ndarray  # (C, n)
    weights: np.ndarray  # (n,): near 0 on an edge, whose grey is a blend and no phase's own
    terms: dict[int, np.ndarray] = field(default_factory=dict)  # the flat field's at these places, kept by their count

    @classmethod
    def of(cls, scans: Sequence[Scan], smoothing: Sequence[float], count: int, rng: np.random.Generator) -> "Points":
        """From the tiles of one image. `smoothing` has a variance for each axis."""
        parts = []
        for scan in scans:
            smooth, pixels = (
                blurred(scan.values, smoothing, scan.mask),
                sample_pixels(scan.mask, count // len(scans), rng),
            )
            places = np.array(pixels) + np.reshape(scan.corner or 0, (-1, 1))
            parts.append((places, at_pixels(smooth, pixels), _squared_slopes(smooth, scan.mask, pixels)[None]))
        places, values, (slopes,) = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
        weights = 1 / (1 + (slopes / (2 * np.median(slopes) + 1e-12)) ** 2) + 0.02
        return cls(scans[0].extent or scans[0].mask.shape, places, values.astype(float), weights)


def _squared_slopes(smooth: np.ndarray, mask: np.ndarray, pixels: tuple[np.ndarray, ...]) -> np.ndarray:
    values, slopes = at_pixels(smooth, pixels), np.zeros(len(pixels[0]))
    for axis, size in enumerate(mask.shape):
        ends = []
        for step in -1, 1:
            beside = (*pixels[:axis], np.clip(pixels[axis] + step, 0, size - 1), *pixels[axis + 1 :])
            ends.append(np.where(mask[beside], at_pixels(smooth, beside), values))
        slopes += np.square(ends[1] - ends[0], dtype=float).sum(0)
    return slopes
