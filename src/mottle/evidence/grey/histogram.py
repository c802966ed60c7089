"""The histogram of grey values, in any number of channels, and mixtures that describe it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from mottle.core.clustering import squared_distances
from mottle.evidence.grey.artefacts.points import Points

_CELLS = 160
_ITERATIONS = 30


@dataclass(frozen=True, eq=False)
class Histogram:
    """Values gathered into small cells, so that trying another set of levels costs nothing."""

    centres: np.ndarray  # (cell, C)
    masses: np.ndarray  # (cell,), summing to 1
    variance: float  # within a cell, for each channel

    @classmethod
    def of_points(cls, points: Sequence[Points]) -> "Histogram":
        return cls.of(np.concatenate([p.values for p in points], 1), np.concatenate([p.weights for p in points]))

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray) -> "Histogram":
        """From values, (C, n). Cells widen far from the bulk, so a wild value costs it no detail and keeps a cell."""
        centre = np.median(values[:, ::3], axis=1, keepdims=True)
        spread = np.quantile(np.abs(values[:, ::3] - centre), 0.95) or np.abs(values - centre).max() or 1
        near = np.arcsinh((values - centre) / spread)
        if len(values) == 1:
            owners = ((near[0] - near.min()) * (_CELLS - 1) / max(np.ptp(near), 1e-12)).astype(int)
        else:
            owners = _traversal(near.astype(np.float32))
        owners = np.unique(owners, return_inverse=True)[1]
        masses = np.bincount(owners, weights)
        centres = np.array([np.bincount(owners, weights * channel) for channel in values]).T / masses[:, None]
        variance = np.average(np.minimum(np.square(values.T - centres[owners]).mean(1), spread**2), weights=weights)
        return cls(centres, masses / masses.sum(), float(variance + 1e-9 * spread**2))

    def quantile(self, share: float, members: np.ndarray | None = None) -> np.ndarray:
        """Of each channel, among all cells or some."""
        masses = self.masses if members is None else self.masses * members + 1e-300
        return np.quantile(self.centres, share, axis=0, weights=masses, method="inverted_cdf")

    def companded(self, knee: float) -> np.ndarray:
        """The centres, with what lies over `knee` typical deviations from the median drawn in logarithmically."""
        offsets = self.centres - self.quantile(0.5)
        lengths = np.linalg.norm(offsets, axis=1)
        scale = knee * np.sqrt(
            np.quantile(lengths, 0.8, weights=self.masses, method="inverted_cdf") ** 2 + self.variance
        )
        return offsets * (np.arcsinh(lengths / scale) / np.maximum(lengths, 1e-30))[:, None]

    def nearest(self, levels: np.ndarray) -> np.ndarray:
        return squared_distances(levels, self.centres).argmin(0)

    def peaks(self, channel: int = 0, smoothing: float = 1.5) -> tuple[np.ndarray, np.ndarray]:
        """The places of the peaks in one channel, and the log of how far each stands above its valleys."""
        from scipy import signal  # slow to import

        ends = self.quantile(1e-4)[channel], self.quantile(1 - 1e-4)[channel]
        heights, edges = np.histogram(self.centres[:, channel], _CELLS * 2 // 3, ends, weights=self.masses)
        heights = np.log(np.pad(ndimage.gaussian_filter1d(heights, smoothing, mode="constant"), 1) + 5e-4)
        at, found = signal.find_peaks(heights, prominence=0)
        return (edges[at - 1] + edges[at]) / 2, found["prominences"]


@dataclass(frozen=True, eq=False)
class Mixture:
    """A round Gaussian for each class."""

    means: np.ndarray  # (class, C)
    sds: np.ndarray  # (class,)
    shares: np.ndarray  # (class,)
    coverage: float = 1.0  # how much it covered of the histogram that it describes

    @classmethod
    def about(cls, histogram: Histogram, levels: np.ndarray) -> "Mixture":
        """Of the cells nearest to each level. Those beyond the next level's distance are stray, and do not count."""
        distances = squared_distances(levels, histogram.centres)
        reach = np.square(gaps(levels)) + 9 * np.average(distances.min(0).clip(0, 1), weights=histogram.masses)
        members = (distances.argmin(0) == np.arange(len(levels))[:, None]) & (distances < reach[:, None])
        return cls._of(histogram, members * histogram.masses, levels)

    @classmethod
    def fitted(cls, histogram: Histogram, levels: np.ndarray) -> "Mixture":
        """By expectation-maximisation with one variance, beside a broad class for stray matter."""
        mixture, channels = cls.about(histogram, levels), levels.shape[1]
        stray = np.log(0.01) - np.log(np.ptp(histogram.centres, axis=0) + histogram.variance**0.5).sum()
        for _ in range(_ITERATIONS):
            variance = mixture.shares @ mixture.sds**2
            scores = np.log(mixture.shares)[:, None] - squared_distances(mixture.means, histogram.centres) / (
                2 * variance
            )
            scores -= channels * np.log(2 * np.pi * variance) / 2
            chances = np.exp(scores - np.logaddexp(np.logaddexp.reduce(scores), stray))
            mixture = cls._of(histogram, chances * histogram.masses, mixture.means)
        return mixture

    @classmethod
    def _of(cls, histogram: Histogram, masses: np.ndarray, levels: np.ndarray) -> "Mixture":
        """`masses` is (class, cell). A class without any stays at its level."""
        shares = masses.sum(1) + 1e-9
        means = (masses @ histogram.centres + 1e-9 * levels) / shares[:, None]
        variances = (masses * squared_distances(means, histogram.centres)).sum(1) / shares / levels.shape[1]
        return cls(means, np.sqrt(variances + histogram.variance), shares / shares.sum())

    @property
    def separation(self) -> float:
        """The contrast over the typical standard deviation."""
        return self.contrast / float(self.shares @ self.sds) if len(self.sds) > 1 else np.inf

    @cached_property
    def contrast(self) -> float:
        return contrast(self.means) or 4 * float(self.sds.max())


def gaps(levels: np.ndarray) -> np.ndarray:
    """The distance from each level to the one nearest to it; infinite if there is no other."""
    return np.min(np.linalg.norm(levels[:, None] - levels, axis=-1) + np.diag(np.full(len(levels), np.inf)), axis=0)


def contrast(levels: np.ndarray) -> float:
    """The typical distance from a level to the one nearest to it; 0 if there is no other."""
    return float(np.median(gaps(levels))) if len(levels) > 1 else 0.0


def _traversal(values: np.ndarray) -> np.ndarray:
    """Cells by farthest-point traversal. Every other one goes where the mass is, or the bulk would be left to a few."""
    owners, nearest = np.zeros(values.shape[1], int), np.full(values.shape[1], np.inf, np.float32)
    squares = np.square(values).sum(0)
    for cell in range(2 * _CELLS):
        chosen = nearest.argmax() if cell % 2 else cell * 7919 % len(nearest)
        distance = squares - 2 * values[:, chosen] @ values + squares[chosen]
        owners[distance < nearest] = cell
        np.minimum(nearest, distance, out=nearest)
    return owners
