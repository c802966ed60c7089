"""Segmentation by grey level."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from mottle import inputs
from mottle.engine import Workers
from mottle.errors import InputError
from mottle.image import Image
from mottle.progress import Progress, reporting
from mottle.result import Result
from mottle.segmentation.guidance import check_guidance
from mottle.segmentation.options import Options
from mottle.segmentation.pipeline import Job
from mottle.segmentation.stored import Fitted


def segment(
    image: ArrayLike | Image,
    phases: int | None = None,
    *,
    mask: ArrayLike | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    scribbles: ArrayLike | None = None,
    means: ArrayLike | None = None,
    prior: ArrayLike | None = None,
    names: Sequence[str] | None = None,
    options: Options | None = None,
    rng: inputs.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
) -> Result:
    """Find the phases of an image or volume by their grey levels.

    Levels, noise, blur, shading and smoothness are all learned from the image.

    Parameters
    ----------
    image : array or Image
        2D or 3D. Every axis of an array is spatial unless `channel_axis` says otherwise.
    phases : int, optional
        From 2 to 32. By default it is found from the image, or from the keywords below.
    mask : array of bool, optional
        True where a pixel is to be used.
    spacing : float or sequence of float, optional
        The size of a pixel along each spatial axis.
    scribbles : array of int, optional
        0 where unpainted, and k where a pixel is known to have label k.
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

    Examples
    --------
    >>> import numpy as np
    >>> disc = np.hypot(*np.indices((100, 100)) - 50) < 30
    >>> image = disc + np.random.default_rng(0).normal(0, 0.4, disc.shape)
    >>> segment(image, phases=2, rng=0).fractions.value.round(2)
    array([0.72, 0.28])
    """
    images = [inputs.as_image(image, mask, spacing, channel_axis)]
    guidance = check_guidance(images, phases, [scribbles], means, [prior], names)
    with _job(images, options, rng, threads, progress) as job:
        return Result(**job.segment(guidance)[0])


def segment_jointly(
    images: Sequence[ArrayLike | Image],
    phases: int | None = None,
    *,
    mask: Sequence[ArrayLike | None] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    scribbles: Sequence[ArrayLike | None] | None = None,
    means: ArrayLike | None = None,
    prior: Sequence[ArrayLike | None] | None = None,
    names: Sequence[str] | None = None,
    options: Options | None = None,
    rng: inputs.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
) -> list[Result]:
    """Segment images of any sizes under one model, so that a label means the same phase in all of them.

    The keywords are those of `segment`, but `mask`, `scribbles` and `prior` are lists with an entry,
    perhaps None, for each image. There is one result for each image.
    """
    checked = inputs.as_images(images, mask, spacing, channel_axis)
    guidance = check_guidance(checked, phases, scribbles, means, prior, names)
    with _job(checked, options, rng, threads, progress) as job:
        return [Result(**fields) for fields in job.segment(guidance)]


def apply_intensities(
    model: Mapping[str, Any],
    images: Sequence[Image],
    options: Options | None,
    rng: inputs.Seed,
    threads: int | None,
    progress: bool | Progress,
) -> list[Result]:
    """`mottle.apply` for a model of grey levels, on checked images."""
    fitted = Fitted.from_mapping(model)
    fitted.check_suits(images[0])
    with _job(images, options, rng, threads, progress) as job:
        return [Result(**fields) for fields in job.apply(fitted, dict(model))]


@contextmanager
def _job(
    images: Sequence[Image], options: Any, rng: inputs.Seed, threads: int | None, progress: bool | Progress
) -> Iterator[Job]:
    options = Options() if options is None else options
    if not isinstance(options, Options):
        raise InputError(f"options must be a mottle.Options, not {type(options).__name__}.")
    options.blur_variances(len(images[0].shape))
    seed, threads = inputs.seed_of(rng), inputs.thread_count(threads)
    # BLAS's own threads gain nothing on matrices this small, and would change the last digits.
    with Workers(threads) as workers, reporting(progress) as report, threadpool_limits(1, "blas"):
        yield Job(images, options, seed, workers, report)
