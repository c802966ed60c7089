"""An image as the models of texture see it: in standard units, at several resolutions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.errors import InputError
from mottle.core.filters import LocalMean, blurred
from mottle.core.image import Image
from mottle.core.pyramid import Pyramid, binned, spread
from mottle.evidence.texture.layers import Layer
from mottle.evidence.texture.reading import stored_array

MAX_COMPONENTS = 8
_RIM_WEIGHT = 0.01
_SAMPLE = 1 << 15


@dataclass(frozen=True, eq=False)
class Units:
    """Channels are clipped to `limits`, (2, C), moved by `centre` and multiplied by `matrix`."""

    limits: np.ndarray
    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, images: Sequence[Image], *, principal: bool) -> "Units":
        """Units with mean 0 and variance 1, for each channel or for each of the `principal` components."""
        sample = np.concatenate([_sample(image) for image in images], axis=1)
        low, high = np.quantile(sample, [0.001, 0.999], axis=1)
        # A few wild pixels must not set the scale.
        limits = np.where(high > low, [2 * low - high, 2 * high - low], [sample.min(1), sample.max(1)])
        sample = np.clip(sample.T, *limits).T
        varies = limits[1] > limits[0]
        if not varies.any():
            raise InputError("The image is constant, so it has no texture to segment.")
        matrix = np.diag(1 / np.where(varies, sample.std(1), 1))
        if principal:
            matrix = matrix[varies]
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(matrix @ sample)))
            kept = np.flatnonzero(variances > 1e-8)[::-1][:MAX_COMPONENTS]
            matrix = (axes[:, kept] / np.sqrt(variances[kept])).T @ matrix
        return cls(limits, sample.mean(1), matrix)

    def convert(self, image: Image) -> np.ndarray:
        """(component, *shape) float32; 0 outside the mask."""
        result = np.zeros((len(self.matrix), *image.shape), np.float32)
        for channel, limits, centre, column in zip(
            image.channels, self.limits.T, self.centre, self.matrix.T, strict=True
        ):
            values = np.where(image.mask, np.clip(channel, *limits) - centre, 0)  # type: ignore[arg-type]
            for row in np.flatnonzero(column):
                result[row] += values * column[row]
        return result

    def to_mapping(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items()}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], channels: int) -> "Units":
        shapes = {"limits": (2, channels), "centre": (channels,), "matrix": (-1, channels)}
        return cls(*(stored_array(mapping[name], *shape) for name, shape in shapes.items()))


@dataclass(frozen=True, eq=False)
class View:
    """How images become scenes. Each halving follows a blur of variance `smoothing`; filters reach `reach` sites.

    Filters see made-up values beyond an edge, so sites that a blur of variance `rim` takes over one count for little.
    """

    units: Units
    pyramid: Pyramid
    smoothing: float
    reach: int
    rim: float = 0.0


class Scene:
    """One image. `painted` holds a class from 1 at each pixel that the user painted, and 0 elsewhere."""

    def __init__(self, image: Image, view: View, painted: np.ndarray | None = None) -> None:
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


def _sample(image: Image) -> np.ndarray:
    sites = np.flatnonzero(image.mask)  # type: ignore[arg-type]
    if len(sites) > _SAMPLE:
        sites = sites[np.random.default_rng(0).integers(len(sites), size=_SAMPLE)]
    return np.array([channel.flat[sites] for channel in image.channels], float)
