"""The phases' fractions of the image, and of the material that it samples."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from skimage.measure import block_reduce

from mottle.measure.calibration import stacked
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, bin_starts, bounding_box
from mottle.measure.material import Field, Specimen
from mottle.measure.measurement import Arrays, Blocks, Blockwise, Core, Curve, Measurement, Quantity
from mottle.measure.representativity import sampling
from mottle.measure.subject import Subject, Totals

PRECISIONS = np.array([0.05, 0.02, 0.01, 0.005, 0.002, 0.001])


def of_specimen(specimen: Specimen) -> Iterator[Quantity]:
    """A specimen pools these itself, with what each field shows of the error of sampling."""
    shares: dict[str, Any] = {"share": True, "main": True, "pooling": None}
    yield Quantity("fraction", "Fraction", specimen.fractions, **shares)
    yield Quantity("material_fraction", "Fraction of the material", specimen.material_fractions, **shares)
    extra = np.stack([specimen.extra_area(precision) for precision in PRECISIONS], axis=1)
    needed, ndim = Curve(extra, extra * np.nan, extra * np.nan, PRECISIONS), specimen.fields[0].ndim
    across: dict[str, Any] = {"position_title": "precision", "position_power": 0, "pooling": None}
    yield Quantity("extra_area", "More to image", needed, ndim, "position", **across)


def _specimen(subject: Subject, grid: Grid) -> Specimen:
    return Specimen([Field(subject.fractions, sampling(grid), grid.pixels, grid.extent, subject.unit, subject.ndim)])


def _cell_side(shape: Sequence[int]) -> int:
    """Of the cubes in which labels are counted for the sampling error. It divides the side of every block."""
    return 2 ** int(np.clip(math.log2(math.prod(shape)) // 3 - 5, 0, 5))


def _of_block(ensemble: Ensemble, core: Core, shape: tuple[int, ...]) -> Arrays:
    cells = [block_reduce(ensemble.labels == value, _cell_side(shape), np.sum) for value in ensemble.values]
    return {"fractions": ensemble.best.pixels * stacked(ensemble.fractions), "cells": np.array(cells, np.int32)}


def _join(blocks: Blocks, shape: tuple[int, ...]) -> Arrays:
    side, sums = _cell_side(shape), {}
    for core, arrays in blocks():
        if "cells" not in sums:
            sums = {"cells": np.zeros((len(arrays["cells"]), *(-(-size // side) for size in shape)), np.int32)}
        sums["cells"][:, *(slice(span.start // side, -(-span.stop // side)) for span in core)] = arrays["cells"]
        sums["fractions"] = sums.get("fractions", 0) + arrays["fractions"]
    return sums | {"used": sums["cells"].sum(dtype=np.int64)}


def _of_totals(totals: Totals) -> Specimen:
    cells = totals.sums["cells"]
    occupied = cells.max(0)
    box = bounding_box(occupied)
    return _specimen(totals, _Cells(occupied[box], len(cells), totals.spacing, cells[:, *box]))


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


FRACTIONS: Measurement[Specimen] = Measurement(
    "fractions",
    lambda ensemble: _specimen(ensemble, ensemble.best),
    lambda subject: of_specimen(FRACTIONS.of(subject)),
    Blockwise("cells", _of_block, _of_totals, _join),
)
