"""Segmentation by texture."""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottle.api.job import Execution, Given, Pixels
from mottle.api.result import Result
from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.core.units import MAX_COMPONENTS
from mottle.evidence.guidance import Guidance, check_guidance
from mottle.evidence.options import Options
from mottle.evidence.texture.energy import MAX_LEVELS
from mottle.evidence.texture.examples import Examples, check_size, checked_textures
from mottle.evidence.texture.learner import Learner
from mottle.gmrf import GMRF
from mottle.io.limits import available_memory, size_text
from mottle.pipeline.model import Model
from mottle.pipeline.preparation import prepare

_SCALES = (1, 2, 4, 8, 16)
# A smooth texture round the others is no air. The chains only move borders, so two tell enough.
_OPTIONS = Options(surroundings=False, chains=2)


def segment_texture(
    image: Pixels,
    classes: int | None = None,
    *,
    mask: Pixels | None = None,
    scribbles: ArrayLike | None = None,
    textures: Sequence[GMRF | ArrayLike | Image] | None = None,
    names: Sequence[str] | None = None,
    method: str | None = None,
    levels: int | None = None,
    scale: int = 1,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
) -> Result:
    """Separate the regions of an image that differ in texture. Give one of `classes`, `scribbles` and `textures`.

    Parameters
    ----------
    image : array, Image or path
        2D or 3D.
    classes : int, optional
        How many textures to find. They are labelled by rising mean, then by rising variance.
    mask : array of bool or path, optional
        True where a pixel is to be used.
    scribbles : array of int, optional
        0 where unpainted, and k where a pixel is known to have label k.
    textures : list, optional
        A `GMRF` or a sample image for each class. They are labelled 1, 2, ... in this order.
    names : sequence of str, optional
        One for each texture, in the order of the labels.
    method : {"rich", "gmrf"}, optional
        "gmrf" is the plain method of Krishnamachari and Chellappa: one Gaussian field for each class. It is the
        default when `textures` are all fields, and "rich" is otherwise.
    levels : int, optional
        How many times the lattice of labels is halved before labelling starts. 0 works at one resolution.
    scale : {1, 2, 4, 8, 16}
        Look at textures this many times coarser than usual, ignoring finer detail. Not for "gmrf".
    spacing, channel_axis, rng, threads, progress
        As for `segment`.

    Returns
    -------
    Result

    Examples
    --------
    >>> from mottle.gmrf import GMRF
    >>> across, down = GMRF({(0, 1): 0.45}), GMRF({(1, 0): 0.45})
    >>> image = np.hstack([across.sample((128, 64), rng=0), down.sample((128, 64), rng=1)])
    >>> segment_texture(image, classes=2, rng=0).fractions.value.round(1)
    array([0.5, 0.5])
    """
    given = Given.of([image], [mask], spacing, channel_axis, None)
    execution = Execution(_OPTIONS, rng, threads, progress)
    return _segment(given, execution, classes, [scribbles], textures, names, method, levels, scale)[0]


def segment_texture_jointly(
    images: Sequence[Pixels],
    classes: int | None = None,
    *,
    mask: Sequence[Pixels | None] | None = None,
    scribbles: Sequence[ArrayLike | None] | None = None,
    textures: Sequence[GMRF | ArrayLike | Image] | None = None,
    names: Sequence[str] | None = None,
    method: str | None = None,
    levels: int | None = None,
    scale: int = 1,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
) -> list[Result]:
    """Segment images that share their textures, so that a label means the same texture in all of them.

    Parameters
    ----------
    images : list of arrays, Images or paths
    mask, scribbles : list, optional
        An entry, perhaps None, for each image.
    classes, textures, names, method, levels, scale, spacing, channel_axis, rng, threads, progress
        As for `segment_texture`.

    Returns
    -------
    list of Result
        One for each image.
    """
    given, execution = Given.of(images, mask, spacing, channel_axis, None), Execution(_OPTIONS, rng, threads, progress)
    return _segment(given, execution, classes, scribbles, textures, names, method, levels, scale)


def apply_textures(model: Model, given: Given, execution: Execution) -> list[Result]:
    """`mottle.apply` for a model of textures."""
    if execution.memory is not None or execution.scheduler is not None:
        execution.blocking(given, None, "Textures cannot run in blocks; apply the model to smaller parts")
    _check_memory(given.images, len(model.labels))
    with replace(execution, options=_OPTIONS).in_memory() as run:
        return [Result(**found) for found in run.results(model, [prepare(x, _OPTIONS) for x in given.in_memory()])]


def _segment(
    given: Given, execution: Execution, classes: Any, scribbles: Any, textures: Any, names: Any, *settings: Any
) -> list[Result]:
    _check_memory(given.images, 2)  # before a lazy volume is read
    images = given.in_memory()
    check_size(images, "The image")
    samples = [] if textures is None else checked_textures(textures, images[0], images[0].channel_axis)
    guidance = _guidance(images, classes, scribbles, len(samples), names)
    labels = guidance.labels or tuple(range(1, (guidance.phases or 0) + 1))
    _check_memory(images, len(labels))
    prepared = [prepare(image, _OPTIONS, paint) for image, paint in zip(images, guidance.painted, strict=True)]
    examples = Examples(len(labels), [entry.tile.painted for entry in prepared], samples)
    seen = [entry.tile.image for entry in prepared]
    method, levels, scale = _settings(seen, examples, *settings)
    with execution.in_memory() as run:
        rng, report = np.random.default_rng(run.seed), run.progress
        evidence = Learner(seen, examples, levels, scale, rng, portion(report, 0, 0.5)).evidence(method)
        model = Model(
            evidence=evidence,
            labels=labels,
            names=guidance.names or tuple(f"texture {label}" for label in labels),
            description=evidence.description(),
            spacing=seen[0].spacing,
            unit=seen[0].unit,
        )
        results = replace(run, progress=portion(report, 0.5, 1)).results(model, prepared)
    chosen = {"seed": run.seed, "classes": len(labels), "method": method, "levels": model["levels"], "scale": scale}
    return [Result(**fields | {"settings": fields["settings"] | chosen}) for fields in results]


def _guidance(images: Sequence[Image], classes: Any, scribbles: Any, samples: int, names: Any) -> Guidance:
    classes = None if classes is None else validation.whole_number(classes, "classes", 2, validation.MAX_PHASES)
    guidance = check_guidance(images, classes or samples or None, scribbles, None, None, names)
    if (painted := len(guidance.painted_rows)) and samples:
        raise InputError("Give either scribbles or textures, not both.")
    if guidance.phases is None:
        raise InputError("Say what to look for: the number of classes, scribbles, or sample textures.")
    if (shown := painted or samples) not in (0, guidance.phases):
        raise InputError(f"There are {guidance.phases} classes, but examples of {shown}; give one of each.")
    return guidance


def _settings(images: Sequence[Image], examples: Examples, method: Any, levels: Any, scale: Any) -> tuple[Any, ...]:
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
    return method, None if levels is None else validation.whole_number(levels, "levels", 0, MAX_LEVELS), scale


def _check_memory(images: Sequence[Image], classes: int) -> None:
    """Every image's features, evidence and results are held at once."""
    pixels = sum(math.prod(image.shape) for image in images)
    needed = pixels * (50 + 20 * classes + 30 * min(images[0].channel_count, MAX_COMPONENTS))
    if needed > (free := available_memory()):
        raise InputError(
            f"Segmenting by texture needs about {size_text(needed)} of memory, and {size_text(free)} is free; "
            "it cannot run in blocks, so crop the images, or learn from some and apply the model to the rest."
        )
