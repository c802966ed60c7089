"""What is kept of each block, and its sum over the volume."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np

from mottle.blocks.workspace import RunFolder
from mottle.io.lazy import Window
from mottle.measure.ensemble import Ensemble
from mottle.measure.measurement import Arrays, added
from mottle.measure.registry import MEASUREMENTS

_BLOCKWISE = {one.name: one.blockwise for one in MEASUREMENTS.values() if one.blockwise}


def of_block(ensemble: Ensemble, core: Window, shape: tuple[int, ...]) -> Arrays:
    """The block's part of every measurement, each array as "group/name"."""
    groups = {name: blockwise.of_block(ensemble, core, shape) for name, blockwise in _BLOCKWISE.items()}
    return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def add_up(folder: RunFolder, cores: Sequence[Window], shape: tuple[int, ...]) -> tuple[Arrays, Arrays]:
    """The volume's sums for its measurements, and those of the arrays that belong to no group."""

    def read(group: str) -> Iterator[tuple[Window, Arrays]]:
        for core in cores:
            with np.load(folder.record(core)) as record:
                if arrays := {key.rpartition("/")[2]: record[key] for key in record if key.rpartition("/")[0] == group}:
                    yield core, arrays

    sums: Arrays = {}
    for name, blockwise in _BLOCKWISE.items():
        sums |= blockwise.join(partial(read, name), shape)
    return sums, added(partial(read, ""), shape)
