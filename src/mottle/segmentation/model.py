"""The fitted model, in working units."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import Shell
from mottle.kernels.records import OUTSIDE
from mottle.observation.coupling import Coupling
from mottle.observation.noise import Correlation
from mottle.segmentation.starts import gaps


@dataclass(frozen=True, eq=False)
class Prior:
    """A Potts prior: a weight for agreeing pairs in each shell."""

    shells: tuple[Shell, ...]
    weights: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """A class is one grey level. A phase has one class, or several if its painted pixels call for them."""

    levels: np.ndarray  # (class, C)
    variances: np.ndarray  # (class, C): of the noise
    owners: np.ndarray  # (class,): the row of its phase
    bias: np.ndarray  # (class,): the prior's log weight for a site
    prior: Prior
    blur: tuple[float, ...]  # variance in squared pixels, by axis
    correlation: Correlation | None = None
    slack: float = 0.0  # see `Coupling`
    by_phase: bool = False
    # Grey that varies within the phases is no noise, and undoing the blur would turn it into false edges. Then
    # pixels are read one by one, with their variances multiplied by this, since neighbours repeat each other.
    tempering: float | None = None
    wander: float = 0.0  # the share of the noise's variance that is slow variation
    most_power: float = np.inf  # a cap on the correlated noise's ceiling, if labels could not bear more
    tails: float = 0.0  # the noise's excess kurtosis
    prefilter: tuple[float, ...] = ()  # a blur, as variances by axis, through which a faint image is read

    @property
    def coupled(self) -> bool:
        """Whether a pixel says something of its neighbours' labels."""
        return any(self.blur) or self.correlation is not None

    @cached_property
    def coupling(self) -> Coupling:
        return Coupling(self.blur, float(self.variances.mean()), self.correlation, self.slack)

    def painting(self, labels: np.ndarray) -> np.ndarray:
        """The image of levels, (C, *shape), with 0 outside."""
        table = np.zeros((self.levels.shape[1], OUTSIDE + 1), np.float32)
        table[:, : len(self.levels)] = self.levels.T
        return np.array([own[labels] for own in table]) if len(table) > 1 else table[0][labels][None]

    def expected(self, labels: np.ndarray, mask: np.ndarray) -> np.ndarray:
        """The image that these labels would give without noise."""
        return blurred(self.painting(labels), self.blur, mask)

    def keeping(self, classes: Sequence[int] | np.ndarray) -> "Model":
        """The model with only these classes, in this order."""
        return replace(
            self, **{name: getattr(self, name)[classes] for name in ("levels", "variances", "owners", "bias")}
        )

    def variation(self) -> float:
        """The standard deviation of slow variation within a phase."""
        return float(np.sqrt(max(self.wander, 0) * self.variances.mean()))

    def gaps(self) -> np.ndarray:
        return gaps(self.levels)

    def contrast(self) -> float:
        """The typical distance from a level to the one nearest to it."""
        return float(np.median(self.gaps())) if len(self.levels) > 1 else 0.0
