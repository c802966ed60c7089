"""Writing results to a folder."""

from __future__ import annotations

import os
import re
import shutil
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import numpy as np

from mottle import __version__
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress, silent
from mottle.io.maps import Map, map_suffix, write_label_stack, write_map
from mottle.io.text import plain, write_csv, write_json
from mottle.io.transaction import SEAL, STORE, check_vacant, staged
from mottle.report.page import render
from mottle.report.summary import pooled_summary, summary_of
from mottle.report.table import Row, measurement_rows

if TYPE_CHECKING:
    from mottle.result import Result
    from mottle.volume_result import VolumeResult

_SHARED_FILES = (SEAL, "model.json", "measurements.csv", "report.html")
_MAPS = ("labels", "probabilities", "mean", "variance")
_STORES = ("segmented", "probabilities")
_UNFINISHED = shutil.ignore_patterns("*.partial")  # chunks whose writer was killed


def save(results: Sequence[Result], folder: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write the results of one run, whole or not at all. Files in `folder` are replaced only with `overwrite`."""
    names = output_names([result.image for result in results], all(result.whole for result in results))
    check_vacant(Path(folder), names, overwrite)
    Package.of(results).write(Path(folder), overwrite)


@dataclass(frozen=True, eq=False)
class Package:
    """Results with their measurements and report. Making one is all the computing; writing it is all the disk work."""

    results: Sequence[Result]
    summary: dict[str, Any]
    rows: list[Row]
    page: str

    @classmethod
    def of(cls, results: Sequence[Result], progress: Progress = silent) -> Package:
        """Measure the results of one run."""
        if not results:
            raise InputError("There are no results to save.")
        if any(plain(result.model) != plain(results[0].model) for result in results[1:]):
            raise InputError("These results come from different runs; save each in a folder of its own.")
        images = distinctly_named([result.image for result in results])
        named = [
            result if image is result.image else replace(result, image=image)
            for result, image in zip(results, images, strict=True)
        ]
        entries = []
        for index, result in enumerate(named):
            progress("Measuring", 0.8 * index / len(named))
            entries.append(_describe(result))
        summary: dict[str, Any] = {"mottle": __version__, "images": entries}
        summary |= {"pooled": pooled_summary(named)} if len(named) > 1 else {}
        progress("Making the report", 0.8)
        return cls(named, summary, measurement_rows(named), render(named))

    def write(self, folder: Path, overwrite: bool) -> None:
        """Write every file, or none."""
        with staged(folder, overwrite) as stage:
            for result in self.results:
                (_write_maps if result.whole else _link_stores)(stage, result)
                _write_state(stage, result)
            write_csv(stage / "measurements.csv", Row._fields, self.rows)
            (stage / "report.html").write_text(self.page, encoding="utf-8", errors="replace")
            write_json(stage / "model.json", self.results[0].model)
            write_json(stage / SEAL, self.summary)


def distinctly_named(images: Sequence[Image]) -> list[Image]:
    """With names that every file system takes and tells apart. A repeated name gains a number."""
    names = [re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", image.name)[:200] or "image" for image in images]
    counts = Counter(name.casefold() for name in names)
    taken = {name for name, count in counts.items() if count == 1}
    numbers: Counter[str] = Counter()
    for index, name in enumerate(list(names)):
        while counts[name.casefold()] > 1 and (names[index] == name or names[index].casefold() in taken):
            numbers[name.casefold()] += 1
            names[index] = f"{name}-{numbers[name.casefold()]}"
        taken.add(names[index].casefold())
    return [
        image if name == image.name else replace(image, name=name) for image, name in zip(images, names, strict=True)
    ]


def output_names(images: Sequence[Image], whole: bool = True) -> list[str]:
    """The files that `save` writes for these images, if they are segmented `whole` or else in blocks."""
    return [*_SHARED_FILES, *(name for image in distinctly_named(images) for name in _files(image, whole).values())]


def _files(image: Image, whole: bool = True) -> dict[str, str]:
    suffixes = dict.fromkeys(_MAPS, map_suffix(image)) | {"draws": ".tif"} if whole else dict.fromkeys(_STORES, STORE)
    return {kind: f"{image.name}_{kind}{suffix}" for kind, suffix in (suffixes | {"state": ".npz"}).items()}


def _link_stores(folder: Path, result: Any) -> None:
    """Hard links take no room and no time. A file system without them gets copies."""

    def link(source: str, target: str) -> None:
        try:
            os.link(source, target)
        except OSError:
            shutil.copyfile(source, target)

    for kind in _STORES:
        target = folder / _files(result.image, whole=False)[kind]
        shutil.copytree(getattr(result.stores, kind), target, copy_function=link, ignore=_UNFINISHED)


def _write_maps(folder: Path, result: Result) -> None:
    image, files = result.image, _files(result.image)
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


def _by_slice(result: Result, moment: str) -> Iterator[np.ndarray]:
    """The mean or variance of one slice at a time: the whole of either, in float64, can outweigh the result."""
    channels = result.image.channels
    for where in range(len(result.labels)) if result.labels.ndim == 3 else [slice(None)]:
        image = Image(channels[:, where], channel_axis=0)
        part = replace(result, image=image, labels=result.labels[where], probabilities=result.probabilities[:, where])
        yield getattr(part, moment)


def _write_state(folder: Path, result: Result) -> None:
    """What else `mottle.load` needs. The pixels are kept too, since their file may move or change."""
    files = _files(result.image)
    if result.whole:
        write_label_stack(folder / files["draws"], result.draws, result.image)
        arrays: dict[str, Any] = {"data": result.image.data}
    else:
        arrays = {f"totals/{name}": total for name, total in cast("VolumeResult", result).totals.sums.items()}
    arrays |= {f"traces/{name}": trace for name, trace in result.convergence.traces.items()}
    for index, rehearsal in enumerate(result.rehearsals):
        arrays |= {f"rehearsals/{index}/{name}": part for name, part in vars(rehearsal).items() if part is not None}
    np.savez(folder / files["state"], **arrays)


def _describe(result: Result) -> dict[str, Any]:
    image, convergence = result.image, result.convergence
    used = result.specimen.fields[0].pixels
    return {
        "name": image.name,
        "files": _files(image, result.whole),
        "shape": image.shape,
        "channel_axis": image.channel_axis,
        "spacing": image.spacing,
        "unit": image.unit,
        "pixels": {"used": used, "left_out": result.labels.size - used},
        "phases": [asdict(phase) for phase in result.phases],
        "fractions": asdict(result.fractions),
        "measurements": summary_of(result),
        "warnings": [asdict(notice) for notice in result.warnings],
        "convergence": {name: value for name, value in vars(convergence).items() if name != "traces"},
        "settings": result.settings,
        "source": image.metadata,
    }
