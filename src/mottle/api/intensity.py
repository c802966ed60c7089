"""Segmentation by grey level."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from mottle.api.placing import Folder, Given, Pixels, Running
from mottle.blocks.budget import NO_MAPS_IN_BLOCKS
from mottle.core import validation
from mottle.core.image import Image
from mottle.core.progress import Progress, reporting
from mottle.engine import Workers
from mottle.evidence.guidance import check_guidance
from mottle.evidence.options import Options
from mottle.result import Result
from mottle.segmentation.pipeline import Job
from mottle.segmentation.stored import Fitted


def segment(
    image: Pixels,
    phases: int | None = None,
    *,
    mask: Pixels | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    scribbles: ArrayLike | None = None,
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

    Levels, noise, blur, shading and smoothness are all learned from the image.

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
    memory : int or str, optional
        The budget, in bytes or as in "2GB"; by default what is free. A volume that needs more runs in blocks, and
        has Dask arrays for its maps.
    scheduler : str, cluster or Client, optional
        The dask.distributed scheduler that is to run the blocks, in place of local threads.
    workspace : path, optional
        The folder for the blocks, from which a killed run resumes and the result reads. By default it is temporary.

    Examples
    --------
    >>> import numpy as np
    >>> disc = np.hypot(*np.indices((100, 100)) - 50) < 30
    >>> image = disc + np.random.default_rng(0).normal(0, 0.4, disc.shape)
    >>> segment(image, phases=2, rng=0).fractions.value.round(2)
    array([0.72, 0.28])
    """
    running = Running(Options() if options is None else options, rng, threads, progress, memory, scheduler, workspace)
    given = Given.of([image], [mask], spacing, channel_axis, memory)
    return _segment(given, running, phases, [scribbles], means, [prior], names)[0]


def segment_jointly(
    images: Sequence[Pixels],
    phases: int | None = None,
    *,
    mask: Sequence[Pixels | None] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    scribbles: Sequence[ArrayLike | None] | None = None,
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

    The keywords are those of `segment`, but `mask`, `scribbles` and `prior` are lists with an entry,
    perhaps None, for each image. There is one result for each image.
    """
    running = Running(Options() if options is None else options, rng, threads, progress, memory, scheduler, workspace)
    given = Given.of(images, mask, spacing, channel_axis, memory)
    return _segment(given, running, phases, scribbles, means, prior, names)


def apply_intensities(model: Mapping[str, Any], given: Given, running: Running) -> list[Result]:
    """`mottle.apply` for a model of grey levels."""
    fitted = Fitted.from_mapping(model)
    fitted.check_suits(given.specimen())
    if blocking := running.blocking(given, max(len(fitted.labels), len(fitted.model.levels))):
        return [running.in_blocks(given.volume(), blocking, lambda fitting: fitting.adapt(fitted, dict(model)))]
    with _job(given.in_memory(), running) as job:
        return [Result(**fields) for fields in job.apply(fitted, dict(model))]


def _segment(
    given: Given, running: Running, phases: Any, scribbles: Any, means: Any, prior: Any, names: Any
) -> list[Result]:
    guidance = check_guidance([given.specimen()], phases, None, means, None, names)
    maps = [
        validation.one_each(own, len(given.images), name) for name, own in (("scribbles", scribbles), ("prior", prior))
    ]
    obstacle = NO_MAPS_IN_BLOCKS if any(own is not None for each in maps for own in each) else None
    if blocking := running.blocking(given, guidance.phases, obstacle):
        return [running.in_blocks(given.volume(), blocking, lambda fitting: fitting.learn(guidance))]
    images = given.in_memory()
    guidance = check_guidance(images, phases, scribbles, means, prior, names)
    with _job(images, running) as job:
        return [Result(**fields) for fields in job.segment(guidance)]


@contextmanager
def _job(images: Sequence[Image], running: Running) -> Iterator[Job]:
    seed, threads = validation.seed_of(running.rng), validation.thread_count(running.threads)
    # BLAS's own threads gain nothing on matrices this small, and would change the last digits.
    with Workers(threads) as workers, reporting(running.progress) as report, threadpool_limits(1, "blas"):
        yield Job(images, running.options, seed, workers, report)
