"""Small immutable parts of a result."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Estimate:
    """A value with its 95% interval. The three arrays have one shape."""

    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


@dataclass(frozen=True)
class Notice:
    """Something the user must know: a stable code for programs and a plain sentence for people."""

    code: str
    message: str

    def __str__(self) -> str:
        return self.message


@dataclass(frozen=True)
class Phase:
    """One row of a result. The tuples have an entry a channel, in the image's units."""

    label: int
    name: str
    level: tuple[float, ...]
    level_sd: tuple[float, ...]
    noise_sd: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class Convergence:
    """How well the chains agree: the worst R-hat and effective sample size among the traces, each (chain, draw)."""

    converged: bool
    chains: int
    draws: int
    rhat: float
    ess: float
    traces: Mapping[str, np.ndarray]
