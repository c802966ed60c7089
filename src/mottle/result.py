"""What a segmentation returns."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from mottle.image import Image
from mottle.records import Convergence, Estimate, Notice, Phase


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The phases of one image, with their uncertainty.

    Attributes
    ----------
    image : Image
        The input, with the mask and spacing that were used.
    labels : ndarray of uint8
        The most probable phase of each pixel; 0 outside the mask.
    probabilities : ndarray of float32, (K, *shape)
        0 outside the mask.
    phases : tuple of Phase
        The label, name and grey level of each of the K rows.
    fractions : Estimate, (K,)
        Each phase's share of this image's masked part.
    draws : ndarray of uint8, (n, *shape)
        A few label images from the posterior.
    convergence : Convergence
    model : mapping
        The fitted model as plain JSON values; its "description" is a list of plain sentences.
    settings : mapping
        The options of the run, with its seed, as plain JSON values.
    warnings : tuple of Notice
    """

    image: Image
    labels: np.ndarray
    probabilities: np.ndarray
    phases: tuple[Phase, ...]
    fractions: Estimate
    draws: np.ndarray
    convergence: Convergence
    model: Mapping[str, Any]
    settings: Mapping[str, Any]
    warnings: tuple[Notice, ...]
    # Maps a clean (channel, *shape) image to what the instrument would record of it, less the noise.
    instrument: Callable[[np.ndarray], np.ndarray] | None = field(default=None)

    @cached_property
    def mean(self) -> np.ndarray:
        """The posterior mean of the clean image, in the image's units and layout; NaN outside the mask."""
        return self._like_image(self._channel_means())

    @cached_property
    def variance(self) -> np.ndarray:
        """The posterior variance of the clean image, in the image's units and layout; NaN outside the mask."""
        means = self._channel_means()
        total = np.zeros_like(means)
        for phase, probability in zip(self.phases, self.probabilities, strict=True):
            for channel, (level, sd) in enumerate(zip(phase.level, phase.level_sd, strict=True)):
                total[channel] += probability * ((means[channel] - level) ** 2 + sd**2)
        return self._like_image(total)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write what the command writes."""
        from mottle.saving import save

        save([self], folder, overwrite=overwrite)

    def _channel_means(self) -> np.ndarray:
        levels = np.array([phase.level for phase in self.phases])
        # Summing about a centre keeps the contrast of an image that sits on a large offset.
        centre = levels.mean(0)
        means = np.zeros((len(centre), *self.labels.shape))
        for level, probability in zip(levels - centre, self.probabilities, strict=True):
            means += np.multiply.outer(level, probability)
        return means + centre.reshape(-1, *[1] * self.labels.ndim)

    def _like_image(self, channels: np.ndarray) -> np.ndarray:
        channels[:, self.labels == 0] = np.nan
        axis = self.image.channel_axis
        return channels[0] if axis is None else np.moveaxis(channels, 0, axis)
