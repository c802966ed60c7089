"""What a measurement is taken of: an image in memory, or a volume whose maps are on disk."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.rehearsal import Rehearsal


@dataclass(frozen=True, eq=False, kw_only=True)
class Subject:
    """`values` are the phases' labels, and `unit` is that of `spacing`. `found` keeps what has been measured."""

    labels: np.ndarray
    probabilities: np.ndarray
    values: tuple[int, ...]
    fractions: Estimate
    spacing: tuple[float, ...]
    unit: str = "px"
    letters: str = "zyx"  # its last ones name the axes
    rehearse: Callable[[], Sequence[Rehearsal]] | None = None
    found: dict[tuple[Any, ...], Any] = field(default_factory=dict, init=False, repr=False)

    @property
    def ndim(self) -> int:
        return len(self.spacing)

    @property
    def xyz(self) -> list[int]:
        """The axes of the arrays, with x first."""
        return np.argsort(list(self.letters[-self.ndim :])).tolist()

    @property
    def unseen(self) -> float:
        """The share of the image that the fractions' intervals allow beyond twice what was found of each phase.

        Relative errors cannot cover it: a phase that was missed has no particles or surface to multiply.
        """
        return float(np.maximum(self.fractions.high - 2 * self.fractions.value, 0).sum())

    @cached_property
    def rehearsals(self) -> tuple[Rehearsal, ...]:
        return tuple(self.rehearse()) if self.rehearse else ()


@dataclass(frozen=True, eq=False, kw_only=True)
class Totals(Subject):
    """A volume that ran in blocks, whose maps are on disk. Every measurement adds its own entries to `sums`."""

    sums: Mapping[str, np.ndarray]
