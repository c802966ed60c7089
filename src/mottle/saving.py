"""Writing results to a folder."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import asdict, replace
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from mottle import __version__
from mottle.errors import InputError
from mottle.image import Image
from mottle.io.maps import Map, map_suffix, write_map
from mottle.io.staging import SEAL, check_vacant, staged
from mottle.io.text import write_json

if TYPE_CHECKING:
    from mottle.result import Result

_SHARED_FILES = (SEAL, "model.json")
_MAPS = ("labels", "probabilities", "mean", "variance")


def save(results: Sequence[Result], folder: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write the results of one run, whole or not at all. Files in `folder` are replaced only with `overwrite`."""
    if not results:
        raise InputError("There are no results to save.")
    if any(result.model != results[0].model for result in results[1:]):
        raise InputError("These results come from different runs; save each in a folder of its own.")
    images = distinctly_named([result.image for result in results])
    results = [
        result if image is result.image else replace(result, image=image)
        for result, image in zip(results, images, strict=True)
    ]
    check_vacant(Path(folder), output_names(images), overwrite)
    with staged(Path(folder), overwrite) as stage:
        for result in results:
            _write_maps(stage, result)
        write_json(stage / "model.json", results[0].model)
        write_json(stage / SEAL, _summary(results))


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


def output_names(images: Sequence[Image]) -> list[str]:
    """The files that `save` writes for these images."""
    return [*_SHARED_FILES, *(name for image in distinctly_named(images) for name in _files(image).values())]


def _files(image: Image) -> dict[str, str]:
    return {kind: f"{image.name}_{kind}{map_suffix(image)}" for kind in _MAPS}


def _write_maps(folder: Path, result: Result) -> None:
    image, files = result.image, _files(result.image)
    levels = np.array([phase.level for phase in result.phases])
    low, high = float(np.nanmin(levels)), float(np.nanmax(levels))
    dtype = _float_type(low, high)
    maps = {
        "labels": Map.of(result.labels[None]),
        "probabilities": Map.of(result.probabilities, [phase.name for phase in result.phases], (0, 1)),
        "mean": Map(_by_slice(result, "mean"), len(image.channels), dtype, limits=(low, high)),
        "variance": Map(_by_slice(result, "variance"), len(image.channels), dtype, limits=(0, (high - low) ** 2 / 4)),
    }
    for kind, content in maps.items():
        write_map(folder / files[kind], content, image)


def _float_type(low: float, high: float) -> type:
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


def _summary(results: Sequence[Result]) -> dict[str, Any]:
    return {"mottle": __version__, "images": [_describe(result) for result in results]}


def _describe(result: Result) -> dict[str, Any]:
    image, convergence = result.image, result.convergence
    used = int(np.count_nonzero(result.labels))
    return {
        "name": image.name,
        "files": _files(image),
        "shape": image.shape,
        "channel_axis": image.channel_axis,
        "spacing": image.spacing,
        "unit": image.unit,
        "pixels": {"used": used, "left_out": result.labels.size - used},
        "phases": [asdict(phase) for phase in result.phases],
        "fractions": asdict(result.fractions),
        "warnings": [asdict(notice) for notice in result.warnings],
        "convergence": {name: value for name, value in vars(convergence).items() if name != "traces"},
        "settings": result.settings,
        "source": image.metadata,
    }
