"""Linear discriminants on the cells' features.

Features are compared by how much they vary within a class once averaged over a few cells. That discounts whatever
drifts across a real texture, and allows for neighbouring cells not being independent.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mottle.core.clustering import one_hot
from mottle.core.filters import LocalMean
from mottle.core.lattice import pair_slices
from mottle.evidence.texture.design import Design
from mottle.evidence.texture.features import cover_of, features_of
from mottle.evidence.texture.stack import Stack

# How many independent cells the local mean amounts to: those of a Gaussian window of sd 1 in 2D.
WINDOW = 4 * np.pi
_SHRINKAGE = 0.05
_SCARCITY = 2.0
# K classes need K - 1 slow axes. The spare ones leave room for drifts of light or focus.
SPARE_AXES = 4
_PAINT_TRUST, _PAINT_GAIN = 0.7, 4.0


@dataclass(frozen=True, eq=False)
class Discriminant:
    """The log weight of class k at a cell is weights[k] · features + constants[k], averaged over `sd` cells."""

    weights: np.ndarray
    constants: np.ndarray
    sd: float = 0.0

    def scores(self, features: np.ndarray, cover: np.ndarray) -> np.ndarray:
        scores = np.tensordot(self.weights.astype(np.float32), features, 1)
        scores += self.constants.astype(np.float32).reshape(-1, *[1] * cover.ndim)
        return LocalMean(cover, self.sd**2)(scores) if self.sd else scores


@dataclass(frozen=True, eq=False)
class Classes:
    """The size in cells and the mean features of each class, and their common covariance within one cell."""

    sizes: np.ndarray
    means: np.ndarray
    covariance: np.ndarray

    def discriminant(self) -> Discriminant:
        centre = self.sizes @ self.means / self.sizes.sum()
        weights = np.linalg.solve(self.covariance, (self.means - centre).T).T
        return Discriminant(weights, -(weights * (self.means + centre)).sum(1) / 2)

    def distances(self) -> np.ndarray:
        """The squared Mahalanobis distances between the means, (K, K)."""
        white = np.linalg.solve(np.linalg.cholesky(self.covariance), self.means.T)
        return ((white[:, None] - white[:, :, None]) ** 2).sum(0)


class CellTable:
    """The features of all the cells of some stacks, side by side."""

    def __init__(self, stacks: Sequence[Stack], design: Design) -> None:
        self.shares = [cover_of(stack, design) for stack in stacks]
        self.weights = self.gather(self.shares)
        self._features = [features_of(stack, design) for stack in stacks]
        ndim = max(2, sum(side > 2 for side in self.shares[0].shape))
        self._sd = WINDOW ** (1 / ndim) / np.sqrt(4 * np.pi)
        self._local_means = [LocalMean(share, self._sd**2) for share in self.shares]
        self._values = self.gather(self._features)
        self._centre = self._values @ self.weights / self.weights.sum()
        self._smooth = self._smoothed(self._features) - self._centre[:, None] * np.sqrt(self.weights)
        self._scatter = _products(self._smooth)

    def gather(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        """The values at the cells in the masks, along the last axis."""
        return np.concatenate([values[..., share > 0] for values, share in zip(arrays, self.shares, strict=True)], -1)

    def scatter(self, labels: np.ndarray) -> list[np.ndarray]:
        """The inverse of `gather`."""
        images = [np.zeros(share.shape, np.uint8) for share in self.shares]
        parts = np.split(labels, np.cumsum([np.count_nonzero(share) for share in self.shares]))
        for image, share, part in zip(images, self.shares, parts, strict=False):
            image[share > 0] = part
        return images

    def classes(self, labels: Sequence[np.ndarray], count: int) -> Classes:
        """The statistics of the classes that `labels`, from 0, give the cells."""
        members = [one_hot(grid, count) for grid in labels]
        weights = self.gather(members) * self.weights
        sizes = weights.sum(1, dtype=float)
        means = (weights @ self._values.T - np.outer(sizes, self._centre)) / np.maximum(sizes, 1e-9)[:, None]
        # Near a border the local mean blends the classes' means, which is no variation within a class.
        blends = self._smoothed(members)
        cross = (self._smooth @ blends.T) @ means
        within = (self._scatter - cross - cross.T + means.T @ _products(blends) @ means) / sizes.sum()
        return Classes(sizes, means + self._centre, self._steadied(within) * WINDOW)

    def slow_features(self, count: int) -> np.ndarray:
        """Each cell's values, widely averaged, on the `count` slowest axes: (cell, count)."""
        axes, wide = self._slow
        return wide.T @ axes[:, -count:].astype(np.float32)

    def discriminant_of_paint(self, paint: Sequence[np.ndarray]) -> Discriminant:
        """A first discriminant from `paint`, the (K, *cells) amounts of each class's paint.

        A few strokes cannot weigh a hundred features, so the unpainted cells choose the axes on which to compare.
        """
        weights = self.gather(paint)
        weights /= weights.sum(1, keepdims=True)
        axes = self._slow[0][:, -len(weights) - SPARE_AXES :]
        painted = np.flatnonzero(weights.any(0))
        values, weights = axes.T @ self._smooth[:, painted] / np.sqrt(self.weights[painted]), weights[:, painted]
        means = weights @ values.T
        within = ((values * weights.sum(0)) @ values.T - means.T @ means) / len(means)
        covariance = _PAINT_TRUST * within + (1 - _PAINT_TRUST) * np.eye(len(within))
        found = Classes(np.ones(len(means)), means, covariance * WINDOW / _PAINT_GAIN).discriminant()
        weights = found.weights @ axes.T
        return Discriminant(weights, found.constants - weights @ self._centre, self._sd)

    @cached_property
    def _slow(self) -> tuple[np.ndarray, np.ndarray]:
        """The blends of features by how much they vary across the image for how much they vary nearby, slowest last.

        With them come the widely averaged features, (D, cell).
        """
        near, pairs, wide = np.zeros_like(self._scatter), 0.0, []
        for features, share, local_mean in zip(self._features, self.shares, self._local_means, strict=True):
            smooth = local_mean(features)
            wide.append(LocalMean(share, 4 * self._sd**2)(features))
            for offset in np.diag(np.minimum(round(3 * self._sd), np.array(share.shape) - 1)).tolist():
                if any(offset):
                    first, second = pair_slices(offset)
                    weight = share[first] * share[second]
                    jumps = (smooth[:, *first] - smooth[:, *second]) * np.sqrt(weight)
                    near += _products(jumps.reshape(len(near), -1))
                    pairs += 2 * weight.sum()
        whiten = np.linalg.inv(np.linalg.cholesky(self._steadied(near / max(pairs, 1))))
        centred = self.gather(wide) - self._centre[:, None]
        spread = _products(whiten.astype(np.float32) @ centred * np.sqrt(self.weights))
        return whiten.T @ np.linalg.eigh(spread)[1], centred

    def _smoothed(self, arrays: Sequence[np.ndarray]) -> np.ndarray:
        means = [local_mean(values) for local_mean, values in zip(self._local_means, arrays, strict=True)]
        return self.gather(means) * np.sqrt(self.weights)

    def _steadied(self, covariance: np.ndarray) -> np.ndarray:
        """Shrink a covariance towards its diagonal, the more so the fewer cells there are for each feature."""
        shrinkage = _SHRINKAGE + _SCARCITY * len(covariance) / self.weights.sum()
        floor = 1e-4 * self._scatter.diagonal() / self.weights.sum() + 1e-8
        return covariance + np.diag(shrinkage * np.abs(covariance.diagonal()) + floor)


def _products(rows: np.ndarray) -> np.ndarray:
    return (rows @ rows.T).astype(float)
