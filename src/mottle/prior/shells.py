"""A Potts prior with a weight for each shell of neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import ndimage

from mottle.core.lattice import Shell, nearest_neighbours, neighbour_shells, relative_steps
from mottle.prior.pseudolikelihood import prior_of_shapes

_REACH = {2: 10, 3: 6}  # the squared distance of the farthest neighbours
_MOST_REFUND = 0.77  # of what the positive weights charge for a border, by the negative ones
_MOST_SPECKLE, _RARE = 0.02, 0.1


@dataclass(frozen=True, eq=False)
class Prior:
    """The log weight that a pair of pixels in each shell earns if its labels agree."""

    shells: tuple[Shell, ...]
    weights: np.ndarray

    @classmethod
    def nearest(cls, ndim: int, beta: float) -> "Prior":
        """The textbook Potts model."""
        return cls(nearest_neighbours(ndim), np.array([beta], float))

    @classmethod
    def of_area(cls, ndim: int, spacing: Sequence[float] | None, lone_cost: float) -> "Prior":
        """One that charges for the area of borders. A pixel that differs from all its neighbours pays `lone_cost`."""
        steps = relative_steps(spacing, ndim)
        shells = neighbour_shells(ndim, 2, spacing)
        weights = np.array([1 / np.linalg.norm(steps * shell[0]) for shell in shells])
        return cls(shells, weights * lone_cost / cls(shells, weights).lone_cost)

    @classmethod
    def of_curvature(cls, ndim: int, spacing: Sequence[float] | None) -> "Prior":
        """That of rounded shapes a few pixels across. Its outer weights are negative, so small features survive."""
        return _rounded(tuple(relative_steps(spacing, ndim).round(1).tolist()))

    @property
    def lone_cost(self) -> float:
        return float(2 * self.weights @ [len(shell) for shell in self.shells])

    def with_weights(self, weights: np.ndarray) -> "Prior":
        return replace(self, weights=weights)

    @property
    def unit_tension(self) -> np.ndarray:
        """Equal weights that charge a flat border about what a nearest-neighbour weight of 1 does."""
        return np.full(len(self.shells), len(self.shells[0][0]) / self._lengths.sum())

    def regularised(self, rarest: float) -> "Prior":
        """Held to where borders cannot meander, and lone pixels add little to a class whose share is `rarest`.

        Neither costs a prediction much, so no test of prediction would see to them.
        """
        charges = self.weights * self._lengths
        limit = _MOST_REFUND * charges[charges > 0].sum() / max(-charges[charges < 0].sum(), 1e-9)
        held = self.with_weights(np.where(charges < 0, min(limit, 1), 1) * self.weights)
        needed = -np.log(_MOST_SPECKLE * max(rarest, 1e-5)) * (rarest < _RARE)
        return held.with_weights(held.weights * np.clip(needed / max(held.lone_cost, 1e-9), 1, 1.8))

    def blended(self, other: "Prior", share: float) -> "Prior":
        """With a `share` of the other's weights, and the rest of its own."""
        weights = dict(zip(self.shells, (1 - share) * self.weights, strict=True)) if share < 1 else {}
        for shell, weight in zip(other.shells, share * other.weights, strict=True) if share else ():
            weights[shell] = weights.get(shell, 0) + weight
        return Prior(tuple(weights), np.array([*weights.values()]))

    @property
    def _lengths(self) -> np.ndarray:
        return np.array([np.linalg.norm(shell, axis=1).sum() for shell in self.shells])


@lru_cache
def _rounded(steps: tuple[float, ...]) -> Prior:
    ndim, rng = len(steps), np.random.default_rng(0)
    shells = neighbour_shells(ndim, _REACH[ndim], steps)
    noise = rng.standard_normal((3, *[{2: 160, 3: 36}[ndim]] * ndim), np.float32)
    shapes = ndimage.gaussian_filter(noise, (0, *np.divide(3.5, steps)), mode="wrap").argmax(0).astype(np.uint8)
    return Prior(shells, prior_of_shapes([shapes], shells, 3, rng)[0])
