"""The label images that a result's measurements are taken from."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakKeyDictionary

import numpy as np

from mottle.core.records import Phase
from mottle.measure.grid import SLAB, Grid, bounding_box, by_row, ratio
from mottle.measure.rehearsal import Rehearsal
from mottle.measure.subject import Subject

Z95 = 1.959964
Found = TypeVar("Found")

# On a large image the draws differ little from each other, so a few say as much as all.
_DRAWN_PIXELS = 1 << 22
_FEWEST_DRAWS = 3
# All the images or blocks of a run share their rehearsals.
_MEASURED: WeakKeyDictionary[Rehearsal, dict[Hashable, Any]] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False, kw_only=True)
class Ensemble(Subject):
    """The most probable labels of an image, their probabilities, and some posterior draws."""

    draws: np.ndarray
    channels: np.ndarray | None = None  # the image itself, with what the model says of its `phases`
    phases: tuple[Phase, ...] = ()

    @cached_property
    def box(self) -> tuple[slice, ...]:
        return bounding_box(self.labels)

    @cached_property
    def best(self) -> Grid:
        return self.grid(self.labels)

    @cached_property
    def ambiguity(self) -> np.ndarray:
        """For each phase, the share of it that two draws would disagree on; or of the rest, if that is smaller.

        The doubt in its fraction is added, since that may know of a misfit which the probabilities do not show.
        """
        totals, squares = np.zeros((2, len(self.values)))
        for row, phase in enumerate(self.probabilities):
            for part in np.array_split(phase, 1 + phase.size // SLAB):
                totals[row] += part.sum()
                squares[row] += (part * (1 - part)).sum()
        sd = (self.fractions.high - self.fractions.low) / (2 * Z95)
        return ratio(np.hypot(squares, sd * totals.sum()), np.minimum(totals, totals.sum() - totals), 0).clip(0, 1)

    def grid(self, labels: np.ndarray) -> Grid:
        return Grid(by_row(labels[self.box], self.values), len(self.values), self.spacing)

    def enough_draws(self, pixels: int = _DRAWN_PIXELS) -> Iterator[Grid]:
        return self.few_draws(max(_FEWEST_DRAWS, pixels // self.labels.size))

    def few_draws(self, most: int = _FEWEST_DRAWS) -> Iterator[Grid]:
        chosen = np.linspace(0, len(self.draws) - 1, min(len(self.draws), most)).astype(int)
        return (self.grid(self.draws[index]) for index in chosen)


def rehearsed(subject: Subject) -> list[tuple[Grid, Ensemble]]:
    """Each rehearsal's truth, and what its segmentation gave."""
    found = [
        Ensemble(
            labels=one.labels,
            probabilities=one.probabilities,
            draws=one.draws,
            values=subject.values,
            fractions=subject.fractions,
            spacing=one.spacing or subject.spacing,
        )
        for one in subject.rehearsals
    ]
    pairs = zip(subject.rehearsals, found, strict=True)
    return [(ensemble.grid(one.truth * (one.labels != 0)), ensemble) for one, ensemble in pairs]


def on_rehearsals(measure: Callable[[Grid, Ensemble], Found], subject: Subject, name: Hashable) -> list[Found]:
    """`measure` of each pair that is `rehearsed`. It is taken once for a `name`, which must tell it from all others."""
    key = name, tuple(subject.values), tuple(subject.spacing)
    known = [_MEASURED.setdefault(one, {}) for one in subject.rehearsals]
    if any(key not in entries for entries in known):
        for entries, pair in zip(known, rehearsed(subject), strict=True):
            entries[key] = measure(*pair)
    return [entries[key] for entries in known]
