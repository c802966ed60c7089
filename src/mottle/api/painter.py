"""Painting with a live preview."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottle.api.job import Execution, FeatureSource, Given, Pixels, for_one_image
from mottle.api.result import Result
from mottle.core import validation
from mottle.core.clustering import most_probable
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import Window
from mottle.core.progress import Progress, portion
from mottle.core.units import MAX_COMPONENTS
from mottle.evidence.guidance import Guidance, check_guidance
from mottle.evidence.options import Options
from mottle.evidence.painted.committee import Committee
from mottle.evidence.painted.doubt import Opinion, need_of_paint
from mottle.evidence.painted.evidence import PaintedEvidence
from mottle.evidence.painted.field import field_within
from mottle.evidence.painted.space import Extra
from mottle.evidence.painted.training_set import TrainingSet
from mottle.evidence.painted.weighting import Weighting
from mottle.evidence.protocol import Tile
from mottle.io.limits import available_memory, size_text
from mottle.pipeline.model import Model
from mottle.pipeline.painted import asks_for_grey, painted_results
from mottle.pipeline.preparation import Prepared, prepare
from mottle.pipeline.survey import Overview, survey_of


class Painter:
    """Segments one image from painted strokes. It computes the image's features once, and answers new strokes at once.

    It notes which strokes contradict the preview before them, and lets those mend their like without unsettling the
    rest. Of strokes that come all at once it must infer that, as `segment` does.

    Parameters
    ----------
    image : array, Image or path
        2D or 3D.
    features : "dinov2", path or array, optional
        Features to use beside the built-in ones: those of the pretrained network DINOv2, from huggingface.co or from
        a folder that holds it; or any of your own, as (F, *shape) or (*shape, F).
    mask, spacing, channel_axis, options, rng, threads, progress
        As for `segment`.

    Examples
    --------
    >>> disc = np.hypot(*np.indices((100, 100)) - 50) < 30
    >>> painter = Painter(disc + np.random.default_rng(0).normal(0, 0.4, disc.shape), rng=0)
    >>> scribbles = np.zeros(disc.shape, np.uint8)
    >>> scribbles[5:10, 10:90], scribbles[48:53, 30:70] = 1, 2
    >>> bool(np.mean(painter.paint(scribbles) == disc + 1) > 0.98)
    True
    >>> painter.result(names=["matrix", "disc"]).fractions.value.round(1)
    array([0.7, 0.3])
    """

    def __init__(
        self,
        image: Pixels,
        features: FeatureSource = None,
        *,
        mask: Pixels | None = None,
        spacing: ArrayLike | None = None,
        channel_axis: int | None = None,
        options: Options | None = None,
        rng: validation.Seed = None,
        threads: int | None = None,
        progress: bool | Progress = False,
    ) -> None:
        self._execution = Execution.of(options, validation.seed_of(rng), threads, progress)
        if asks_for_grey(self._execution.options):
            raise InputError("blur, noise, shading and gains are parts of the model of grey levels; use segment.")
        given = Given.of([image], [mask], spacing, channel_axis, None)
        _check_memory(given.images, 2)
        (self._image,) = given.in_memory()
        self._extra = Extra.of(for_one_image(features), [self._image])
        self._last: _Preview | None = None
        self._set_up(None)

    def paint(
        self, scribbles: ArrayLike, index: int | None = None, axis: int = 0, *, corrections: ArrayLike | None = None
    ) -> np.ndarray:
        """A preview of the labels that these strokes lead to.

        Parameters
        ----------
        scribbles : array of int
            All the strokes so far, of two phases or more: 0 where unpainted, and k where a pixel has label k.
        index, axis : int, optional
            Of a volume, preview only the slice at `index` across `axis`, which is much quicker.
        corrections : array of bool, optional
            To resume a session: the `corrections` of the painter that these strokes were made with.

        Returns
        -------
        ndarray of uint8
            The labels of the image, or of the slice; 0 outside the mask.
        """
        guidance, pixels = self._checked(scribbles)
        window, across = self._window(index, axis)
        (painted,), labels = guidance.painted, guidance.labels or ()
        if not np.asarray(self._prepared.image.mask).flat[pixels].all():
            self._set_up(painted)  # what was taken for padding is specimen after all
        prepared, part = self._prepared, window
        tile = replace(prepared.tile, painted=painted)
        if prepared.enlargement is not None:
            tile = prepared.enlargement.reduced(Tile.whole(prepared.image, painted))
            part = tuple(slice(0, side) for side in tile.extent)
        given = np.array([0, *labels], np.uint8)
        flat = np.flatnonzero(np.asarray(tile.painted) != 0)
        marks = flat * 256 + given[np.asarray(tile.painted).flat[flat]]
        mending = self._known_corrections(marks, corrections)
        weighting = self._training.weighting([tile.painted], len(labels), None if mending is None else mending // 256)
        if mending is None:
            mending = marks[weighting.strokes.among_corrections(np.asarray(tile.painted), flat)]
        with replace(self._execution, progress=False).in_memory() as run:
            (features,), smooth = self._training.features, run.options.smoothness != 0
            committee = self._training.committee(weighting)
            log_weights, scores = field_within(part, committee, features, tile.painted, run.workers, smooth)
        pinned = np.asarray(tile.painted)[part]
        found = given.take(np.where(pinned > 0, pinned, most_probable(log_weights) + np.uint8(1)))
        prepared = replace(prepared, tile=tile)
        self._last = _Preview(
            prepared, guidance, weighting, marks, mending, committee, found, scores, part, window, across
        )
        return self._last.shown(found)

    @property
    def corrections(self) -> np.ndarray:
        """The painted pixels that contradicted the preview before them, as an array of bool."""
        marked, enlargement = np.zeros(self._prepared.tile.extent, bool), self._prepared.enlargement
        if self._last is not None:
            marked.flat[self._last.corrections // 256] = True
        return marked if enlargement is None else enlargement.repeated(marked)

    def need_of_paint(self) -> np.ndarray:
        """Where a stroke would help most, for the pixels of the last preview.

        Returns
        -------
        ndarray of float32
            From 0 to 1: high amid a wide region on which the kinds of evidence disagree or are unsure.
        """
        last, grid = self._painted(), self._training.space.grid
        return last.shown(need_of_paint(Opinion.of(last.committee, last.scores, grid), last.part))

    def result(self, names: Sequence[str] | None = None, progress: bool | Progress | None = None) -> Result:
        """The full result for the last strokes.

        Parameters
        ----------
        names : sequence of str, optional
            One for each painted phase, in the order of their numbers.
        progress : bool or callable, optional
            In place of the painter's own.
        """
        last = self._painted()
        checked = check_guidance([self._image], last.guidance.phases, None, None, None, names).names
        _check_memory([self._image], last.guidance.phases or 2, featured=False)
        with (self._execution if progress is None else replace(self._execution, progress=progress)).in_memory() as run:
            guidance = replace(last.guidance, names=checked)
            tile = last.prepared.tile
            prepared = replace(
                last.prepared, survey=survey_of(Overview.of(tile.image), tile.part, tile.extent, tile.painted)
            )
            return Result(**painted_results(self._training, [prepared], last.weighting, guidance, run)[0])

    def _painted(self) -> "_Preview":
        if self._last is None:
            raise InputError("Nothing is painted yet; call paint first.")
        return self._last

    def _known_corrections(self, marks: np.ndarray, given: ArrayLike | None) -> np.ndarray | None:
        """Those of the marks that the user names, or else that the last preview tells; None if neither does."""
        if given is None:
            return self._last.corrections_among(marks) if self._last else None
        marked, prepared = validation.spatial_array(given, self._image.shape, "corrections") != 0, self._prepared
        if prepared.enlargement is not None:
            marked = np.asarray(prepared.enlargement.reduced(Tile.whole(prepared.image, marked)).painted)
        return marks[marked.flat[marks // 256]]

    def _set_up(self, painted: np.ndarray | None) -> None:
        with self._execution.in_memory() as run:
            prepared = prepare(self._image, run.options, painted)
            self._training = TrainingSet.of([prepared.survey], [prepared.tile], self._extra, run.options, run.progress)
        self._prepared = prepared

    def _checked(self, scribbles: ArrayLike) -> tuple[Guidance, np.ndarray]:
        """With the painted pixels of the mask. Only those are checked, since a pass over a volume takes too long."""
        given = validation.spatial_array(scribbles, self._image.shape, "The scribble image")
        pixels = np.flatnonzero(given != 0)
        inside = np.asarray(self._image.mask).flat[pixels]
        line = Image(np.zeros((1, len(pixels))), mask=inside[None])
        guidance = check_guidance([line], None, [given.flat[pixels][None]], None, None, None)
        rows = np.zeros(given.shape, np.uint8)
        rows.flat[pixels] = guidance.painted[0]
        return replace(guidance, painted=[rows]), pixels[inside]

    def _window(self, index: int | None, axis: int) -> tuple[Window, tuple[int, ...]]:
        """The pixels to preview, and the axes that the preview lacks."""
        window = [slice(0, side) for side in self._image.shape]
        if index is None:
            return tuple(window), ()
        if len(window) != 3:
            raise InputError("Only a volume has slices; leave out index.")
        axis = validation.whole_number(axis, "axis", -3, 2) % 3
        index = validation.whole_number(index, "index", -window[axis].stop, window[axis].stop - 1) % window[axis].stop
        window[axis] = slice(index, index + 1)
        return tuple(window), (axis,)


@dataclass(frozen=True, eq=False)
class _Preview:
    """The last strokes, and the labels and scores in a `part` of the tile that shows the `window` of the image.

    `marks` and `corrections` hold painted pixels of the tile, each as 256 times its flat index plus its label.
    """

    prepared: Prepared
    guidance: Guidance
    weighting: Weighting
    marks: np.ndarray
    corrections: np.ndarray
    committee: Committee
    labels: np.ndarray
    scores: np.ndarray
    part: Window
    window: Window
    across: tuple[int, ...]

    def corrections_among(self, marks: np.ndarray) -> np.ndarray | None:
        """The earlier ones that remain, and new paint that contradicts this preview; None if the user starts afresh."""
        known = np.isin(marks, self.marks)
        if 2 * known.sum() < min(len(marks), len(self.marks)):
            return None
        new, corner = marks[~known], [[span.start] for span in self.part]
        places = np.unravel_index(new // 256, self.prepared.tile.extent) - np.array(corner)
        seen = np.all((places >= 0) & (places < np.array(self.labels.shape)[:, None]), 0)
        seen &= np.isin(new % 256, self.guidance.labels or ())
        contradicting = new[seen][self.labels[*places[:, seen]] != new[seen] % 256]
        return np.append(marks[np.isin(marks, self.corrections)], contradicting)

    def shown(self, values: np.ndarray) -> np.ndarray:
        if self.prepared.enlargement is not None:
            values = self.prepared.enlargement.repeated(values)[self.window]
        return (values * np.asarray(self.prepared.image.mask)[self.window]).squeeze(self.across)


def segment_painted(images: Sequence[Image], guidance: Guidance, features: Any, execution: Execution) -> list[Result]:
    """`segment_jointly`, where every phase is painted."""
    _check_memory(images, guidance.phases or 2)
    extra = Extra.of(features, images)
    with execution.in_memory() as run:
        prepared = [prepare(image, run.options, paint) for image, paint in zip(images, guidance.painted, strict=True)]
        surveys, tiles = [image.survey for image in prepared], [image.tile for image in prepared]
        training = TrainingSet.of(surveys, tiles, extra, run.options, portion(run.progress, 0, 0.3))
        weighting = training.weighting([tile.painted for tile in tiles], len(guidance.painted_rows), None)
        found = painted_results(
            training, prepared, weighting, guidance, replace(run, progress=portion(run.progress, 0.3, 1))
        )
    return [Result(**fields) for fields in found]


def applied_bytes(model: Model) -> int:
    """What a pixel takes under this model, beyond what it takes under one of grey levels."""
    if isinstance(model.evidence, PaintedEvidence) and model.evidence.committee_weight:
        return 12 * len(model.labels) + _feature_bytes(model.evidence.channels)
    return 0


def _feature_bytes(channels: int) -> int:
    return 40 + 30 * min(channels, MAX_COMPONENTS)


def _check_memory(images: Sequence[Image], phases: int, *, featured: bool = True) -> None:
    """The features of every painted image are held at once. Unless `featured`, they are in memory already."""
    pixels = sum(math.prod(image.shape) for image in images)
    needed = pixels * (30 + 20 * phases + featured * _feature_bytes(images[0].channel_count))
    if needed > (free := available_memory()):
        raise InputError(
            f"Painting needs about {size_text(needed)} of memory, and {size_text(free)} is free; "
            "paint on a part, and apply its model to the whole, which can run in blocks."
        )
