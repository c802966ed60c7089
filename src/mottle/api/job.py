"""Whether a job runs in memory or in blocks, decided before any voxel of a lazy volume is read."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from threadpoolctl import threadpool_limits

from mottle.api.result import Result
from mottle.blocks import budget
from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.progress import Progress, reporting
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.evidence.protocol import Survey
from mottle.io import read_image, read_mask
from mottle.io.lazy import LazyArray, Window, is_lazy
from mottle.pipeline.model import Model
from mottle.pipeline.run import Run

Folder = str | PathLike[str]
# An array of NumPy, Zarr, Dask or HDF5; an `Image`; or a path.
Pixels = ArrayLike | Image | Folder
# "dinov2", a folder that holds that network, or features of the user's own.
FeatureSource = ArrayLike | Folder | None


def for_one_image(features: FeatureSource) -> Any:
    """The keyword `features` of one image, as that of a joint run."""
    return features if features is None or _is_path(features) else [features]


@dataclass(frozen=True, eq=False)
class Given:
    """Images and masks as they were given, but with paths opened and each channel axis checked."""

    images: list[Image]
    masks: list[Any]
    spacing: ArrayLike | None

    @classmethod
    def of(cls, images: Any, mask: Any, spacing: ArrayLike | None, channel_axis: int | None, memory: Any) -> "Given":
        if not isinstance(images, Sequence) or isinstance(images, str) or not images:
            raise InputError("The images must be given as a list of at least one.")
        found = [_as_given(image, channel_axis, memory) for image in images]
        masks = validation.one_each(mask, len(images), "mask")
        for index, (image, given) in enumerate(zip(found, masks, strict=True)):
            if given is not None:
                found[index] = replace(image, metadata={**image.metadata, "mask_given": True})
                masks[index] = read_mask(given, image) if _is_path(given) else given
        return cls(found, masks, spacing)

    def in_memory(self) -> list[Image]:
        return validation.as_images(self.images, self.masks, self.spacing, None)

    def specimen(self) -> Image:
        """A checked, blank and small image like the first, on which options can be checked."""
        image = self.images[0]
        shape = [size if axis == image.channel_axis else min(size, 2) for axis, size in enumerate(image.data.shape)]
        return validation.as_image(
            replace(image, data=np.zeros(shape, image.data.dtype), mask=None), None, self.spacing
        )

    def volume(self) -> Image:
        """The first image, checked but unread, with one mask."""
        image, shape = self.images[0], self.images[0].shape
        given = [
            mask.data if isinstance(mask, Image) else mask for mask in (image.mask, self.masks[0]) if mask is not None
        ]
        masks = [_array(mask, "The mask") for mask in given]
        for mask in masks:
            if mask.shape != shape:
                raise InputError(f"The mask has shape {mask.shape}, but the image has shape {shape}.")

        def usable(window: Window) -> np.ndarray:
            parts = [validation.numeric(mask[window], "The mask") for mask in masks]
            return np.logical_and.reduce([(part != 0) & (part == part) for part in parts])

        usable_mask: Any = LazyArray(shape, np.dtype(bool), usable, shape) if masks else None
        return replace(image, mask=usable_mask, spacing=self.specimen().spacing)


@dataclass(frozen=True, eq=False)
class Execution:
    """The keywords that say how a job is to run."""

    options: Options
    rng: validation.Seed
    threads: int | None
    progress: bool | Progress
    memory: int | str | None = None
    scheduler: Any = None
    workspace: Folder | None = None

    @classmethod
    def of(cls, options: Options | None, *others: Any) -> "Execution":
        if not isinstance(options, Options | None):
            raise InputError(f"options must be a mottle.Options, not {type(options).__name__}.")
        return cls(options or Options(), *others)

    def blocking(
        self, given: Given, phases: int | None, obstacle: str | None = None, more: int = 0
    ) -> budget.Blocking | None:
        """How to cut the job, or None if it can run whole. Each pixel takes `more` bytes than grey levels need."""
        specimen = given.specimen()
        self.options.blur_variances(len(specimen.shape))
        cost = budget.pixel_bytes(phases, specimen.channel_count, self.options.chains) + more
        return budget.choose(given.images, cost, self.memory, self.scheduler is not None, obstacle)

    @contextmanager
    def in_memory(self) -> Iterator[Run]:
        """The threads and the reporter of a job that runs whole."""
        seed, threads = validation.seed_of(self.rng), validation.thread_count(self.threads)
        # BLAS's own threads gain nothing on matrices this small, and would change the last digits.
        with Workers(threads) as workers, reporting(self.progress) as report, threadpool_limits(1, "blas"):
            yield Run(self.options, seed, workers, report)

    def in_blocks(
        self, volume: Image, blocking: budget.Blocking, fit: Callable[[Survey, int, Progress], Model]
    ) -> Result:
        # These bring Dask and Zarr with them.
        from mottle.blocks.job import VolumeJob
        from mottle.blocks.scheduler import connected
        from mottle.blocks.workspace import opened, seed_in

        threads = validation.thread_count(self.threads)
        with (
            connected(self.scheduler) as scheduler,
            opened(self.workspace) as folder,
            reporting(self.progress) as report,
            threadpool_limits(1, "blas"),
        ):
            seed = seed_in(folder, self.rng)
            job = VolumeJob(volume, self.options, seed, blocking, folder, scheduler, threads, report)
            return Result.of_blocks(**job.run(lambda survey, progress: fit(survey, seed, progress)))


def _as_given(source: Any, channel_axis: int | None, memory: Any) -> Image:
    if _is_path(source):
        try:
            return read_image(source, channel_axis=channel_axis, memory=memory)
        except InputError as error:
            error.add_note("To say how a file is to be read, open it with mottle.read_image first.")
            raise
    image = source if isinstance(source, Image) else Image(source)
    data = _array(image.data, "The image")
    if not all(isinstance(size, int | np.integer) for size in data.shape):
        raise InputError("The image's shape is unknown; call compute_chunk_sizes() on the Dask array first.")
    return validation.with_checked_axes(replace(image, data=data), channel_axis)


def _array(values: Any, name: str) -> Any:
    return values if is_lazy(values) or np.ma.isMaskedArray(values) else validation.numeric(values, name)


def _is_path(source: Any) -> bool:
    return isinstance(source, str | PathLike)
