"""Gain and offset that vary smoothly across an image: uneven light, beam hardening, a detector's settings."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.polynomial.legendre import legvander

_LEAST_GAIN = 0.25
_GAIN_DEGREE = {2: 4, 3: 2}


@cache
def exponents(ndim: int, degree: int) -> np.ndarray:
    """The degree along each axis of each term, (term, ndim). Lower degrees come first."""
    terms = [term for term in np.ndindex((degree + 1,) * ndim) if sum(term) <= degree]
    return np.array(sorted(terms, key=sum))


def _axes(shape: Sequence[int], degree: int) -> list[np.ndarray]:
    return [legvander((2 * np.arange(n) + 1) / n - 1, degree) for n in shape]


def basis(shape: Sequence[int], pixels: Sequence[np.ndarray], degree: int) -> np.ndarray:
    """Legendre terms at the given pixels, (pixel, term)."""
    powers = exponents(len(shape), degree).T
    return np.prod([axis[at][:, own] for axis, at, own in zip(_axes(shape, degree), pixels, powers, strict=True)], 0)


def gain_terms(ndim: int, degree: int) -> int:
    """How many of the first terms the gain has. It is less well determined than the offset."""
    return len(exponents(ndim, min(degree, _GAIN_DEGREE[ndim])))


@dataclass(frozen=True)
class Shading:
    """Recorded = (1 + gain) × even + offset, where each is a polynomial with coefficients (channel, term)."""

    degree: int
    gain: np.ndarray
    offset: np.ndarray

    @classmethod
    def none(cls, channels: int) -> "Shading":
        return cls(0, np.zeros((channels, 1)), np.zeros((channels, 1)))

    def __bool__(self) -> bool:
        return bool(self.gain.any() or self.offset.any())

    def remove(self, values: np.ndarray) -> np.ndarray:
        """The even image, from a recorded one, (C, *shape)."""
        if not self:
            return values
        even = values - self._surface(self.offset, values.shape[1:])
        even /= self._gains(values.shape[1:])
        return even

    def apply(self, values: np.ndarray) -> np.ndarray:
        """The inverse of `remove`."""
        return values * self._gains(values.shape[1:]) + self._surface(self.offset, values.shape[1:]) if self else values

    def after(self, exposure: "Shading") -> "Shading":
        """The one shading that does what `exposure`, of degree 0, and then this one do."""
        unit = np.eye(1, self.gain.shape[1])
        offset = self.offset.copy()
        offset[:, : unit.size] += (self.gain + unit) * exposure.offset
        return Shading(self.degree, self.gain + (self.gain + unit) * exposure.gain, offset)

    def probe(self, level: np.ndarray, ndim: int) -> np.ndarray:
        """What is recorded of one level, (C,), on a coarse grid across the image."""
        return self.apply(np.multiply.outer(level, np.ones((12,) * ndim)))

    def _gains(self, shape: Sequence[int]) -> np.ndarray:
        return np.maximum(1 + self._surface(self.gain, shape), _LEAST_GAIN)

    def _surface(self, coefficients: np.ndarray, shape: Sequence[int]) -> np.ndarray:
        surface = np.zeros((len(coefficients), *[self.degree + 1] * len(shape)), np.float32)
        surface[:, *exponents(len(shape), self.degree)[: coefficients.shape[1]].T] = coefficients
        for axis in _axes(shape, self.degree):
            surface = np.tensordot(surface, axis.astype(np.float32), (1, 1))
        return surface


def centred(shadings: Sequence[Shading], levels: np.ndarray) -> tuple[list[Shading], np.ndarray]:
    """The same model, with what all images share moved into the `levels`, (K, C), so that they keep their meaning."""
    if not all(shadings):
        return list(shadings), levels
    gain = np.maximum(1 + np.mean([own.gain[:, :1] for own in shadings], 0), _LEAST_GAIN)
    offset = np.mean([own.offset[:, :1] for own in shadings], 0)
    undone = Shading(0, 1 / gain - 1, -offset / gain)
    return [own.after(undone) for own in shadings], levels * gain.T + offset.T


def fit_shading(
    terms: np.ndarray, gains: int, even: np.ndarray, change: np.ndarray, weights: np.ndarray, ridge: float
) -> tuple[np.ndarray, np.ndarray]:
    """Coefficients with which gain × even + offset best explains `change`, all (pixel,), in weighted least squares.

    `ridge` holds the gain back where one phase fills a region, so that offset alone would do as well.
    """
    centre = weights @ even / weights.sum()
    design = np.column_stack([terms[:, :gains] * (even - centre)[:, None], terms])
    weighted = design.T * (weights / weights.sum())
    penalty = np.append(np.full(gains, ridge), np.full(terms.shape[1], 1e-4))
    solution = np.linalg.solve(weighted @ design + np.diag(penalty), weighted @ change)
    gain, offset = solution[:gains], solution[gains:].copy()
    offset[:gains] -= centre * gain
    return gain, offset
