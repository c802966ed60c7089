"""Noise that is correlated from pixel to pixel, as a Gauss-Markov field."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from scipy import fft

from mottle import gmrf
from mottle.gmrf.projection import match_covariance

_NEAR, _FAR = 6, 8
_LAGS = np.r_[: _FAR + 1, -_FAR:0]
_ORDER = {2: 5, 3: 3}
_TORUS = {2: 32, 3: 16}  # a wider one matters only at the lowest frequencies, where the ceiling rules
_WHITE_SHARE = 0.05  # whitening may not lean on frequencies where the noise seems to vanish
_LEAST_CORRELATION = 0.06


@dataclass(frozen=True)
class Correlation:
    """The spectrum of noise of unit variance: that of `field`, but nowhere above `ceiling`.

    A Markov field fitted at short lags is free to put any power at the lowest frequencies.
    The ceiling is the power that longer lags bear out.
    """

    field: gmrf.GMRF
    ceiling: float

    def spectrum(self, shape: Sequence[int]) -> np.ndarray:
        """At the frequencies of `rfftn`."""
        return np.minimum(self.field.spectrum(shape, half=True), self.ceiling).astype(np.float32)

    def sample(self, shape: Sequence[int], rng: np.random.Generator) -> np.ndarray:
        power = self.spectrum(shape)
        noise = fft.irfftn(fft.rfftn(rng.standard_normal(shape, np.float32)) * np.sqrt(power), shape)
        return noise / noise.std()

    def between_neighbours(self) -> float:
        """The correlation of adjacent pixels, averaged over the axes."""
        shape = (32,) * self.field.ndim
        covariance = fft.irfftn(self.spectrum(shape), shape)
        return float(np.mean(covariance[tuple(np.eye(len(shape), dtype=int))]) / covariance.flat[0])


@dataclass(frozen=True)
class Correlogram:
    """Correlation by lag, with negative lags at the far end, and the number of pairs behind each entry."""

    correlations: np.ndarray
    pairs: np.ndarray

    @classmethod
    def of(cls, residuals: Sequence[np.ndarray], masks: Sequence[np.ndarray]) -> "Correlogram":
        """Pooled over images, each (C, *shape), and over channels."""
        ndim = masks[0].ndim
        products, pairs = np.zeros((2, *[len(_LAGS)] * ndim))
        for residual, mask in zip(residuals, masks, strict=True):
            shape = [fft.next_fast_len(max(n, _FAR + 1) + _FAR, real=True) for n in mask.shape]
            products += _lagged_sums(residual * mask, shape)
            if mask.all():
                pairs += reduce(np.multiply.outer, [np.maximum(n - np.abs(_LAGS), 0) for n in mask.shape])
            else:
                pairs += _lagged_sums(mask[None].astype(np.float32), shape)
        covariance = products / np.maximum(pairs, 30)
        return cls(covariance / max(covariance.flat[0], 1e-30), pairs)

    def between(self, nearest: float, farthest: float) -> float:
        """The mean correlation over a range of distances."""
        ring = self._ring(nearest, farthest)
        return float(np.average(self.correlations[ring], weights=np.maximum(self.pairs[ring], 1e-9)))

    def pairs_between(self, nearest: float, farthest: float) -> float:
        return float(self.pairs[self._ring(nearest, farthest)].sum())

    @property
    def distant(self) -> float:
        """The correlation at distances that no detector's noise spans."""
        return self.between(_NEAR, _FAR)

    @property
    def periodic(self) -> bool:
        """Whether some distant lag is strongly correlated, though their mean may not be."""
        return bool(np.any((np.abs(self.correlations) > 0.5) & self._ring(_NEAR, _FAR) & (self.pairs > 200)))

    def fit(self, limit: float = np.inf) -> Correlation | None:
        """The noise, with a ceiling of at most `limit`; None if it may as well be white."""
        ndim = self.pairs.ndim
        adjacent = tuple(np.eye(ndim, dtype=int))
        chance = 4 / np.sqrt(np.maximum(self.pairs[adjacent], 1))
        if np.all(np.abs(self.correlations[adjacent]) < np.maximum(chance, _LEAST_CORRELATION)):
            return None
        # Pairs under a mask need not give a valid covariance, so keep its positive part.
        taper = np.clip(2 - 2 * self._distances / _NEAR, 0, 1)
        power = (1 - _WHITE_SHARE) * np.maximum(np.fft.fftn(self.correlations * taper).real, 0) + _WHITE_SHARE
        offsets = gmrf.neighbours(_ORDER[ndim], ndim)
        covariance = np.fft.ifftn(power / power.mean()).real
        values = covariance[tuple(np.transpose([(0,) * ndim, *offsets]))]
        theta, variance = match_covariance(values, np.array(offsets), _TORUS[ndim])
        field = gmrf.GMRF(dict(zip(offsets, theta.tolist(), strict=True)), variance)
        return Correlation(field, float(min(power.max(), limit)))

    def _ring(self, nearest: float, farthest: float) -> np.ndarray:
        return (self._distances >= nearest) & (self._distances <= farthest)

    @cached_property
    def _distances(self) -> np.ndarray:
        return np.linalg.norm(np.meshgrid(*[_LAGS] * self.pairs.ndim, indexing="ij"), axis=0)


def _lagged_sums(values: np.ndarray, shape: Sequence[int]) -> np.ndarray:
    """The sums of products at `_LAGS`, over all channels, on a torus of this shape."""
    sums = np.square(np.abs(fft.rfftn(values, shape))).sum(0)
    for axis in range(len(shape) - 1):  # the lags that are not wanted are dropped as early as may be
        sums = fft.ifft(sums, axis=axis).take(_LAGS, axis)
    return fft.irfft(sums, shape[-1]).take(_LAGS, -1)
