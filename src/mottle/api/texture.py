"""Segmentation by texture."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from mottle.api.placing import Given
from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress, portion, reporting
from mottle.engine import Workers
from mottle.evidence.texture.examples import Examples, check_size
from mottle.evidence.texture.learning import Options, learn
from mottle.evidence.texture.model import MAX_LEVELS, Model
from mottle.evidence.texture.notices import notices_of
from mottle.evidence.texture.scene import MAX_COMPONENTS, Scene
from mottle.evidence.texture.segmenting import GreyLevels, Segmentation, segment_scene
from mottle.evidence.texture.stored import Fitted
from mottle.gmrf import GMRF
from mottle.io.limits import available_memory, size_text
from mottle.result import Result
from mottle.segmentation.preparing import without_padding

_SCALES = (1, 2, 4, 8, 16)


def segment_texture(
    image: ArrayLike | Image,
    classes: int | None = None,
    *,
    mask: ArrayLike | None = None,
    scribbles: ArrayLike | None = None,
    **options: Any,
) -> Result:
    """Separate the regions of one image that differ in texture. The keywords are those of `segment_texture_jointly`.

    Examples
    --------
    >>> from mottle.gmrf import GMRF
    >>> across, down = GMRF({(0, 1): 0.45}), GMRF({(1, 0): 0.45})
    >>> image = np.hstack([across.sample((128, 64), rng=0), down.sample((128, 64), rng=1)])
    >>> segment_texture(image, classes=2, rng=0).fractions.value.round(1)
    array([0.5, 0.5])
    """
    return segment_texture_jointly([image], classes, mask=[mask], scribbles=[scribbles], **options)[0]


def segment_texture_jointly(
    images: Sequence[ArrayLike | Image],
    classes: int | None = None,
    *,
    mask: Sequence[ArrayLike | None] | None = None,
    scribbles: Sequence[ArrayLike | None] | None = None,
    textures: Sequence[GMRF | ArrayLike | Image] | None = None,
    method: str | None = None,
    levels: int | None = None,
    scale: int = 1,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
) -> list[Result]:
    """Segment images that share their textures. Give one of `classes`, `scribbles` and `textures`.

    Parameters
    ----------
    classes : int, optional
        How many textures to find. They are labelled by rising mean, then by rising variance.
    mask, scribbles : list, optional
        An entry, perhaps None, for each image. Scribbles are 0 where unpainted, and k for label k.
    textures : list, optional
        A `GMRF` or a sample image for each class. They are labelled 1, 2, ... in this order.
    method : {"rich", "gmrf"}, optional
        "gmrf" is the plain method of Krishnamachari and Chellappa: one Gaussian field for each class. It is the
        default when `textures` are all fields, and "rich" is otherwise.
    levels : int, optional
        How many times the lattice of labels is halved before labelling starts. 0 works at one resolution.
    scale : {1, 2, 4, 8, 16}
        Look at textures this many times coarser than usual, ignoring finer detail. Not for "gmrf".

    Returns
    -------
    list of Result
        One for each image.
    """
    checked, seed = _checked(images, mask, spacing, channel_axis), validation.seed_of(rng)
    examples = Examples.of(checked, classes, scribbles, textures, channel_axis)
    options, generator = _options(checked, examples, method, levels, scale), np.random.default_rng(seed)
    _check_memory(checked, len(examples.labels))
    checked = [_unpadded(image, own) for image, own in zip(checked, examples.painted, strict=True)]
    # BLAS's own threads gain nothing on matrices this small, and would change the last digits.
    with (
        Workers(validation.thread_count(threads)) as workers,
        reporting(progress) as report,
        threadpool_limits(1, "blas"),
    ):
        model, scenes = learn(checked, examples, options, generator, portion(report, 0, 0.5))
        top = min(model.top if options.levels is None else options.levels, len(model.view.pyramid.blocks) - 1)
        found = _segment(scenes, model, top, generator, workers, portion(report, 0.5, 1))
    grey = GreyLevels.of(checked, found, len(examples.labels))
    order = grey.order() if examples.source == "number" else range(len(examples.labels))
    fitted = Fitted(model, options.method, examples.source, top, order, examples.labels)
    settings = {"seed": seed, "classes": len(order), "method": options.method, "levels": top, "scale": options.scale}
    return _results(checked, found, grey, fitted, fitted.to_mapping(checked[0]), settings)


def apply_textures(
    model: Mapping[str, Any],
    images: Sequence[ArrayLike | Image],
    *,
    mask: Sequence[ArrayLike | None] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
) -> list[Result]:
    """Segment new images with the `model` of an earlier result, which is not refitted."""
    checked, seed = _checked(images, mask, spacing, channel_axis), validation.seed_of(rng)
    fitted = Fitted.from_mapping(model, checked)
    check_size(checked, "The image")
    _check_memory(checked, len(fitted.labels))
    checked = [without_padding(image) for image in checked]
    scenes = [Scene(image, fitted.model.view) for image in checked]
    with (
        Workers(validation.thread_count(threads)) as workers,
        reporting(progress) as report,
        threadpool_limits(1, "blas"),
    ):
        found = _segment(scenes, fitted.model, fitted.levels, np.random.default_rng(seed), workers, report)
    grey = GreyLevels.of(checked, found, len(fitted.labels))
    return _results(checked, found, grey, fitted, model, {"seed": seed, "applied": True})


def _options(images: Sequence[Image], examples: Examples, method: Any, levels: Any, scale: Any) -> Options:
    if method is None:
        method = "gmrf" if examples.source == "fields" and scale == 1 else "rich"
    if method not in ("rich", "gmrf"):
        raise InputError(f"method must be 'rich' or 'gmrf', not {method!r}.")
    if (scale := validation.whole_number(scale, "scale", 1)) not in _SCALES:
        raise InputError(f"scale must be one of {_SCALES}, not {scale}.")
    if scale > 1 and min(sorted(image.shape)[-2] for image in images) < 32 * scale:
        raise InputError(f"The image is too small for scale {scale}, which needs two sides of {32 * scale} or more.")
    if scale > 1 and method == "gmrf":
        raise InputError("The method 'gmrf' has no scale: its fields describe single pixels.")
    return Options(method, None if levels is None else validation.whole_number(levels, "levels", 0, MAX_LEVELS), scale)


def _unpadded(image: Image, painted: np.ndarray | None) -> Image:
    """A flat region at the border is padding, unless the user has painted it."""
    found = without_padding(image)
    return image if painted is not None and painted[found.mask != image.mask].any() else found


def _checked(images: Any, mask: Any, spacing: ArrayLike | None, channel_axis: int | None) -> list[Image]:
    """A lazy volume is read only if the fewest classes would fit."""
    given = Given.of(images, mask, spacing, channel_axis, None)
    _check_memory(given.images, 2)
    return given.in_memory()


def _check_memory(images: Sequence[Image], classes: int) -> None:
    """Every image's features and results are held at once; the images are labelled one at a time."""
    sizes, channels = [math.prod(image.shape) for image in images], images[0].channel_count
    needed = sum(sizes) * (20 + 4 * classes + 30 * min(channels, MAX_COMPONENTS)) + max(sizes) * (30 + 16 * classes)
    if needed > (free := available_memory()):
        raise InputError(
            f"Segmenting by texture needs about {size_text(needed)} of memory, and {size_text(free)} is free; "
            "it cannot run in blocks, so crop the images, or learn from some and apply the model to the rest."
        )


