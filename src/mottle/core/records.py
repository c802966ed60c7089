"""Small immutable parts of a result."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

import numpy as np

Verdict = Literal["sound", "check", "unreliable"]
severity = get_args(Verdict).index

# The warnings that bear on whether a result is right. All others only say how the image was treated.
_UNRELIABLE = {"poor-fit", "ambiguous", "model-mismatch"}
_CHECK = {
    "rival-reading",
    "uneven-phases",
    "faint-phases",
    "similar-textures",
    "doubtful-pixels",
    "streaks",
    "one-phase",
    "absent-phase",
    "extra-phase",
    "not-converged",
    "other-pixel-size",
}


@dataclass(frozen=True, eq=False)
class Estimate:
    """A `value` with its 95% interval, from `low` to `high`. The three arrays have one shape."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray

    @property
    def resolved(self) -> np.ndarray:
        """False where the image is too coarse to bound the value, so that a limit is infinite."""
        return (self.low == self.high) | ~(np.isinf(self.low) | np.isinf(self.high))


@dataclass(frozen=True)
class Notice:
    """Something the user must know: a stable `code` for programs and a plain `message` for people."""

    code: str
    message: str

    @property
    def verdict(self) -> Verdict:
        """The best verdict that a result with this warning can have."""
        return "unreliable" if self.code in _UNRELIABLE else "check" if self.code in _CHECK else "sound"

    def __str__(self) -> str:
        return self.message


def worst(verdicts: Iterable[Verdict]) -> Verdict:
    """The gravest of some verdicts; "sound" if there are none."""
    return max(("sound", *verdicts), key=severity)


@dataclass(frozen=True, eq=False)
class Reading:
    """One fair way to divide an image into its phases.

    Attributes
    ----------
    weight : float
        The chance that it is the one meant. The weights of an image's readings sum to 1.
    fractions : ndarray, (K,)
    labels : ndarray of uint8, optional
        None for a volume that ran in blocks.
    """

    weight: float
    fractions: np.ndarray
    labels: np.ndarray | None


@dataclass(frozen=True)
class Phase:
    """A row's `label` and `name`. `level`, `level_sd` and `noise_sd` have an entry a channel, in the image's units."""

    label: int
    name: str
    level: tuple[float, ...]
    level_sd: tuple[float, ...]
    noise_sd: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Convergence:
    """How well the chains agree.

    Attributes
    ----------
    converged : bool
        Whether the run meets its `rule`.
    chains, draws : int
    rhat, ess : float
        The worst R-hat and effective sample size among the traces.
    traces : mapping of ndarray, (chain, draw)
    rule : str
        What `converged` means, with the figure that was reached, as a sentence to print beside it.
    """

    converged: bool
    chains: int
    draws: int
    rhat: float
    ess: float
    traces: Mapping[str, np.ndarray]
    rule: str = ""
