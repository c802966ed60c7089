"""An image as the models of texture see it: in standard units, at several resolutions."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.filters import LocalMean, blurred
from mottle.core.image import Image
from mottle.core.pyramid import Pyramid, binned, spread
from mottle.core.units import Units
from mottle.evidence.texture.layers import Layer

_RIM_WEIGHT = 0.01
_SAMPLE = 1 << 15


@dataclass(frozen=True, eq=False)
class StackLayout:
    """How images become stacks. Each halving follows a blur of variance `smoothing`; filters reach `reach` sites.

    Filters see made-up values beyond an edge, so sites that a blur of variance `rim` takes over one count for little.
    """

    units: Units
    pyramid: Pyramid
    smoothing: float
    reach: int
    rim: float = 0.0


class Stack:
    """One image at every level. `painted` holds a class from 1 at each pixel that the user painted, and 0 elsewhere."""

    def __init__(self, image: Image, view: StackLayout, painted: np.ndarray | None = None) -> None:
        assert image.mask is not None
        self.image, self.mask, self.view, self.pyramid = image, image.mask, view, view.pyramid
        self.painted = None if painted is None else painted * image.mask
        self._shares = {0: np.ascontiguousarray(image.mask, np.float32)}
        self._layers = [self._layer(view.units.convert(image), 0)]
        self._pins: dict[int, np.ndarray] = {}
        self.features: np.ndarray | None = None
        # The last model that judged the cells, with its verdict.
        self.memo: tuple[object, Any] = None, None

    def share(self, level: int) -> np.ndarray:
        """The part of each site that lies in the mask."""
        if level not in self._shares:
            block = self.pyramid.ratio(level - 1, level)
            self._shares[level] = binned(self.share(level - 1), block) / np.float32(np.prod(block))
        return self._shares[level]

    def layer(self, level: int) -> Layer:
        while (built := len(self._layers)) <= level:
            values, share, block = self._layers[-1].values, self.share(built - 1), self.pyramid.ratio(built - 1, built)
            if self.view.smoothing:
                values = LocalMean(share, [self.view.smoothing * (step > 1) for step in block])(values)
            values = binned(values * share, block) / np.maximum(binned(share, block), np.float32(1e-20))
            self._layers.append(self._layer(values, built))
        return self._layers[level]

    def pins(self, level: int) -> np.ndarray:
        """The class, from 1, of each site that holds paint of one class only; 0 elsewhere."""
        if level not in self._pins:
            if self.painted is None:
                self._pins[level] = np.zeros(self.share(level).shape, np.uint8)
            else:
                block = self.pyramid.blocks[level]
                highest = binned(self.painted, block, np.maximum)
                lowest = binned(self.painted - np.uint8(1), block, np.minimum) + np.uint8(1)  # 0 wraps round and back
                self._pins[level] = highest * (highest == lowest)
        return self._pins[level]

    def moved(self, labels: np.ndarray, source: int, target: int) -> np.ndarray:
        """Labels of level `source` at level `target`. Going up, a site takes the commonest label in its block."""
        if target <= source:
            return spread(labels, self.pyramid.ratio(target, source), self.share(target).shape)
        block, share = self.pyramid.ratio(source, target), self.share(source)
        votes = [binned(share * (labels == k), block) for k in range(int(labels.max()) + 1)]
        return most_probable(np.array(votes))

    def _layer(self, values: np.ndarray, level: int) -> Layer:
        share = self.share(level)
        cover = blurred(share > 0, [self.view.rim] * share.ndim, mirrored=False)
        interior = cover >= 0.95 * np.median(cover[share > 0][:: share.size // _SAMPLE + 1])
        return Layer(values, np.where(interior, share, share * np.float32(_RIM_WEIGHT)), self.view.reach)
