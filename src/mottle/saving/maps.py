"""A result's arrays as files."""

import os
import shutil
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.image import Image
from mottle.io.maps import Map, map_suffix, write_label_stack, write_map
from mottle.io.text import write_csv
from mottle.io.transaction import check_vacant, staged
from mottle.measure.measurement import Arrays, in_memory
from mottle.measure.registry import MEASUREMENTS
from mottle.result.moments import moment
from mottle.result.segmentation import Segmentation
from mottle.saving.meshes import write_mesh
from mottle.saving.names import distinctly_named, file_names

_UNFINISHED = shutil.ignore_patterns("*.partial")  # chunks whose writer was killed


@dataclass(frozen=True, eq=False)
class ImageFiles:
    """The files of one image: their `names` by kind, and the contents of those that take long to compute."""

    result: Segmentation
    names: dict[str, str]
    measured: dict[str, np.ndarray]
    tables: dict[str, Arrays]

    @classmethod
    def of(cls, result: Segmentation, maps: Collection[str]) -> "ImageFiles":
        subject, measured, tables = result.subject, {}, {}
        for name in result.measurements:
            if (make := MEASUREMENTS[name].table) and (table := make(subject)):
                tables[name] = table
        names = file_names(result.image, result.whole, maps, tables)
        for name, measurement in MEASUREMENTS.items():
            if measurement.map and name in names:
                measured[name] = result.full_size(measurement.map(in_memory(subject, "A map")))
        if "meshes" in maps and result.whole and subject.ndim == 3:
            present = [phase.label for phase in result.phases if (result.labels == phase.label).any()]
            names |= {f"mesh_{label}": f"{result.image.name}_mesh_{label}.stl" for label in present}
        return cls(result, names, measured, tables)

    def write(self, folder: Path) -> None:
        result = self.result
        for kind, name in self.names.items():
            path = folder / name
            if kind == "state":
                _write_state(path, result)
            elif kind == "draws":
                write_label_stack(path, result.draws, result.image)
            elif kind.startswith("mesh_"):
                write_mesh(path, result.labels == int(kind.removeprefix("mesh_")), result.image)
            elif kind.endswith("_table"):
                table = self.tables[kind.removesuffix("_table")]
                write_csv(path, list(table), zip(*(column.tolist() for column in table.values()), strict=True))
            elif result.volume is not None:
                shutil.copytree(getattr(result.volume.stores, kind), path, copy_function=_link, ignore=_UNFINISHED)
            else:
                write_map(path, self._map(kind), result.image)

    def _map(self, kind: str) -> Map:
        result = self.result
        if kind in self.measured:
            values = self.measured[kind]
            # ImageJ opens no wider integers, and float32 holds them exactly up to 16 million.
            values = values if values.dtype in (np.uint16, np.float32) else values.astype(np.float32)
            return Map.of(values[None], limits=(0, float(np.fmax.reduce(values, None, initial=0))))
        if kind == "labels":
            return Map.of(result.labels[None])
        if kind == "probabilities":
            return Map.of(result.probabilities, [phase.name for phase in result.phases], (0, 1))
        levels = np.array([phase.level for phase in result.phases])
        low, high = float(np.nanmin(levels)), float(np.nanmax(levels))
        limits = (low, high) if kind == "mean" else (0, (high - low) ** 2 / 4)
        return Map(_by_slice(result, kind), result.image.channel_count, float_type(low, high), limits=limits)


def _link(source: str, target: str) -> None:
    """Hard links take no room and no time. A file system without them gets copies."""
    try:
        os.link(source, target)
    except OSError:
        shutil.copyfile(source, target)


def float_type(low: float, high: float) -> type:
    """float32, which ImageJ opens, unless it would lose the contrast or overflow the variance."""
    contrast = high - low
    return np.float32 if contrast == 0 or max(1e-15, 1e-4 * max(-low, high)) < contrast < 1e18 else np.float64


def _by_slice(result: Segmentation, name: str) -> Iterator[np.ndarray]:
    """The mean or variance of one slice at a time: the whole of either, in float64, can outweigh the result."""
    for where in range(len(result.labels)) if result.labels.ndim == 3 else [slice(None)]:
        yield moment(result.probabilities[:, where], result.labels[where], result.phases, name)


def _write_state(path: Path, result: Segmentation) -> None:
    """What else `mottle.load` needs. The pixels are kept too, since their file may move or change."""
    if result.volume is None:
        arrays: dict[str, Any] = {"data": result.image.data}
    else:
        arrays = {f"totals/{name}": total for name, total in result.volume.sums.items()}
    arrays |= {f"traces/{name}": trace for name, trace in result.convergence.traces.items()}
    arrays |= {f"readings/{n}": r.labels for n, r in enumerate(result.readings) if r.labels is not None}
    for index, rehearsal in enumerate(result.subject.rehearsals):
        arrays |= {f"rehearsals/{index}/{name}": part for name, part in vars(rehearsal).items() if part is not None}
    np.savez(path, **arrays)


def export_draws(draws: np.ndarray, image: Image, folder: Path, overwrite: bool) -> list[Path]:
    """As separate label images, for programs that take one image a run."""
    stem = distinctly_named([image])[0].name
    names = [f"{stem}_draw_{number}{map_suffix(image)}" for number in range(1, len(draws) + 1)]
    check_vacant(folder, names, overwrite)
    with staged(folder, overwrite) as stage:
        for name, draw in zip(names, draws, strict=True):
            write_map(stage / name, Map.of(draw[None]), image)
    return [folder / name for name in names]
