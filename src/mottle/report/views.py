"""A result's pixels as they are shown: the image, its labels, their doubt and the residuals."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from mottle.measure.grid import bounding_box, by_row
from mottle.result.segmentation import Segmentation

_SAMPLE = 1 << 17
_STRIP = 256  # rows that are scaled at a time, so that a large image needs no copy in float64

Where = tuple[slice | int | np.ndarray, ...]


def plane_axes(ndim: int, axis: int) -> list[int]:
    """The axes that run down and across a slice through `axis`, or a 2D image."""
    return [other for other in range(ndim) if ndim == 2 or other != axis]


@dataclass(frozen=True, eq=False)
class Plane:
    """A 2D image or a slice, at every `step`th pixel. `rows` run from 1 to K, with 0 outside the mask."""

    picture: np.ndarray
    rows: np.ndarray
    doubt: np.ndarray
    step: int


class Views:
    def __init__(self, result: Segmentation) -> None:
        self.result = result
        self.values = [phase.label for phase in result.phases]
        levels = np.array([phase.level for phase in result.phases])
        noise = np.array([phase.noise_sd for phase in result.phases])
        # Of several channels, show the one that tells the phases apart best.
        self.channel = int(np.argmax(np.ptp(levels, axis=0) / np.maximum(noise.mean(0), np.finfo(np.float32).tiny)))
        self.levels, self.noise = levels, noise[:, self.channel]
        self.data = result.image.channels[self.channel]

    @cached_property
    def sample(self) -> tuple[np.ndarray, ...]:
        """The indices of a fixed random sample of the pixels within the mask."""
        labels = self.result.labels
        inside = np.count_nonzero(labels)
        if inside <= _SAMPLE:
            return np.nonzero(labels)
        tried = np.sort(np.random.default_rng(0).integers(labels.size, size=_SAMPLE * labels.size // inside))
        return np.unravel_index(tried[labels.flat[tried] != 0], labels.shape)

    @cached_property
    def windows(self) -> np.ndarray:
        """The values that are shown as black and as white, (channel, 2)."""
        values = np.array([channel[self.sample] for channel in self.result.image.channels], float)
        low, high = np.percentile(values, [0.2, 99.8], axis=1)
        seen = self.levels[self.result.fractions.value > 0].clip(values.min(1), values.max(1))
        low, high = np.fmin(low, seen.min(0)), np.fmax(high, seen.max(0))
        return np.column_stack([low, np.where(high > low, high, low + np.maximum(1, abs(low)))])

    @cached_property
    def drawn(self) -> np.ndarray:
        """One posterior draw, by row. Its residuals are as large as the noise, where the best labels' are smaller."""
        return by_row(self.result.draws[-1] if len(self.result.draws) else self.result.labels, self.values)

    def shown(self, channels: np.ndarray) -> np.ndarray:
        """(channel, y, x) values as 8-bit grey, or as colour if there are three channels."""
        chosen = slice(None) if len(channels) == 3 else slice(self.channel, self.channel + 1)
        low, high = self.windows[chosen].T
        if channels.dtype == np.uint8:  # a photograph keeps its hues
            low, high = low.min(), high.max()
        values = np.moveaxis(channels[chosen], 0, -1)
        strips = ((values[y : y + _STRIP] - low) * (255 / (high - low)) for y in range(0, len(values), _STRIP))
        picture = np.concatenate([np.nan_to_num(strip).clip(0, 255).round().astype(np.uint8) for strip in strips])
        return picture if len(channels) == 3 else picture[..., 0]

    def spread(self, axis: int, count: int) -> list[int]:
        """Up to `count` slices across `axis`, evenly through the masked part."""
        span = self._box[axis]
        return sorted({span.start + (2 * i + 1) * (span.stop - span.start) // (2 * count) for i in range(count)})

    def fitted(self, where: Where) -> np.ndarray:
        """What the instrument would record of the draw, without noise."""
        return self.levels[self._rows(where), self.channel] if self._fitted is None else self._fitted[where]

    def residual(self, where: Where) -> np.ndarray:
        """The data less the fit, in standard deviations of the noise; NaN outside the mask."""
        noise = np.maximum(self.noise, 1e-6 * np.ptp(self.windows[self.channel]))
        residual = (self.data[where] - self.fitted(where)) / noise[self._rows(where)]
        return np.where(self.result.labels[where] > 0, residual, np.nan)

    def doubt(self, where: Where) -> np.ndarray:
        """The chance that the most probable label is wrong."""
        return 1 - reduce(np.maximum, (phase[where] for phase in self.result.probabilities))

    def where(self, axis: int, index: int, step: int) -> Where:
        """Every `step`th pixel of slice `index` across `axis`, or of a 2D image."""
        ndim = self.result.labels.ndim
        return tuple(slice(None, None, step) if other in plane_axes(ndim, axis) else index for other in range(ndim))

    def plane(self, axis: int, index: int, step: int) -> Plane:
        where = self.where(axis, index, step)
        rows = by_row(self.result.labels[where], self.values)
        doubt = np.where(rows > 0, self.doubt(where), np.nan)
        return Plane(self.shown(self.result.image.channels[:, *where]), rows, doubt, step)

    @cached_property
    def _fitted(self) -> np.ndarray | None:
        if self.result.instrument is None:
            return None
        clean = np.vstack([self.levels.mean(0), self.levels]).T[:, self.drawn]
        return self.result.instrument(clean)[self.channel]

    @cached_property
    def _box(self) -> tuple[slice, ...]:
        return bounding_box(self.result.labels)

    def _rows(self, where: Where) -> np.ndarray:
        return np.maximum(self.drawn[where], 1) - 1
