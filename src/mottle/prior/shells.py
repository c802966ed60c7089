"""A Potts prior with a weight for each shell of neighbours."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import ndimage

from mottle.core.lattice import Shell, nearest_neighbours, neighbour_shells, relative_steps
from mottle.prior.pseudolikelihood import prior_of_shapes

_REACH = {2: 10, 3: 6}  # the squared distance of the farthest neighbours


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


@lru_cache
def _rounded(steps: tuple[float, ...]) -> Prior:
    ndim, rng = len(steps), np.random.default_rng(0)
    shells = neighbour_shells(ndim, _REACH[ndim], steps)
    noise = rng.standard_normal((3, *[{2: 160, 3: 36}[ndim]] * ndim), np.float32)
    shapes = ndimage.gaussian_filter(noise, (0, *np.divide(3.5, steps)), mode="wrap").argmax(0).astype(np.uint8)
    return Prior(shells, prior_of_shapes([shapes], shells, 3, rng)[0])
