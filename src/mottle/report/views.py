"""A result's pixels as they are shown: planes of grey, labels, doubt and residuals."""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from mottle.measure.grid import bounding_box, by_row
from mottle.result import Result

_SAMPLE = 1 << 17

Where = tuple[slice | int | np.ndarray, ...]


@dataclass(frozen=True, eq=False)
class Plane:
    """The whole of a 2D image, or a slice. `grey` runs from 0 to 1, `rows` from 1 to K with 0 outside the mask."""

    grey: np.ndarray
    rows: np.ndarray
    doubt: np.ndarray
    residual: np.ndarray
    spacing: tuple[float, ...]


class Views:
    def __init__(self, result: Result) -> None:
        self.result = result
        self.values = [phase.label for phase in result.phases]
        levels = np.array([phase.level for phase in result.phases])
        noise = np.array([phase.noise_sd for phase in result.phases])
        # Of several channels, show the one that tells the phases apart best.
        self.channel = int(np.argmax(np.ptp(levels, axis=0) / np.maximum(noise.mean(0), np.finfo(np.float32).tiny)))
        self.levels, self.noise = levels, noise[:, self.channel]
        self.data = result.image.channels[self.channel]
        self.has_pixels = result.image.metadata.get("pixels") != "absent"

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
    def window(self) -> tuple[float, float]:
        """The grey levels shown as black and white."""
        low, high = np.percentile(self.data[self.sample].astype(float), [0.2, 99.8])
        seen = self.levels[self.result.fractions.value > 0, self.channel].clip(*self._extremes)
        low, high = min(low, seen.min()), max(high, seen.max())
        return low, high if high > low else low + max(1, abs(low))

    @cached_property
    def drawn(self) -> np.ndarray:
        """One posterior draw, by row. Its residuals are as large as the noise, where the best labels' are smaller."""
        return by_row(self.result.draws[-1] if len(self.result.draws) else self.result.labels, self.values)

    @cached_property
    def _fitted(self) -> np.ndarray | None:
        if self.result.instrument is None:
            return None
        clean = np.vstack([self.levels.mean(0), self.levels]).T[:, self.drawn]
        return self.result.instrument(clean)[self.channel]

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        values = self.data[self.sample]
        return float(values.min()), float(values.max())

    @cached_property
    def _box(self) -> tuple[slice, ...]:
        return bounding_box(self.result.labels)

    def spread(self, axis: int, count: int) -> list[int]:
        """Up to `count` slices across `axis`, evenly through the masked part."""
        span = self._box[axis]
        return sorted({span.start + (2 * i + 1) * (span.stop - span.start) // (2 * count) for i in range(count)})

    def fitted(self, where: Where) -> np.ndarray:
        """What the instrument would record of the draw, without noise."""
        return self.levels[self._rows(where), self.channel] if self._fitted is None else self._fitted[where]

    def residual(self, where: Where) -> np.ndarray:
        """The data less the fit, in standard deviations of the noise."""
        noise = np.maximum(self.noise, 1e-6 * (self.window[1] - self.window[0]))
        return (self.data[where] - self.fitted(where)) / noise[self._rows(where)]

    def doubt(self, where: Where) -> np.ndarray:
        """The chance that the most probable label is wrong."""
        return 1 - reduce(np.maximum, (phase[where] for phase in self.result.probabilities))

    def plane(self, axis: int, index: int, longest: int) -> Plane:
        """Slice `index` across `axis`, or a 2D image, thinned to at most `longest` pixels a side."""
        shape = self.result.labels.shape
        spacing = self.result.image.spacing or (1.0,) * len(shape)
        shown = [other for other in range(len(shape)) if len(shape) == 2 or other != axis]
        steps = [-(-length // longest) for length in shape]
        where = tuple(slice(None, None, steps[other]) if other in shown else index for other in range(len(shape)))
        rows = by_row(self.result.labels[where], self.values)
        low, high = self.window
        return Plane(
            grey=np.nan_to_num((self.data[where].astype(float) - low) / (high - low)).clip(0, 1),
            rows=rows,
            doubt=np.where(rows > 0, self.doubt(where), np.nan),
            residual=np.where(rows > 0, self.residual(where), np.nan),
            spacing=tuple(spacing[other] * steps[other] for other in shown),
        )

    def _rows(self, where: Where) -> np.ndarray:
        return np.maximum(self.drawn[where], 1) - 1
