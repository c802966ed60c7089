"""Working units, in which values are of order 1 whatever type and scale they were recorded in."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.core.image import Image
from mottle.core.lattice import at_pixels, sample_pixels

_SAMPLE = 50_000
_FARTHEST = 30  # working units; a wilder value could only swamp the sums that it enters


@dataclass(frozen=True, eq=False)
class Units:
    """Working values = `matrix` @ (recorded - `centre`)."""

    centre: np.ndarray  # (recorded channel,)
    matrix: np.ndarray  # (working channel, recorded channel)
    inverse: np.ndarray  # (recorded channel, working channel): fewer are worked on if some only repeat others

    @classmethod
    def of(cls, images: Sequence[Image]) -> "Units":
        """Units in which the bulk of the values has unit spread and the channels' noise is uncorrelated."""
        samples = [_pixels_and_steps(image, max(_SAMPLE // len(images), 2000)) for image in images]
        pixels, steps = (np.concatenate(part, axis=1) for part in zip(*samples, strict=True))
        centre = np.median(pixels, axis=1)
        spread = np.ptp(np.quantile(pixels, [0.01, 0.99], axis=1), axis=0) / 4
        for channel in np.flatnonzero(spread == 0):
            spread[channel] = np.ptp(np.concatenate([i.channels[channel][i.mask] for i in images]).astype(float))
        matrix = np.diag(1 / np.where(spread > 0, spread, np.inf))
        if len(matrix) == 1:
            return cls(centre, matrix, np.diag(spread))
        signal, steps = (np.clip(matrix @ part, -_FARTHEST, _FARTHEST) for part in ((pixels.T - centre).T, steps))
        # The share of signal keeps a direction in which there is contrast but no noise.
        noise = steps @ steps.T / max(steps.shape[1], 1) + 1e-3 * signal @ signal.T / signal.shape[1]
        sizes, axes = np.linalg.eigh(noise)
        kept = sizes > 1e-6 * sizes[-1]
        whitening = (axes[:, kept] / np.sqrt(sizes[kept])).T
        # Principal axes then put the most contrast in the first channel.
        power, principal = np.linalg.eigh(np.atleast_2d(np.cov(whitening @ signal)))
        rotation = principal.T[::-1] @ whitening / np.sqrt(power[-1])
        return cls(centre, rotation @ matrix, spread[:, None] * np.linalg.pinv(rotation))

    def working(self, recorded: np.ndarray) -> np.ndarray:
        """As float32. Both have the channel first."""
        centred = np.empty(recorded.shape, np.float32)
        # NumPy subtracts in double precision here, a buffer at a time, so a large offset costs no digits.
        np.subtract(recorded.T, self.centre, out=centred.T, casting="unsafe")
        if self.matrix.shape == (1, 1):
            return np.multiply(centred, np.float32(self.matrix.item()), out=centred)
        return np.tensordot(self.matrix.astype(np.float32), centred, 1)

    def recorded(self, working: np.ndarray) -> np.ndarray:
        return (np.tensordot(self.inverse, working, 1).T + self.centre).T

    def recorded_sd(self, variances: np.ndarray) -> np.ndarray:
        """From the variances of the working channels, (..., C)."""
        return np.sqrt(variances @ np.square(self.inverse).T)


def _pixels_and_steps(image: Image, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Some pixels of the mask, and their differences from the next ones, both (channel, n)."""
    mask, axis = np.asarray(image.mask), int(np.argmax(image.shape))
    pixels = list(sample_pixels(mask, count, np.random.default_rng(0)))
    values = at_pixels(image.channels, pixels).astype(float)
    pixels[axis] = np.minimum(pixels[axis] + 1, mask.shape[axis] - 1)
    paired = mask[tuple(pixels)]
    return values, values[:, paired] - at_pixels(image.channels, pixels)[:, paired]
