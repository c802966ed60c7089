"""Standard units for an image's channels, so that no result depends on their type, offset or scale."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import at_pixels, sample_pixels
from mottle.core.validation import stored_array

MAX_COMPONENTS = 8
_SAMPLE = 1 << 15


@dataclass(frozen=True, eq=False)
class Standard:
    """Channels are clipped to `limits`, (2, C), moved by `centre` and multiplied by `matrix`."""

    limits: np.ndarray
    centre: np.ndarray
    matrix: np.ndarray

    @classmethod
    def of(cls, images: Sequence[Image], *, principal: bool, white: bool = True) -> "Standard":
        """Units with mean 0 and variance 1, for each channel or for each of the `principal` components.

        Components that are not made `white` keep their proportions, and the first has variance 1.
        """
        rng = np.random.default_rng(0)
        parts = [at_pixels(image.channels, sample_pixels(np.asarray(image.mask), _SAMPLE, rng)) for image in images]
        sample = np.concatenate(parts, axis=1, dtype=float)
        low, high = np.quantile(sample, [0.001, 0.999], axis=1)
        # A few wild pixels must not set the scale.
        limits = np.where(high > low, [2 * low - high, 2 * high - low], [sample.min(1), sample.max(1)])
        sample = np.clip(sample.T, *limits).T
        varies = limits[1] > limits[0]
        if not varies.any():
            raise InputError("The image is constant, so there is nothing to segment.")
        matrix = np.diag(1 / np.where(varies, sample.std(1), 1))
        if principal:
            matrix = matrix[varies]
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(matrix @ sample)))
            kept = np.flatnonzero(variances > 1e-8)[::-1][:MAX_COMPONENTS]
            matrix = (axes[:, kept] / np.sqrt(variances[kept] if white else variances[-1])).T @ matrix
        return cls(limits, sample.mean(1), matrix)

    def convert(self, image: Image) -> np.ndarray:
        """(component, *shape) float32; 0 outside the mask."""
        result = np.zeros((len(self.matrix), *image.shape), np.float32)
        for channel, limits, centre, column in zip(
            image.channels, self.limits.T, self.centre, self.matrix.T, strict=True
        ):
            values = np.where(np.asarray(image.mask), np.clip(channel, *limits) - centre, 0)
            for row in np.flatnonzero(column):
                result[row] += values * column[row]
        return result

    def to_mapping(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items()}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], channels: int) -> "Standard":
        shapes = {"limits": (2, channels), "centre": (channels,), "matrix": (-1, channels)}
        return cls(*(stored_array(mapping[name], *shape) for name, shape in shapes.items()))
