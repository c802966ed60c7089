"""What is kept of each block, and its sum over the volume."""

from collections.abc import Iterator, Sequence
from functools import partial, reduce

import numpy as np

from mottle.blocks.workspace import RunFolder
from mottle.io.lazy import Window
from mottle.kernels.records import Trace
from mottle.measure.ensemble import Ensemble
from mottle.measure.measurement import Arrays, added
from mottle.measure.registry import MEASUREMENTS

_BLOCKWISE = {one.name: one.blockwise for one in MEASUREMENTS.values() if one.blockwise}


def of_block(ensemble: Ensemble, trace: Trace, core: Window, shape: tuple[int, ...]) -> Arrays:
    """The block's chains and its part of every measurement, each array as "group/name"."""
    groups = {name: blockwise.of_block(ensemble, core, shape) for name, blockwise in _BLOCKWISE.items()}
    groups["trace"] = trace._asdict()
    return {f"{group}/{name}": array for group, arrays in groups.items() for name, array in arrays.items()}


def add_up(folder: RunFolder, cores: Sequence[Window], shape: tuple[int, ...]) -> tuple[Arrays, Trace]:
    """The volume's sums, and its chains over as many draws as every block made. Arrays of no group are counts."""

    def read(group: str) -> Iterator[tuple[Window, Arrays]]:
        for core in cores:
            with np.load(folder.record(core)) as record:
                if arrays := {key.rpartition("/")[2]: record[key] for key in record if key.rpartition("/")[0] == group}:
                    yield core, arrays

    sums = {"padded": np.array(0), "mended": np.array(0)} | added(partial(read, ""), shape)
    for name, blockwise in _BLOCKWISE.items():
        sums |= blockwise.join(partial(read, name), shape)
    return sums, reduce(_joined, (Trace(**arrays) for _, arrays in read("trace")))


def _joined(total: Trace, trace: Trace) -> Trace:
    draws = min(total.beta.shape[1], trace.beta.shape[1])
    total = Trace._make(column[:, -draws:] for column in total)
    return total._replace(sizes=total.sizes + trace.sizes[:, -draws:])
