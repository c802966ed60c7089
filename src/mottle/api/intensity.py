"""Segmentation by grey level, or by what strokes show."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from numpy.typing import ArrayLike

from mottle.api.job import Execution, FeatureSource, Folder, Given, Pixels, for_one_image
from mottle.api.painter import segment_painted
from mottle.api.result import Result
from mottle.blocks.budget import NO_MAPS_IN_BLOCKS
from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.progress import Progress, portion
from mottle.engine import Workers
from mottle.evidence.guidance import check_guidance
from mottle.evidence.options import Options
from mottle.evidence.protocol import Survey
from mottle.pipeline.grey import grey_model
from mottle.pipeline.model import Model
from mottle.pipeline.painted import asks_for_grey
from mottle.pipeline.preparation import prepare

_FITTED = 0.3  # of the job
_NO_FEATURES = "features need scribbles of every phase, and no means, prior, blur, noise, shading or gains."


def segment(
    image: Pixels,
    phases: int | None = None,
    *,
    mask: Pixels | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    scribbles: ArrayLike | None = None,
    features: FeatureSource = None,
    means: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    options: Options | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
    memory: int | str | None = None,
    scheduler: Any = None,
    workspace: Folder | None = None,
) -> Result:
    """Find the phases of an image or volume by their grey levels.

    Levels, noise, blur, shading and smoothness are all learned from the image. With `scribbles` of every phase, the
    phases may differ in texture or place as well.

    Parameters
    ----------
    image : array, Image or path
        2D or 3D. Every axis of an array is spatial unless `channel_axis` says otherwise. A Zarr, Dask or HDF5 array,
        or a large file, is read a part at a time if memory cannot hold the job.
    phases : int, optional
        From 2 to 32. By default it is found from the image, or from the keywords below.
    mask : array of bool or path, optional
        True where a pixel is to be used.
    spacing : float or sequence of float, optional
        The size of a pixel along each spatial axis.
    channel_axis : int, optional
        The axis that holds channels, such as -1 for RGB.
    scribbles : array of int, optional
        0 where unpainted, and k where a pixel is known to have label k.
    features : "dinov2", path or array, optional
        For `scribbles` to learn from, beside the built-in ones: those of the pretrained network DINOv2, from
        huggingface.co or from a folder that holds it; or any of your own, as (F, *shape) or (*shape, F).
    means : array, (K,) or (K, channel), optional
        Known or rough grey levels.
    prior : array, (K, *shape), optional
        Each phase's probability before the image is seen. Row k of it becomes row k of the result.
    names : sequence of str, optional
        In the order of `means` if they are given, and otherwise of the result's rows.
    options : Options, optional
        Fixes or switches off parts of the model.
    rng : int or numpy.random.Generator, optional
        A seed gives the same result on any number of `threads`.
    progress : bool or callable
        True draws a bar. A callable is given the stage's name and the share done.
    memory : int or str, optional
        The budget, in bytes or as in "2GB"; by default what is free. A volume that needs more runs in blocks, and
        has Dask arrays for its maps.
    scheduler : str, cluster or Client, optional
        The dask.distributed scheduler that is to run the blocks, in place of local threads.
    workspace : path, optional
        The folder for the blocks, from which a killed run resumes and the result reads. By default it is temporary.

    Returns
    -------
    Result

    Examples
    --------
    >>> import numpy as np
    >>> disc = np.hypot(*np.indices((100, 100)) - 50) < 30
    >>> image = disc + np.random.default_rng(0).normal(0, 0.4, disc.shape)
    >>> segment(image, phases=2, rng=0).fractions.value.round(2)
    array([0.72, 0.28])
    """
    execution = Execution.of(options, rng, threads, progress, memory, scheduler, workspace)
    given = Given.of([image], [mask], spacing, channel_axis, memory)
    return _segment(given, execution, phases, [scribbles], for_one_image(features), means, [prior], names)[0]


def segment_jointly(
    images: Sequence[Pixels],
    phases: int | None = None,
    *,
    mask: Sequence[Pixels | None] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    scribbles: Sequence[ArrayLike | None] | None = None,
    features: Folder | Sequence[ArrayLike] | None = None,
    means: ArrayLike | None = None,
    prior: Sequence[ArrayLike | None] | None = None,
    names: Sequence[str] | None = None,
    options: Options | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
    memory: int | str | None = None,
    scheduler: Any = None,
    workspace: Folder | None = None,
) -> list[Result]:
    """Segment images of any sizes under one model, so that a label means the same phase in all of them.

    Parameters
    ----------
    images : list of arrays, Images or paths
    mask, scribbles, prior : list, optional
        An entry, perhaps None, for each image. `features` of your own are such a list too.
    phases, spacing, channel_axis, means, names, options, rng, threads, progress, memory, scheduler, workspace
        As for `segment`.

    Returns
    -------
    list of Result
    """
    execution = Execution.of(options, rng, threads, progress, memory, scheduler, workspace)
    given = Given.of(images, mask, spacing, channel_axis, memory)
    return _segment(given, execution, phases, scribbles, features, means, prior, names)


def _segment(
    given: Given, execution: Execution, phases: Any, scribbles: Any, features: Any, means: Any, prior: Any, names: Any
) -> list[Result]:
    guidance = check_guidance([given.specimen()], phases, None, means, None, names)
    count = len(given.images)
    maps = [*validation.one_each(scribbles, count, "scribbles"), *validation.one_each(prior, count, "prior")]
    obstacle = NO_MAPS_IN_BLOCKS if any(entry is not None for entry in maps) else None
    if features is not None and obstacle is None:
        raise InputError(_NO_FEATURES)
    if blocking := execution.blocking(given, guidance.phases, obstacle):
        volume = given.volume()

        def fit(survey: Survey, seed: int, progress: Progress) -> Model:
            return grey_model([survey], volume, guidance, execution.options, Workers(), progress)

        return [execution.in_blocks(volume, blocking, fit)]
    images = given.in_memory()
    guidance = check_guidance(images, phases, scribbles, means, prior, names)
    by_grey = guidance.means is not None or guidance.has_prior or asks_for_grey(execution.options)
    if len(guidance.painted_rows) == guidance.phases and not by_grey:
        return segment_painted(images, guidance, features, execution)
    if features is not None:
        raise InputError(_NO_FEATURES)
    with execution.in_memory() as run:
        parts = zip(images, guidance.painted, guidance.priors, strict=True)
        prepared = [prepare(image, run.options, painted, prior_map) for image, painted, prior_map in parts]
        surveys, fitting = [image.survey for image in prepared], portion(run.progress, 0, _FITTED)
        model = grey_model(surveys, prepared[0].tile.image, guidance, run.options, run.workers, fitting)
        results = replace(run, progress=portion(run.progress, _FITTED, 1)).results(model, prepared)
    return [Result(**fields) for fields in results]
