"""What a segmentation in blocks returns."""

from collections.abc import Callable
from dataclasses import dataclass, fields, replace
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any, ClassVar, NoReturn

import dask.array as da
import numpy as np
from numpy.typing import ArrayLike

from mottle.blocks import ngff
from mottle.blocks.showing import VolumeViews
from mottle.blocks.totals import Totals
from mottle.blocks.workspace import Stores
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.validation import whole_number
from mottle.io.lazy import LazyArray, Window
from mottle.measure import curves
from mottle.measure.material import Field, Specimen
from mottle.measure.surfaces import Surfaces
from mottle.report import wording
from mottle.report.views import Views
from mottle.result import Result


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class VolumeResult(Result):
    """A `Result` whose `labels`, `probabilities`, `mean`, `variance` and `image.data` are Dask arrays on disk.

    It has the fractions, interfaces, specific surface, mean chords and profiles of the whole volume. It keeps no
    draws, and refuses the measurements that need all the labels in memory.
    """

    whole: ClassVar[bool] = False
    stores: Stores
    totals: Totals

    @classmethod
    def open(cls, stores: Stores, totals: Totals, image: Image, **others: Any) -> "VolumeResult":
        """Only the geometry and names of `image` are used, since the stores have a copy of its voxels."""
        data, labels, probabilities = map(_as_dask, _level(stores, 0))
        data = data[0] if image.channel_axis is None else da.moveaxis(data, 0, image.channel_axis)
        return cls(
            image=replace(image, data=data, mask=labels[0] != 0),
            labels=labels[0],
            probabilities=probabilities,
            fractions=totals.fractions,
            draws=np.empty((0, *labels.shape[1:]), np.uint8),
            stores=stores,
            totals=totals,
            **others,
        )

    @cached_property
    def mean(self) -> Any:
        """The posterior mean of the clean image, as a Dask array."""
        return self._moment("mean")

    @cached_property
    def variance(self) -> Any:
        """The posterior variance of the clean image, as a Dask array."""
        return self._moment("variance")

    @cached_property
    def specimen(self) -> Specimen:
        """This volume as the only field of a specimen; `mottle.pool` joins several."""
        used, unit = self.totals.used, wording.length_unit(self.image)
        extent = used * float(np.prod(self.image.spacing or 1))
        return Specimen([Field(self.fractions, self.totals.sampling, used, extent, unit, 3)])

    def profile(self, axis: int, bins: int | None = None) -> curves.Curve:
        """The fractions in `bins` slabs along `axis`; by default in each slice."""
        axis = whole_number(axis, "axis", -3, 2) % 3
        bins = self.labels.shape[axis] if bins is None else whole_number(bins, "bins", 1)
        return self.totals.profile(axis, bins, (self.image.spacing or (1, 1, 1))[axis])

    def measure(self, function: Callable[[np.ndarray], ArrayLike], *, rehearsed: bool = False) -> NoReturn:
        """Refused, as no draws are kept."""
        _refuse("A function of the labels needs")

    def export_draws(self, folder: str | PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Refused, as no draws are kept."""
        _refuse("Draws need")

    def _views(self) -> Views:
        return VolumeViews(self, self._part, ngff.stored_shapes(self.stores.labels))

    @cached_property
    def _surfaces(self) -> Surfaces:
        return self.totals.surfaces

    @cached_property
    def _regions(self) -> NoReturn:
        _refuse("Particles and percolation need")

    def _curve(self, compute: Callable[..., curves.Curve], axis: int, *options: int) -> NoReturn:
        _refuse("The two-point function and the distribution of chords need")

    def _part(self, level: int, window: Window) -> Result:
        """The maps within a window of one level, in memory."""
        data, labels, probabilities = (own[:, *window] for own in _level(self.stores, level))
        spacing = tuple(2**level * step for step in self.image.spacing or (1.0, 1.0, 1.0))
        shared = {field.name: getattr(self, field.name) for field in fields(Result)}
        maps = {"image": Image(data, 0, spacing=spacing), "labels": labels[0], "probabilities": probabilities}
        return Result(**shared | maps)

    def _moment(self, name: str) -> Any:
        phases, channels, axis = self.phases, self.image.channel_count, self.image.channel_axis
        blank: dict[str, Any] = dict.fromkeys(field.name for field in fields(Result))

        def of_chunk(probabilities: np.ndarray, labels: np.ndarray) -> np.ndarray:
            own = {"image": Image(labels, 0), "labels": labels[0], "probabilities": probabilities, "phases": phases}
            return getattr(Result(**blank | own), name)

        labels: Any = self.labels[None]
        layered = da.rechunk(self.probabilities, {0: -1})
        moment = da.map_blocks(
            of_chunk, layered, labels, chunks=((channels,), *labels.chunks[1:]), meta=np.empty((0,) * 4)
        )
        return moment[0] if axis is None else da.moveaxis(moment, 0, axis)


def _level(stores: Stores, level: int) -> list[LazyArray]:
    return [ngff.watched(path / str(level)) for path in (stores.segmented, stores.labels, stores.probabilities)]


def _as_dask(array: LazyArray) -> Any:
    return da.from_array(array, array.chunks, name=False, fancy=False, meta=np.empty((0,) * array.ndim, array.dtype))


def _refuse(subject: str) -> NoReturn:
    raise InputError(
        f"{subject} the whole volume in memory, and this one was segmented in blocks. "
        "Measure a part that fits, as in mottle.apply(result, result.image.data[:256, :256, :256])."
    )