def _segment(
    scenes: list[Scene], model: Model, top: int, rng: np.random.Generator, workers: Workers, progress: Progress
) -> list[Segmentation]:
    """Empties `scenes`, so that each one's arrays are freed in turn."""
    edges = np.linspace(0, 1, len(scenes) + 1).tolist()
    return [
        segment_scene(scenes.pop(0), model, top, rng, workers, portion(progress, *span)) for span in pairwise(edges)
    ]


def _results(
    images: Sequence[Image],
    found: Sequence[Segmentation],
    grey: GreyLevels,
    fitted: Fitted,
    mapping: Mapping[str, Any],
    settings: Mapping[str, Any],
) -> list[Result]:
    cell = fitted.model.cell
    phases = tuple(grey.phase(k, label, cell) for k, label in zip(fitted.order, fitted.labels, strict=True))
    results = []
    for image, own in zip(images, found, strict=True):
        own = own.arranged(fitted.order, fitted.labels)
        fractions = own.fractions(fitted.labels, cell)
        results.append(
            Result(
                image=image,
                labels=own.classes,
                probabilities=own.probabilities,
                phases=phases,
                fractions=fractions,
                draws=own.draws,
                convergence=own.convergence,
                model=mapping,
                settings=settings,
                warnings=tuple(notices_of(image, own, fitted.labels, fractions, mapping)),
            )
        )
    return results
