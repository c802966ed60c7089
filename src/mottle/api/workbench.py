"""One image being worked on in a viewer: all that a front end does, but for the drawing."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from mottle.api.intensity import segment
from mottle.api.job import FeatureSource
from mottle.api.loader import load_all
from mottle.api.painter import Painter
from mottle.api.result import Result
from mottle.api.reuse import apply
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress, portion, silent
from mottle.evidence.options import Options
from mottle.io import read_image, read_scribbles
from mottle.io.formats import format_of
from mottle.io.maps import Map, map_suffix, write_map
from mottle.io.transaction import SEAL, check_vacant
from mottle.pipeline.model import Model
from mottle.saving.names import distinctly_named
from mottle.saving.package import Package

_SEED = 0


class Work(NamedTuple):
    """An image, with what has been done on it."""

    image: Image
    result: Result | None = None
    strokes: np.ndarray | None = None
    corrections: np.ndarray | None = None  # which of the strokes


def holds_results(path: Path) -> bool:
    return path.name == SEAL or (path / SEAL).is_file()


def open_saved(path: Path) -> list[Work]:
    """The results in a folder, each with the strokes that were saved beside it."""
    opened = []
    for result in load_all(path):
        files = _stroke_files(path if path.is_dir() else path.parent, result.image)
        first, later = (_read_strokes(file, result.image) for file in files)
        painted = first.any() or later.any()
        opened.append(Work(result.image, result, np.maximum(first, later) if painted else None, later > 0))
    return opened


class Workbench:
    """Its methods take long, and may run in any one thread at a time. A `progress` that raises cancels them cleanly."""

    def __init__(self, image: Image, result: Result | None = None, corrections: np.ndarray | None = None) -> None:
        self.image, self.result = image, result
        self.unaided = result if result and len(result.readings) > 1 else None  # the result whose rivals are on offer
        self._painter: tuple[FeatureSource, Painter] | None = None
        self._progress: Progress = silent
        self.corrections = corrections
        self._resumed = False  # whether the painter has been told of them

    def preview(
        self, strokes: np.ndarray, features: FeatureSource, index: int | None, axis: int, progress: Progress = silent
    ) -> tuple[np.ndarray, np.ndarray] | None:
        """The labels of the image or of one slice, and where paint would help. None until two phases are painted."""
        painter = self._painter_with(features, progress)
        if len(painted_labels(strokes)) < 2:
            return None
        return self._paint(painter, strokes, index, axis), painter.need_of_paint()

    def segment(
        self,
        phases: int | None,
        strokes: np.ndarray | None,
        names: Mapping[int, str],
        features: FeatureSource = None,
        progress: Progress = silent,
    ) -> Result:
        """From the strokes if there are any, and otherwise unaided. `names` are by label."""
        painted = [] if strokes is None else painted_labels(strokes)
        if strokes is not None and len(painted) >= max(phases or 0, 2):
            painter = self._painter_with(features, portion(progress, 0, 0.3))
            self._paint(painter, strokes, 0 if len(self.image.shape) == 3 else None, 0)
            result = painter.result(progress=portion(progress, 0.3, 1))
        else:
            result = segment(self.image, phases, scribbles=strokes if painted else None, rng=_SEED, progress=progress)
        self.unaided = result if len(result.readings) > 1 else None
        self.result = _renamed(result, names)
        return self.result

    def choose(self, reading: int, names: Mapping[int, str], progress: Progress = silent) -> Result:
        """Take one of the rival readings, counted from 1, as the one that is meant."""
        if self.unaided is None:
            raise InputError("There are no readings to choose from.")
        chosen = apply(self.unaided, self.image, options=Options(reading=reading), rng=_SEED, progress=progress)
        self.result = _renamed(chosen, names)
        return self.result

    def save(
        self, folder: Path, strokes: np.ndarray | None, names: Mapping[int, str], overwrite: bool, progress: Progress
    ) -> None:
        """The result as the command writes it, with the strokes, so that painting can go on later.

        The corrections have a file of their own, so that they need not be inferred then.
        """
        self.result = _renamed(self._finished(), names)
        files = _stroke_files(folder, self.image)
        check_vacant(folder, [SEAL, *(file.name for file in files)], overwrite)
        Package.of([self.result], progress).write(folder, overwrite)
        if strokes is not None and strokes.any():
            later = strokes * (False if self.corrections is None else self.corrections)
            for file, part in zip(files, (strokes - later, later), strict=True):
                fresh = file.with_name(f".{file.name}")
                write_map(fresh, Map.of(part.astype(np.uint8)[None]), self.image)
                fresh.replace(file)

    def apply_to_folder(
        self, folder: Path, out: Path, names: Mapping[int, str], overwrite: bool, progress: Progress
    ) -> tuple[list[Result], dict[Path, str]]:
        """Segment every image in a folder with the result's model, and save. Also gives the files left out, and why."""
        model, results, refused = _renamed(self._finished(), names).model, [], {}
        if out.resolve() == folder.resolve():
            raise InputError("Choose another folder for the results than the one with the images.")
        check_vacant(out, [SEAL], overwrite)
        volumes = len(self.image.shape) == 3  # a volume may be a folder of slices
        paths = [
            path
            for path in sorted(folder.iterdir())
            if path.name[0] != "." and (format_of(path) or (volumes and path.is_dir() and not holds_results(path)))
        ]
        for n, path in enumerate(paths):
            report = portion(progress, 0.8 * n / len(paths), 0.8 * (n + 1) / len(paths))
            try:
                results.append(apply(model, read_image(path), rng=_SEED, progress=report))
            except InputError as error:
                refused[path] = str(error)
        if not results:
            raise InputError(next(iter(refused.values()), f"{folder} holds no image."))
        replace(Package.of(results, portion(progress, 0.8, 1)), unreadable=refused).write(out, overwrite)
        return results, refused

    def _paint(self, painter: Painter, strokes: np.ndarray, index: int | None, axis: int) -> np.ndarray:
        labels = painter.paint(strokes, index, axis, corrections=None if self._resumed else self.corrections)
        self.corrections, self._resumed = painter.corrections, True
        return labels

    def _finished(self) -> Result:
        if self.result is None:
            raise InputError("There is no result yet; segment first.")
        return self.result

    def _painter_with(self, features: FeatureSource, progress: Progress) -> Painter:
        self._progress = progress
        if self._painter is None or self._painter[0] != features:
            self._painter = None  # frees the old features first
            painter = Painter(self.image, features, rng=_SEED, progress=lambda *state: self._progress(*state))
            self._painter, self._resumed = (features, painter), False
        return self._painter[1]


def painted_labels(strokes: np.ndarray) -> list[int]:
    return np.unique(strokes[strokes != 0]).tolist()


def _renamed(result: Result, names: Mapping[int, str]) -> Result:
    """With these names, by label, for its phases and in its model."""
    chosen = tuple(names.get(phase.label) or phase.name for phase in result.phases)
    if len(set(chosen)) < len(chosen):
        raise InputError("Two phases have the same name.")
    if chosen == tuple(phase.name for phase in result.phases):
        return result
    phases = tuple(replace(phase, name=name) for phase, name in zip(result.phases, chosen, strict=True))
    return replace(result, phases=phases, model=replace(Model.from_mapping(result.model), names=chosen))


def _stroke_files(folder: Path, image: Image) -> list[Path]:
    stem = distinctly_named([image])[0].name
    return [folder / f"{stem}_{kind}{map_suffix(image)}" for kind in ("scribbles", "corrections")]


def _read_strokes(file: Path, image: Image) -> np.ndarray:
    """Nothing is painted if the file is missing or blank."""
    blank = not file.is_file() or not np.any(read_image(file, data_bar=False).data)
    return np.zeros(image.shape, np.uint8) if blank else np.asarray(read_scribbles([file], [image])[0][0])
