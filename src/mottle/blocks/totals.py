"""Measurements of blocks, in a form that adds up to those of the volume.

All blocks are read through one model, so its bias is the same in each and does not average away. The limits of the
blocks' intervals are therefore added, as their values are, and never combined as independent errors.
"""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from skimage.measure import block_reduce

from mottle.core.records import Estimate
from mottle.io.lazy import Window
from mottle.kernels.records import Trace
from mottle.measure import curves
from mottle.measure.calibration import Z95
from mottle.measure.evidence import Evidence
from mottle.measure.grid import Grid, bin_starts, bounding_box, other_axes, ratio
from mottle.measure.rehearsal import Rehearsal
from mottle.measure.sampling import Sampling, sampling
from mottle.measure.surfaces import Surfaces, surfaces

Arrays = dict[str, np.ndarray]


def cell_side(shape: Sequence[int]) -> int:
    """Of the cubes in which labels are counted for the sampling error. It divides the side of every block."""
    return 2 ** int(np.clip(math.log2(math.prod(shape)) // 3 - 5, 0, 5))


def evidence_of(
    labels: np.ndarray,
    probabilities: np.ndarray,
    draws: np.ndarray,
    fractions: Estimate,
    values: tuple[int, ...],
    spacing: tuple[float, ...] | None,
    rehearsals: Sequence[Rehearsal],
) -> Evidence:
    sd = (fractions.high - fractions.low) / (2 * Z95)
    return Evidence(labels, probabilities, draws, values, spacing or (1.0,) * 3, lambda: rehearsals, sd)


def of_block(evidence: Evidence, fractions: Estimate, trace: Trace, cell: int) -> Arrays:
    """An estimate is stacked as its value, low and high, and multiplied by the voxels that it stands for."""
    labels, used, found = evidence.labels, evidence.best.pixels, surfaces(evidence, fractions)
    volume, chords = used * fractions.value[:, None], found.chord_lengths
    arrays = {
        "used": np.array(used),
        "fractions": used * _stacked(fractions),
        "interface": _stacked(found.interface),
        "specific": used * _stacked(found.specific),
        # A mean chord is a volume over a number of chords. Its limits go where they stay finite.
        "chords": np.array([ratio(volume, chords.value, 0), ratio(volume, chords.high, 0)]),
        "chords_low": volume * ratio(chords.low, chords.value, 1),
        "cells": np.array([block_reduce(labels == value, cell, np.sum) for value in evidence.values], np.int32),
    }
    for axis, length in enumerate(labels.shape):
        weights = np.count_nonzero(labels, other_axes(3, axis))
        shares = np.zeros((3, len(evidence.values), length))
        shares[..., evidence.box[axis]] = np.nan_to_num(_stacked(curves.profile(evidence, fractions, axis, length)))
        arrays |= {f"slices{axis}": weights, f"profile{axis}": weights * shares}
    return arrays | {f"trace_{name}": column for name, column in trace._asdict().items()}


def add_up(blocks: Iterable[tuple[Window, Mapping[str, np.ndarray]]], shape: Sequence[int]) -> tuple["Totals", Trace]:
    """The volume's totals, and its chains over as many draws as every block made."""
    sums: Arrays = {"padded": np.array(0), "mended": np.array(0)}
    cell, trace = cell_side(shape), None
    for core, arrays in blocks:
        for name, array in arrays.items():
            if not name.startswith("trace_"):
                spans, lengths = _place(name, core, shape, cell)
                leading = array.shape[: array.ndim - len(spans)]
                if name not in sums:
                    sums[name] = np.zeros((*leading, *lengths), array.dtype)
                sums[name][(slice(None),) * len(leading) + spans] += array
        if "used" in arrays:
            trace = _joined(trace, Trace._make(arrays[f"trace_{name}"] for name in Trace._fields))
    assert trace is not None
    return Totals(sums), trace


def _place(name: str, core: Window, shape: Sequence[int], cell: int) -> tuple[Window, list[int]]:
    """Where a block's array lies along the last axes of the volume's, and how long those are."""
    if name == "cells":
        return tuple(slice(s.start // cell, -(-s.stop // cell)) for s in core), [-(-size // cell) for size in shape]
    return ((core[int(name[-1])],), [shape[int(name[-1])]]) if name[-1].isdigit() else ((), [])


def _joined(total: Trace | None, trace: Trace) -> Trace:
    if total is None:
        return trace
    draws = min(total.beta.shape[1], trace.beta.shape[1])
    total = Trace._make(column[:, -draws:] for column in total)
    return total._replace(sizes=total.sizes + trace.sizes[:, -draws:])


def _stacked(estimate: Estimate) -> np.ndarray:
    return np.array([estimate.value, estimate.low, estimate.high], float)


@dataclass(frozen=True, eq=False)
class Totals:
    """The sums over all blocks."""

    sums: Mapping[str, np.ndarray]

    @property
    def used(self) -> int:
        return int(self.sums["used"])

    @property
    def fractions(self) -> Estimate:
        return Estimate(*(self.sums["fractions"] / self.used).clip(0, 1))

    @property
    def surfaces(self) -> Surfaces:
        volume, (count, fewest) = self.sums["fractions"][0][:, None], self.sums["chords"]
        highest = np.where(count > 0, ratio(volume, fewest, np.inf), np.nan)
        chords = Estimate(ratio(volume, count), ratio(self.sums["chords_low"], count), highest)
        return Surfaces(Estimate(*self.sums["interface"]), Estimate(*self.sums["specific"] / self.used), chords)

    @property
    def sampling(self) -> Sampling:
        cells = self.sums["cells"]
        occupied = cells.max(0)
        box = bounding_box(occupied)
        return sampling(_Cells(occupied[box], len(cells), (1.0,) * 3, cells[:, *box]))

    def profile(self, axis: int, bins: int, step: float) -> curves.Curve:
        (box,) = bounding_box(self.sums[f"slices{axis}"][:, None])[:1]
        length = box.stop - box.start
        starts = bin_starts(length, min(bins, length))
        shares, weights = (
            np.add.reduceat(self.sums[f"{name}{axis}"][..., box], starts, -1) for name in ("profile", "slices")
        )
        value, low, high = ratio(shares, weights)
        return curves.Curve(value, low, high, step * (box.start + (starts + np.append(starts[1:], length)) / 2))


@dataclass(frozen=True, eq=False)
class _Cells(Grid):
    """A grid whose places are cubes of voxels, of which only the count of each phase is known."""

    tallies: np.ndarray

    @cached_property
    def pixels(self) -> int:
        return int(self.tallies.sum(dtype=np.int64))

    def counts(self, bins: Sequence[int]) -> np.ndarray:
        counts = self.tallies.astype(np.int64)
        for axis, count in enumerate(bins, 1):
            counts = np.add.reduceat(counts, bin_starts(counts.shape[axis], count), axis)
        return counts
