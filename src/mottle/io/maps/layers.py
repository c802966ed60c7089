"""The layers that lie over an image, and the colours of labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np

from mottle.core import colours


@dataclass(frozen=True, eq=False)
class Map:
    """Layers over an image, given piece by piece so that no whole copy is needed.

    Attributes
    ----------
    slices : iterable of ndarray, each (layers, rows, columns)
        One for each index of a volume's first axis, or a single one for a 2D image.
    names : sequence of str
        One for each layer, or none.
    limits : tuple of float, optional
        The range that a viewer should show.
    """

    slices: Iterable[np.ndarray]
    layers: int
    dtype: type
    names: Sequence[str] = ()
    limits: tuple[float, float] | None = None

    def whole(self, shape: tuple[int, ...]) -> np.ndarray:
        """All of it, as (layers, *shape), for the formats whose libraries take one array."""
        if isinstance(self.slices, np.ndarray):
            return self.slices.swapaxes(0, 1).reshape(self.layers, *shape)
        values: np.ndarray = np.empty((self.layers, *(1, *shape)[-3:]), self.dtype)
        for index, layers in enumerate(self.slices):
            values[:, index] = layers
        return values.reshape(self.layers, *shape)

    @classmethod
    def of(cls, layers: np.ndarray, names: Sequence[str] = (), limits: tuple[float, float] | None = None) -> "Map":
        """From an array of (layers, *shape). One of uint8 is taken for labels."""
        return cls(
            layers[None] if layers.ndim == 3 else layers.swapaxes(0, 1), len(layers), layers.dtype.type, names, limits
        )


@cache
def label_colours() -> np.ndarray:
    """The colour of each label, as (256, 3) uint8."""
    return colours.rgb(["#000000", *colours.of_labels(range(1, 256))])
