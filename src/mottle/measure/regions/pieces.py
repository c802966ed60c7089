"""Particles a piece at a time: all of an image in memory, or each block of a volume on disk."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from mottle.core.lattice import Window, boxes
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, by_row
from mottle.measure.measurement import Arrays
from mottle.measure.regions.gaps import hidden_gaps
from mottle.measure.regions.regions import Regions, split_at_necks
from mottle.measure.regions.runs import Runs
from mottle.measure.regions.seams import block_regions, joined_regions, restored_regions
from mottle.measure.subject import Subject

_BLOCK_SIDE = 128


@dataclass(frozen=True, eq=False)
class Fragments:
    """The parts of particles that lie in a `window`. `rows` has the particle that each of the `runs`' regions is of.

    `framed` is as for `shapes.outlines`.
    """

    window: Window
    runs: Runs
    rows: np.ndarray
    framed: np.ndarray

    @property
    def corner(self) -> list[int]:
        return [span.start for span in self.window]

    @cached_property
    def numbers(self) -> np.ndarray:
        return self.runs.numbers()


ReadFragments = Callable[[], Iterable[Fragments]]


def whole_piece(ensemble: Ensemble, split: bool) -> tuple[Regions, Fragments]:
    runs = split_at_necks(ensemble.best, hidden_gaps(ensemble)) if split else Runs.connected(ensemble.best.labels)
    regions = Regions.of(ensemble.best, runs)
    runs = runs.only(regions.counted)
    return regions.only(regions.counted), Fragments(
        ensemble.box, runs, np.arange(runs.count), np.pad(runs.numbers(), 1)
    )


def stored_pieces(subject: Subject) -> tuple[Regions, ReadFragments]:
    """The particles, joined across the blocks' faces, and a function that reads the blocks again."""

    def blocks() -> Iterator[tuple[Window, Arrays, np.ndarray, np.ndarray]]:
        for outer, inner, core in boxes(subject.labels.shape, _BLOCK_SIDE, 1):
            labels = by_row(np.asarray(subject.labels[outer]), subject.values)
            if labels[inner].any():
                grid = Grid(labels[inner].copy(), len(subject.values), subject.spacing)
                frame = [(1 - span.start, 1 + span.stop - size) for span, size in zip(inner, labels.shape, strict=True)]
                yield core, *block_regions(grid, core), np.pad(labels, frame)

    joined, owners = joined_regions(((core, arrays) for core, arrays, *_ in blocks()), subject.labels.shape)
    regions = restored_regions(joined, subject.spacing)
    rows = np.where(regions.counted, np.cumsum(regions.counted) - 1, -1)[owners]

    def pieces() -> Iterator[Fragments]:
        left = rows
        for core, arrays, numbers, framed in blocks():
            here, left = np.split(left, [len(arrays["row"])])
            yield Fragments(core, Runs.of(numbers).only(here >= 0), here[here >= 0], framed)

    return regions.only(regions.counted), pieces
