"""The likelihood of a blurred image in correlated noise, as one stencil.

The image is x = H m + e, with m the levels of the labels, H the blur and e noise of precision P.
Up to a constant the log likelihood is b·m - m·Am/2, with A = HᵀPH and b = HᵀPx.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from mottle.core.filters import transfer
from mottle.core.lattice import Window
from mottle.evidence.grey.optics.noise import Correlation

_MAX_REACH = {2: 14, 3: 6}
# The share of the stencil's energy that may be dropped. It bears only on changes since the last exact gradient, and
# these shares left the error on generated images as it was.
_LOST_ENERGY = {2: 2e-4, 3: 2e-3}
_LEAST_NOISE = 0.04  # of the slack; with less, the filter would sharpen without limit and ring at borders


@dataclass(frozen=True, eq=False)
class Coupling:
    """`slack` is the variance of a further white noise before the blur: an edge within a pixel is no label."""

    blur: tuple[float, ...]
    variance: float
    correlation: Correlation | None = None
    slack: float = 0.0

    @cached_property
    def stencil(self) -> np.ndarray:
        """A, without the entries that are too small to matter."""
        reach = self.reach
        shape = (4 * reach,) * len(self.blur)
        whole = fft.irfftn(self._filter(shape) * transfer(self.blur, shape), shape).astype(float)
        stencil = whole[np.ix_(*[np.arange(-reach, reach + 1)] * len(shape))]
        stencil = (stencil + np.flip(stencil)) / 2
        sizes = np.sort(np.abs(stencil), axis=None)
        least = sizes[np.searchsorted(np.cumsum(sizes**2), _LOST_ENERGY[len(shape)] * np.sum(sizes**2))]
        return np.where(np.abs(stencil) >= least, stencil, 0)

    @property
    def reach(self) -> int:
        """Beyond this many pixels, a residual has no bearing on a label."""
        return _MAX_REACH[len(self.blur)]

    def gradient(self, residual: np.ndarray, inner: Window) -> np.ndarray:
        """b - Am in the `inner` part, from the residual x - Hm, (C, *shape), which is taken as 0 beyond the array."""
        # The margins about the inner part are as good as padding.
        spans = zip(residual.shape[1:], inner, strict=True)
        sides = (max(n, n - span.start + self.reach, span.stop + self.reach) for n, span in spans)
        shape = tuple(fft.next_fast_len(side, real=True) for side in sides)
        spectrum = fft.rfftn(residual, shape)
        spectrum *= self._filter(shape)
        return fft.irfftn(spectrum, shape, overwrite_x=True)[:, *inner]

    def deviance(self, residual: np.ndarray) -> float:
        """The residual's squared length, in the metric of the noise alone."""
        if self.correlation is None:
            return float(np.sum(np.square(residual), dtype=float)) / self.variance
        shape = self._padded(residual)
        weighted = fft.irfftn(fft.rfftn(residual, shape) / self._noise(shape), shape)
        return float(np.sum(residual * weighted[:, *map(slice, residual.shape[1:])], dtype=float))

    def _padded(self, residual: np.ndarray) -> tuple[int, ...]:
        return tuple(fft.next_fast_len(n + self.reach, real=True) for n in residual.shape[1:])

    def _noise(self, shape: Sequence[int]) -> np.ndarray | float:
        return self.variance if self.correlation is None else self.variance * self.correlation.spectrum(shape)

    def _filter(self, shape: tuple[int, ...]) -> np.ndarray:
        """HᵀP at the frequencies of `rfftn`."""
        if shape not in self._filters:
            gain = transfer(self.blur, shape)
            noise = np.maximum(self._noise(shape), _LEAST_NOISE * self.slack, dtype=np.float32)
            self._filters[shape] = gain / (noise + np.float32(self.slack) * gain**2)
        return self._filters[shape]

    @cached_property
    def _filters(self) -> dict[tuple[int, ...], np.ndarray]:
        return {}
