"""Working units, in which values are of order 1 whatever type and scale they were recorded in."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import at_pixels, sample_pixels
from mottle.core.validation import stored_array

MAX_COMPONENTS = 8
_SAMPLE = 50_000
_FARTHEST = 30  # working units; a wilder value could only swamp the sums that it enters


@dataclass(frozen=True, eq=False)
class Units:
    """Working values = `matrix` @ (recorded ** `gamma` - `centre`), after clipping to any `limits`."""

    centre: np.ndarray  # (recorded channel,)
    matrix: np.ndarray  # (working channel, recorded channel)
    inverse: np.ndarray  # (recorded channel, working channel): fewer are worked on if some only repeat others
    limits: np.ndarray | None = None  # (2, recorded channel)
    gamma: float = 1.0

    @classmethod
    def of(cls, images: Sequence[Image], gamma: float = 1.0) -> "Units":
        """Units in which the bulk of the values has unit spread and the channels' noise is uncorrelated."""
        pixels, steps = _sample(images, gamma)
        centre = np.median(pixels, axis=1)
        spread = np.ptp(np.quantile(pixels, [0.01, 0.99], axis=1), axis=0) / 4
        for channel in np.flatnonzero(spread == 0):
            spread[channel] = np.ptp(np.concatenate([i.channels[channel][i.mask] for i in images]).astype(float))
        matrix = np.diag(1 / np.where(spread > 0, spread, np.inf))
        if len(matrix) == 1:
            return cls(centre, matrix, np.diag(spread), gamma=gamma)
        signal, steps = (np.clip(matrix @ part, -_FARTHEST, _FARTHEST) for part in ((pixels.T - centre).T, steps))
        # The share of signal keeps a direction in which there is contrast but no noise.
        noise = steps @ steps.T / max(steps.shape[1], 1) + 1e-3 * signal @ signal.T / signal.shape[1]
        sizes, axes = np.linalg.eigh(noise)
        kept = sizes > 1e-6 * sizes[-1]
        whitening = (axes[:, kept] / np.sqrt(sizes[kept])).T
        # Principal axes then put the most contrast in the first channel.
        power, principal = np.linalg.eigh(np.atleast_2d(np.cov(whitening @ signal)))
        rotation = principal.T[::-1] @ whitening / np.sqrt(power[-1])
        return cls(centre, rotation @ matrix, spread[:, None] * np.linalg.pinv(rotation), gamma=gamma)

    @classmethod
    def standard(cls, images: Sequence[Image], *, principal: bool, white: bool = True) -> "Units":
        """Units with mean 0 and variance 1, for each channel or for each of the `principal` components.

        Components that are not made `white` keep their proportions, and the first has variance 1.
        """
        pixels = _sample(images)[0]
        low, high = np.quantile(pixels, [0.001, 0.999], axis=1)
        # A few wild pixels must not set the scale.
        limits = np.where(high > low, [2 * low - high, 2 * high - low], [pixels.min(1), pixels.max(1)])
        pixels, varies = np.clip(pixels.T, *limits).T, limits[1] > limits[0]
        if not varies.any():
            raise InputError("The image is constant, so there is nothing to segment.")
        matrix = np.diag(1 / np.where(varies, pixels.std(1), 1))
        if principal:
            matrix = matrix[varies]
            variances, axes = np.linalg.eigh(np.atleast_2d(np.cov(matrix @ pixels)))
            kept = np.flatnonzero(variances > 1e-8)[::-1][:MAX_COMPONENTS]
            matrix = (axes[:, kept] / np.sqrt(variances[kept] if white else variances[-1])).T @ matrix
        return cls.within(limits, pixels.mean(1), matrix)

    @classmethod
    def within(cls, limits: np.ndarray, centre: np.ndarray, matrix: np.ndarray) -> "Units":
        return cls(centre, matrix, np.linalg.pinv(matrix), limits)

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], channels: int) -> "Units":
        """Of units that have limits."""
        shapes = {"limits": (2, channels), "centre": (channels,), "matrix": (-1, channels)}
        return cls.within(*(stored_array(mapping[name], *shape) for name, shape in shapes.items()))

    def to_mapping(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in vars(self).items() if isinstance(values, np.ndarray)}

    def convert(self, image: Image) -> np.ndarray:
        """The `working` values of an image; 0 outside its mask."""
        with np.errstate(invalid="ignore", over="ignore"):
            values = self.working(image.channels)
        values[:, ~np.asarray(image.mask)] = 0
        return values

    def working(self, recorded: np.ndarray) -> np.ndarray:
        """As float32. Both have the channel first."""
        centred = np.empty(recorded.shape, np.float32)
        # NumPy subtracts in double precision here, a buffer at a time, so a large offset costs no digits.
        np.subtract(_raised(recorded, self.gamma).T, self.centre, out=centred.T, casting="unsafe")
        if self.limits is not None:
            np.clip(centred.T, *(self.limits - self.centre).astype(np.float32), out=centred.T)
        if self.matrix.shape == (1, 1):
            return np.multiply(centred, np.float32(self.matrix.item()), out=centred)
        return np.tensordot(self.matrix.astype(np.float32), centred, 1)

    def recorded(self, working: np.ndarray) -> np.ndarray:
        return _raised((np.tensordot(self.inverse, working, 1).T + self.centre).T, 1 / self.gamma)

    def recorded_sd(self, variances: np.ndarray, levels: np.ndarray) -> np.ndarray:
        """From the variances of the working channels about some `levels`, both (..., C)."""
        sd, linear = np.sqrt(variances @ np.square(self.inverse).T), levels @ self.inverse.T + self.centre
        return (
            sd if self.gamma == 1 else np.subtract(*_raised(np.array([linear + sd, linear - sd]), 1 / self.gamma)) / 2
        )


def _raised(values: np.ndarray, power: float) -> np.ndarray:
    return values if power == 1 else np.copysign(np.abs(values, dtype=float) ** power, values)


def _sample(images: Sequence[Image], gamma: float = 1.0) -> tuple[np.ndarray, np.ndarray]:
    """Some pixels of the masks, and their differences from the next ones, both (channel, n)."""
    values, steps = [], []
    for image in images:
        mask, axis = np.asarray(image.mask), int(np.argmax(image.shape))
        pixels = list(sample_pixels(mask, max(_SAMPLE // len(images), 2000), np.random.default_rng(0)))
        values.append(_raised(at_pixels(image.channels, pixels).astype(float), gamma))
        pixels[axis] = np.minimum(pixels[axis] + 1, mask.shape[axis] - 1)
        paired = mask[tuple(pixels)]
        steps.append(values[-1][:, paired] - _raised(at_pixels(image.channels, pixels)[:, paired], gamma))
    return np.hstack(values), np.hstack(steps)
