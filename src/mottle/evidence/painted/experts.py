"""The two kinds of classifier. Each scores the classes at a pixel from -1/K to about 1 - 1/K.

Each is fitted together with its scores, (K, n), for the strokes' points when their whole stroke is left out.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.spatial.distance import pdist

from mottle.core.clustering import softmax, squared_distances
from mottle.core.validation import stored_array
from mottle.evidence.painted.strokes import Strokes

Samples = Mapping[str, np.ndarray]  # each set of features at some points, (D, n)

_UNEQUAL = 0.75  # a few strokes exaggerate how much the classes differ in spread
_PIXELS = 800
_ALIKE = 0.5  # in standard deviations within a class
_WIDEST_GAP = 2.0  # likewise, between the closest two levels: their classes still merge gently into each other
_RIDGE, _LINEAR_RIDGE = 0.1, 1.5e-4
_CHUNK = 1 << 18  # entries of a kernel matrix that stay in the cache


@dataclass(frozen=True, eq=False)
class GreyExpert:
    """A Gaussian for each class. `levels`, (K, D), lie on the `axes`, (D, C), along which they differ most."""

    axes: np.ndarray
    levels: np.ndarray
    variances: np.ndarray

    @classmethod
    def fit(cls, greys: np.ndarray, strokes: Strokes, everywhere: np.ndarray) -> tuple["GreyExpert", np.ndarray]:
        """A level lies halfway between the mean of a class's paint and that of the image's pixels which are like it.

        Strokes where grey misleads would pull the levels together, but few pixels are like them.
        """
        members = (strokes.targets > 0) * strokes.weights
        means = members @ greys.T / members.sum(1, keepdims=True)
        spread = np.atleast_2d(np.cov(greys - means[strokes.classes].T, aweights=strokes.weights, ddof=0))
        whiten = np.linalg.inv(np.linalg.cholesky(spread + np.diag(0.02 * len(spread) * spread.diagonal() + 1e-4)))
        pixels = np.hstack([everywhere[:, :: everywhere.shape[1] // _PIXELS + 1], greys]).T
        distances = squared_distances(greys.T @ whiten.T, pixels @ whiten.T) / len(whiten)
        alike = 1 / np.square(1 + distances / _ALIKE**2)

        def levels_from(votes: np.ndarray) -> np.ndarray:
            votes = votes / votes.sum(-1, keepdims=True)
            chances = np.tensordot(votes, alike, 1)
            chances /= chances.sum(-2, keepdims=True)
            sure = chances * chances * chances + 1e-30
            return (sure @ pixels / sure.sum(-1, keepdims=True) + votes @ greys.T) / 2

        levels = levels_from(members)
        white = levels @ whiten.T
        axes = np.linalg.svd(white - white.mean(0))[2][: len(levels) - 1] @ whiten
        axes /= max(1, pdist(white).min() / _WIDEST_GAP)
        squares = np.square(axes @ (greys - means[strokes.classes].T)).mean(0)
        pooled = np.average(squares, weights=strokes.weights) + 1e-3
        variances = ((members @ squares / pooled + 1) / (members.sum(1) + 1)) ** _UNEQUAL
        groups = np.arange(strokes.groups.max() + 1)[:, None, None]
        without = levels_from(members * np.where(strokes.groups == groups, 1e-6, 1))
        gaps = np.square((without[strokes.groups] - greys.T[:, None]) @ axes.T).sum(2)
        left_out = softmax(-(gaps / variances + len(axes) * np.log(variances)).T / 2) - 1 / len(levels)
        return cls(axes, levels @ axes.T, variances), left_out

    def projected(self, greys: np.ndarray) -> np.ndarray:
        return _combined(self.axes, greys)

    def scores(self, projected: np.ndarray) -> np.ndarray:
        powers = np.concatenate([projected, np.square(projected).sum(0, keepdims=True), np.ones_like(projected[:1])])
        constants = np.square(self.levels).sum(1) + len(self.axes) * self.variances * np.log(self.variances)
        terms = np.column_stack([2 * self.levels, -np.ones_like(constants), -constants]) / (2 * self.variances[:, None])
        chances = softmax(_combined(terms, powers))
        chances -= np.float32(1 / len(chances))
        return chances

    def to_mapping(self) -> dict[str, Any]:
        return {"axes": self.axes.tolist(), "levels": self.levels.tolist(), "variances": self.variances.tolist()}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], components: int) -> "GreyExpert":
        axes = stored_array(mapping["axes"], -1, components)
        levels = stored_array(mapping["levels"], -1, len(axes))
        if (variances := stored_array(mapping["variances"], len(levels))).min() <= 0:
            raise ValueError("a variance is not positive.")
        return cls(axes, levels, variances)


@dataclass(frozen=True, eq=False)
class KernelExpert:
    """Kernel ridge regression on the first D features of a set. `centres` is (n, D), and `weights` (K, n).

    Without a `width` the kernel is Cauchy's, which reaches far. With one it is the fourth power of that, nearly a
    Gaussian, which says nothing of pixels that look like no stroke.
    """

    centres: np.ndarray
    weights: np.ndarray
    width: float | None = None

    @classmethod
    def fit(
        cls, features: np.ndarray, targets: np.ndarray, strokes: Strokes, width: float | None = None
    ) -> tuple["KernelExpert", np.ndarray]:
        kernel = cls(features.T, np.eye(features.shape[1]), width).scores(features)
        inverse = np.linalg.inv(kernel + np.diag(_RIDGE / strokes.weights))
        weights = inverse @ targets.T
        misses = np.linalg.solve(inverse * np.equal.outer(strokes.groups, strokes.groups), weights)
        return cls(features.T, weights.T, width), targets - misses.T

    def pruned(self, least: float) -> "KernelExpert":
        """Without the centres that add less than this to any score. The greatest stays."""
        sizes = np.abs(self.weights).max(0)
        kept = sizes >= min(least, sizes.max())
        return KernelExpert(self.centres[kept], self.weights[:, kept], self.width)

    def scores(self, features: np.ndarray) -> np.ndarray:
        """From (D or more, *shape) to (K, *shape), in float32."""
        size, shape = self.centres.shape[1], features.shape[1:]
        # With each point's squared norm and a 1 beside its features, one product gives the distances.
        points = np.ones((size + 2, *shape), np.float32)
        points[:size] = features[:size]
        points = points.reshape(size + 2, -1)
        points[size] = np.einsum("dn,dn->n", points[:size], points[:size])
        rows = np.column_stack([-2 * self.centres, np.ones(len(self.centres)), np.square(self.centres).sum(1)])
        rows = (rows / (4 * self.width**2 if self.width else 1) + np.eye(size + 2)[-1]).astype(np.float32)
        weights, step = self.weights.astype(np.float32), _CHUNK // len(rows) + 1
        scores = np.empty((len(weights), points.shape[1]), np.float32)
        for start in range(0, points.shape[1], step):
            kernel = rows @ points[:, start : start + step]
            np.divide(1, kernel, out=kernel)
            if self.width:
                np.square(np.square(kernel, out=kernel), out=kernel)
            scores[:, start : start + step] = weights @ kernel
        return scores.reshape(-1, *shape)

    def to_mapping(self) -> dict[str, Any]:
        return {"centres": self.centres.astype(float).round(6).tolist(), "weights": self.weights.round(6).tolist()}

    @classmethod
    def from_mapping(
        cls, mapping: Mapping[str, Any], size: int, classes: int, width: float | None = None
    ) -> "KernelExpert":
        centres = stored_array(mapping["centres"], -1, size)
        return cls(centres, stored_array(mapping["weights"], classes, len(centres)), width)


@dataclass(frozen=True, eq=False)
class LinearExpert:
    """Ridge regression on all the sets of features but "grey" at once: `slopes` has a (K, D) for each."""

    slopes: dict[str, np.ndarray]
    intercepts: np.ndarray

    @classmethod
    def fit(
        cls, painted: Samples, strokes: Strokes, mapped: Samples, chances: np.ndarray, paint_weight: float
    ) -> tuple["LinearExpert", float]:
        """To the strokes, and to the `chances`, (K, n), that a map gives some `mapped` points, which weigh 1 in all.

        It comes with its mean squared error.
        """
        sets = {name: np.hstack([painted[name], mapped[name]]) for name in sorted(painted.keys() - {"grey"})}
        targets, count = np.hstack([strokes.targets, chances - 1 / len(chances)]), chances.shape[1]
        weights = np.append(paint_weight * strokes.shares / strokes.shares.sum(), np.full(count, 1 / count))
        roots = np.sqrt(weights / weights.sum())
        design, targets = np.vstack([*sets.values(), np.ones(len(roots))]) * roots, targets * roots
        solved = np.linalg.solve(design @ design.T + _LINEAR_RIDGE * np.eye(len(design)), design @ targets.T).T
        *slopes, intercepts = np.hsplit(solved, np.cumsum(list(map(len, sets.values()))))
        error = np.square(solved @ design - targets).sum()
        return cls(dict(zip(sets, slopes, strict=True)), intercepts[:, 0]), float(error)

    def scores(self, name: str, features: np.ndarray) -> np.ndarray:
        """What one set, (D, *shape), adds to the intercepts."""
        return np.tensordot(self.slopes[name].astype(np.float32), features, 1)

    def to_mapping(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in (self.slopes | {"intercepts": self.intercepts}).items()}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], sizes: Mapping[str, int], classes: int) -> "LinearExpert":
        slopes = {name: stored_array(mapping[name], classes, size) for name, size in sizes.items()}
        return cls(slopes, stored_array(mapping["intercepts"], classes))


def _combined(matrix: np.ndarray, planes: np.ndarray) -> np.ndarray:
    return np.einsum("kd,d...->k...", matrix.astype(np.float32), planes)
