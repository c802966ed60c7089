"""An array with what is known about its geometry."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from mottle.core.records import Notice


@dataclass(frozen=True, eq=False)
class Image:
    """A 2D image or 3D volume.

    Attributes
    ----------
    data : ndarray
        Every axis but `channel_axis` is spatial. It may be lazy, as a Zarr or Dask array is, and so may the mask.
    mask : ndarray of bool, optional
        Spatial; True where a pixel is to be used.
    spacing : tuple of float, optional
        The size of a pixel along each spatial axis, in `unit`.
    unit : {"nm", "um", "mm", "m"}, optional
    name : str
        The stem of the files that a result is saved under.
    metadata : mapping
        What a reader learned and a writer needs, as plain JSON values.
    notices : tuple of Notice
        What the user must know about how the file was read. Results repeat them.
    """

    data: np.ndarray
    channel_axis: int | None = None
    mask: np.ndarray | None = None
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    name: str = "image"
    metadata: Mapping[str, Any] = field(default_factory=dict)
    notices: tuple[Notice, ...] = ()

    @property
    def channels(self) -> np.ndarray:
        """A view of the data as (channel, *shape)."""
        return (
            np.expand_dims(self.data, 0) if self.channel_axis is None else np.moveaxis(self.data, self.channel_axis, 0)
        )

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        shape = list(self.data.shape)
        if self.channel_axis is not None:
            del shape[self.channel_axis]
        return tuple(shape)

    @property
    def axis_letters(self) -> str:
        """The name of each spatial axis: "zyx" or "yx" unless its file has another order, as NIfTI has."""
        letters = "".join(letter for letter in self.metadata.get("axes", "").lower() if letter in "zyx")
        return letters if len(letters) == len(self.shape) else "zyx"[-len(self.shape) :]

    @property
    def steps(self) -> tuple[float, ...]:
        """The `spacing`, or else 1 for each axis."""
        return self.spacing or (1.0,) * len(self.shape)

    @property
    def channel_count(self) -> int:
        """How many channels there are. Like `shape`, this reads no pixels."""
        return 1 if self.channel_axis is None else self.data.shape[self.channel_axis]

    @property
    def length_unit(self) -> str:
        """`unit`; "px" without a spacing, and "unit" for a spacing whose unit was not given."""
        return "px" if self.spacing is None else self.unit or "unit"

    def part(self, window: tuple[slice, ...]) -> "Image":
        """The image within a slice for each spatial axis, in memory even if this one's arrays are lazy."""
        index = list(window)
        if self.channel_axis is not None:
            index.insert(self.channel_axis % len(self.data.shape), slice(None))
        data = np.asanyarray(self.data[tuple(index)])
        return replace(self, data=data, mask=None if self.mask is None else np.asarray(self.mask[window]))
