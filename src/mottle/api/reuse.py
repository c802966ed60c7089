"""A model that was learned once, used on new images."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from mottle.api.job import Execution, FeatureSource, Folder, Given, Pixels, for_one_image
from mottle.api.painter import applied_bytes
from mottle.api.result import Result
from mottle.api.texture import apply_textures
from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.evidence.options import Options
from mottle.evidence.painted.evidence import PaintedEvidence
from mottle.io import read_json
from mottle.pipeline.model import FORMAT, Model
from mottle.pipeline.preparation import prepare

Source = Result | Mapping[str, Any] | str | PathLike[str]


def apply(
    model: Source,
    image: Pixels,
    *,
    features: FeatureSource = None,
    mask: Pixels | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    options: Options | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
    memory: int | str | None = None,
    scheduler: Any = None,
    workspace: Folder | None = None,
) -> Result:
    """Segment an image with an earlier model, whose labels keep their meaning.

    Only the image's own exposure and shading are estimated. If it is unlike the images that the model was learned
    from, the result has the warning `model-mismatch`.

    Parameters
    ----------
    model : Result, Model, mapping or path
        A result, its `model`, a model.json or the folder that holds one.
    image : array, Image or path
        With as many axes and channels as the model's images had.
    features : array or path, optional
        For a model that was painted with features of your own, this image's. Or a folder that holds DINOv2.
    options : Options, optional
        Those on blur, noise and smoothness are the model's to say.
    mask, spacing, channel_axis, rng, threads, progress, memory, scheduler, workspace
        As for `segment`.

    Returns
    -------
    Result

    Examples
    --------
    >>> import numpy as np
    >>> from mottle import segment
    >>> radius, rng = np.hypot(*np.indices((100, 100)) - 50), np.random.default_rng(0)
    >>> first = segment(rng.normal(radius < 30, 0.2), phases=2, rng=0)
    >>> apply(first, rng.normal(radius < 20, 0.2), rng=0).fractions.value.round(2)
    array([0.88, 0.12])
    """
    execution = Execution.of(options, rng, threads, progress, memory, scheduler, workspace)
    given = Given.of([image], [mask], spacing, channel_axis, memory)
    return _apply(_model(model), given, execution, for_one_image(features))[0]


def apply_jointly(
    model: Source,
    images: Sequence[Pixels],
    *,
    features: Folder | Sequence[ArrayLike] | None = None,
    mask: Sequence[Pixels | None] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    options: Options | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
    memory: int | str | None = None,
    scheduler: Any = None,
    workspace: Folder | None = None,
) -> list[Result]:
    """Segment several images with an earlier model. Each gets the result that `apply` gives it alone.

    Parameters
    ----------
    images, mask : list
        An entry for each image; a mask may be None. `features` of your own are such a list too.
    model, spacing, channel_axis, options, rng, threads, progress, memory, scheduler, workspace
        As for `apply`.

    Returns
    -------
    list of Result
    """
    execution = Execution.of(options, rng, threads, progress, memory, scheduler, workspace)
    return _apply(_model(model), Given.of(images, mask, spacing, channel_axis, memory), execution, features)


def _apply(model: Model, given: Given, execution: Execution, features: Any) -> list[Result]:
    if features is not None and model.evidence.kind != "painted":
        raise InputError("Only a model that was learned from strokes takes features.")
    model.check_suits(given.specimen())
    results = _run(model, given, execution, features)
    return [replace(result, settings={**result.settings, "applied": True}) for result in results]


def _run(model: Model, given: Given, execution: Execution, features: Any) -> list[Result]:
    if model.evidence.kind == "texture":
        if execution.options != Options():
            raise InputError("A model of textures takes no options.")
        return apply_textures(model, given, execution)
    if execution.options.changed().keys() & {"blur", "noise", "smoothness"}:
        raise InputError("The blur, noise and smoothness of a stored model cannot be changed.")
    arrays = not isinstance(features, str | PathLike | None)
    each = [[array] for array in validation.one_each(features, len(given.images), "features")] if arrays else None
    obstacle = "An array of features cannot be used in blocks; apply the model to smaller parts" if arrays else None
    classes, more = max(len(model.labels), len(model.evidence.owners)), applied_bytes(model)
    if blocking := execution.blocking(given, classes, obstacle, more):
        return [execution.in_blocks(given.volume(), blocking, lambda *_: _given(model, features, given.specimen()))]
    images, results = given.in_memory(), []
    with execution.in_memory() as run:
        # One at a time, so that no image's result depends on its company.
        for n, image in enumerate(images):
            alone = replace(run, progress=portion(run.progress, n / len(images), (n + 1) / len(images)))
            told = _given(model, each[n] if each else features, image)
            results += alone.results(told, [prepare(image, run.options)])
    return [replace(Result(**fields), model=model) for fields in results]


def _given(model: Model, features: Any, image: Image) -> Model:
    if isinstance(model.evidence, PaintedEvidence):
        return replace(model, evidence=model.evidence.with_features(features, image))
    return model


def _model(model: Source) -> Model:
    if isinstance(model, Result | Mapping):
        return Model.from_mapping(model.model if isinstance(model, Result) else model)
    if not isinstance(model, str | PathLike):
        raise InputError(f"The model must be a result, its model or a path, not {type(model).__name__}.")
    path = Path(model)
    return Model.from_mapping(read_json(path / "model.json" if path.is_dir() else path, FORMAT))
