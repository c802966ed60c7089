"""The images of a run, in units that suit the engine's float32."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import nearest_neighbours, pair_slices
from mottle.core.validation import as_images
from mottle.engine import Target
from mottle.potts.graph import Graph

_LEAST_VARIANCE = 1e-24


class Observations:
    """Checked images, with their `pixels` less `centre` and over `scale`, and 0 outside the masks.

    `images` is one image, or a list of them with a list of masks.
    """

    def __init__(self, images: Any, mask: Any, levels: np.ndarray | None) -> None:
        if not isinstance(images, Sequence) or isinstance(images, str):
            images, mask = [images], [mask]
        self.images: list[Image] = as_images(images, mask, None, None)
        if (channels := len(self.images[0].channels)) > 1:
            raise InputError(f"The Potts model takes grey images, but this one has {channels} channels.")
        self.known = levels
        self.graphs = [Graph.of(image.shape, image.mask) for image in self.images]
        values = np.concatenate([image.channels[0][image.mask] for image in self.images], dtype=float)
        self.centre, self.spread = float(values.mean()), float(values.std())
        self.low, self.high = float(values.min()), float(values.max())
        if levels is None and self.low == self.high:
            raise InputError("Every pixel has one value, so there are no levels to learn.")
        self.scale = max(self.spread, 0 if levels is None else float(np.abs(levels - self.centre).max())) or 1.0
        self.pixels = [
            np.where(image.mask, self.standard(image.channels[0]), 0).astype(np.float32)  # type: ignore[arg-type]
            for image in self.images
        ]
        shells = nearest_neighbours(self.pixels[0].ndim)
        self.target = Target(
            [graph.inside for graph in self.graphs], shells, data=[pixels[None] for pixels in self.pixels]
        )

    def standard(self, grey: np.ndarray) -> np.ndarray:
        """Grey values in the engine's units."""
        return np.subtract(grey, self.centre, dtype=float) / self.scale

    def grey(self, levels: np.ndarray) -> np.ndarray:
        """Draws of the levels, (..., level), in the images' units. Known ones come back exactly."""
        return levels * self.scale + self.centre if self.known is None else np.broadcast_to(self.known, levels.shape)

    def is_far_from(self, levels: np.ndarray) -> bool:
        """Whether one level at the pixels' mean would fit better than `levels`, in the engine's units."""
        misfit = np.mean(np.min((self.values(most=2**12) - levels[:, None]) ** 2, 0))
        return bool(misfit > max(1.05 * (self.spread / self.scale) ** 2, 4 * np.ptp(levels) ** 2))

    def standard_variance(self, variance: np.ndarray | float) -> np.ndarray:
        """A variance in the engine's units. The floor, far below float32's rounding of a pixel, stops overflow."""
        return np.maximum(np.divide(variance, self.scale**2), _LEAST_VARIANCE)

    def values(self, arrays: Sequence[np.ndarray] | None = None, most: int = 2**17) -> np.ndarray:
        """A fixed sample of the pixels within the masks, or of other arrays at those pixels."""
        values = np.concatenate([array[g.inside] for array, g in zip(arrays or self.pixels, self.graphs, strict=True)])
        return values if values.size <= most else np.random.default_rng(0).choice(values, most)

    def nearest(self, levels: np.ndarray) -> list[np.ndarray]:
        """Each pixel's nearest among `levels`, which are in the engine's units."""
        order = np.argsort(levels).astype(np.uint8)
        cuts = ((levels[order][1:] + levels[order][:-1]) / 2).astype(np.float32)
        return [order[sum((pixels > cut for cut in cuts), np.zeros(pixels.shape, np.uint8))] for pixels in self.pixels]


def neighbour_sums(array: np.ndarray) -> np.ndarray:
    """The sum of each pixel's nearest neighbours."""
    sums = np.zeros(array.shape, np.float32)
    for offset in np.eye(array.ndim, dtype=int).tolist():
        first, second = pair_slices(offset)
        sums[first] += array[second]
        sums[second] += array[first]
    return sums
