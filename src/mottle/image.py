"""An array with what is known about its geometry."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from mottle.records import Notice


@dataclass(frozen=True, eq=False)
class Image:
    """A 2D image or 3D volume.

    Attributes
    ----------
    data : ndarray
        Every axis but `channel_axis` is spatial.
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
        return self.data[None] if self.channel_axis is None else np.moveaxis(self.data, self.channel_axis, 0)

    @property
    def shape(self) -> tuple[int, ...]:
        """The spatial shape."""
        return self.channels.shape[1:]
