"""The priors of the smoothness, the noise and the grey levels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.validation import MAX_PHASES, numeric, whole_number
from mottle.potts.checks import one_a_level, positive_number, real_number

SUPPORT = 6.0  # the greatest beta that is drawn: the paper's λ = 3


@dataclass(frozen=True)
class ConjugatePrior:
    """Model 2.5: the density exp(n0 * (u0 * λ - Q(λ))), on 0 <= λ <= 3.

    It weighs as much as `n0` clean images like the first one. Give one of `u0` and `agreement`.

    Parameters
    ----------
    u0 : float
        The expected energy U of the first image: its agreeing pairs less its disagreeing ones.
    agreement : float
        The expected share of agreeing pairs, which means the same on a lattice of any size.
    """

    n0: float = 1.0
    u0: float | None = None
    agreement: float | None = None

    def __post_init__(self) -> None:
        positive_number(self.n0, "n0")
        if (self.u0 is None) == (self.agreement is None):
            raise InputError("The conjugate prior needs one of u0 and agreement, and not both.")
        if self.u0 is not None:
            real_number(self.u0, "u0")
        elif not 0 < real_number(self.agreement, "agreement") < 1:
            raise InputError(f"agreement must lie strictly between 0 and 1, not {self.agreement!r}.")

    def expected_agreeing(self, pairs: int) -> float:
        """The expected number of agreeing pairs, on a lattice with `pairs` in all."""
        if self.agreement is not None:
            return self.agreement * pairs
        assert self.u0 is not None
        if not -pairs < self.u0 < pairs:
            raise InputError(f"u0 must lie strictly between -{pairs} and {pairs} on this lattice, not {self.u0:g}.")
        return (self.u0 + pairs) / 2


@dataclass(frozen=True)
class UniformPrior:
    """A flat prior on beta. It is the conjugate prior's limit as n0 goes to 0."""

    low: float = 0.0
    high: float = SUPPORT

    def __post_init__(self) -> None:
        if real_number(self.low, "low", 0, SUPPORT) >= real_number(self.high, "high", 0, SUPPORT):
            raise InputError(f"The prior's low end, {self.low:g}, must be below its high end, {self.high:g}.")


@dataclass(frozen=True)
class InverseGamma:
    """Model 2.4: the noise variance v has the density v ** -(shape + 1) * exp(-scale / v).

    Parameters
    ----------
    shape : float
        The paper's α. The prior weighs as much as 2 * shape pixels.
    scale : float, optional
        One over the paper's β, in the image's units squared. By default, `shape` times a hundredth of the
        variance of the pixels.
    per_level : bool
        Give each level a variance of its own, all with this prior.
    """

    shape: float = 1.0
    scale: float | None = None
    per_level: bool = False

    def __post_init__(self) -> None:
        positive_number(self.shape, "The noise prior's shape")
        if self.scale is not None:
            positive_number(self.scale, "The noise prior's scale")


@dataclass(frozen=True, eq=False)
class LearnedLevels:
    """Grey levels that are drawn with the rest, under independent normal priors. Give `count` or `mean`.

    Parameters
    ----------
    mean : sequence of float, optional
        One for each level. By default, the middle of the pixels' range.
    sd : float or sequence of float, optional
        By default, the width of that range. An sd of 0 fixes a level.
    start : sequence of float, optional
        Where the levels begin, which picks the mode if the posterior has several. By default, the best of a few
        guesses from the pixels and the prior.
    """

    count: int | None = None
    mean: ArrayLike | None = None
    sd: ArrayLike | None = None
    start: ArrayLike | None = None

    def __post_init__(self) -> None:
        if self.count is None and self.mean is None:
            raise InputError("Learned levels need their count or their prior means.")
        whole_number(len(self) if self.count is None else self.count, "The number of levels", 2, MAX_PHASES)
        if self.mean is not None:
            one_a_level(self.mean, len(self), "The levels' prior mean")
        if self.start is not None:
            one_a_level(self.start, len(self), "The levels' start")
        if self.sd is not None and (one_a_level(self.sd, len(self), "The levels' prior sd") < 0).any():
            raise InputError(f"The levels' prior sd cannot be negative, but it is {self.sd!r}.")

    def __len__(self) -> int:
        if self.count is not None:
            return self.count
        return numeric(self.mean, "The levels' prior mean").size


def known_levels(levels: ArrayLike) -> np.ndarray:
    """The grey levels that a count, meaning 0, 1, 2 and so on, or a list stands for."""
    values = numeric(levels, "levels").astype(float)
    if values.ndim == 0:
        return np.arange(float(whole_number(levels, "levels", 2, MAX_PHASES)))
    if values.ndim > 1 or not 2 <= values.size <= MAX_PHASES or not np.isfinite(values).all():
        raise InputError(f"levels must be a count, or a list of 2 to {MAX_PHASES} finite grey levels, not {levels!r}.")
    return values


def known_variances(variances: ArrayLike, count: int) -> np.ndarray:
    """A fixed noise variance, or one a level, as (count,)."""
    values = one_a_level(variances, count, "A fixed noise variance")
    if (values <= 0).any():
        raise InputError(f"A fixed noise variance must be above 0, not {variances!r}.")
    return values
