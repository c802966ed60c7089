"""A result's arrays as files."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from mottle.io.maps import Map, write_label_stack, write_map
from mottle.result import Result
from mottle.result.moments import moment
from mottle.saving.names import STORES, file_names

_UNFINISHED = shutil.ignore_patterns("*.partial")  # chunks whose writer was killed


def link_stores(folder: Path, result: Any) -> None:
    """Hard links take no room and no time. A file system without them gets copies."""

    def link(source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)

    for kind in STORES:
        target = folder / file_names(result.image, whole=False)[kind]
        shutil.copytree(getattr(result.volume.stores, kind), target, copy_function=link, ignore=_UNFINISHED)


def write_maps(folder: Path, result: Result) -> None:
    image, files = result.image, file_names(result.image)
    levels = np.array([phase.level for phase in result.phases])
    low, high = float(np.nanmin(levels)), float(np.nanmax(levels))
    dtype = float_type(low, high)
    maps = {
        "labels": Map.of(result.labels[None]),
        "probabilities": Map.of(result.probabilities, [phase.name for phase in result.phases], (0, 1)),
        "mean": Map(_by_slice(result, "mean"), len(image.channels), dtype, limits=(low, high)),
        "variance": Map(_by_slice(result, "variance"), len(image.channels), dtype, limits=(0, (high - low) ** 2 / 4)),
    }
    for kind, content in maps.items():
        write_map(folder / files[kind], content, image)


def float_type(low: float, high: float) -> type:
    """float32, which ImageJ opens, unless it would lose the contrast or overflow the variance."""
    contrast = high - low
    return np.float32 if contrast == 0 or max(1e-15, 1e-4 * max(-low, high)) < contrast < 1e18 else np.float64


def _by_slice(result: Result, name: str) -> Iterator[np.ndarray]:
    """The mean or variance of one slice at a time: the whole of either, in float64, can outweigh the result."""
    for where in range(len(result.labels)) if result.labels.ndim == 3 else [slice(None)]:
        yield moment(result.probabilities[:, where], result.labels[where], result.phases, name)


def write_state(folder: Path, result: Result) -> None:
    """What else `mottle.load` needs. The pixels are kept too, since their file may move or change."""
    files = file_names(result.image)
    if result.volume is None:
        write_label_stack(folder / files["draws"], result.draws, result.image)
        arrays: dict[str, Any] = {"data": result.image.data}
    else:
        arrays = {f"totals/{name}": total for name, total in result.volume.sums.items()}
    arrays |= {f"traces/{name}": trace for name, trace in result.convergence.traces.items()}
    arrays |= {f"readings/{n}": r.labels for n, r in enumerate(result.readings) if r.labels is not None}
    for index, rehearsal in enumerate(result.rehearsals):
        arrays |= {f"rehearsals/{index}/{name}": part for name, part in vars(rehearsal).items() if part is not None}
    np.savez(folder / files["state"], **arrays)
