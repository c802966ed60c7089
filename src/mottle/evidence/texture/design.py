"""The scales and neighbourhoods at which the rich model looks at an image."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.image import Image
from mottle.core.pyramid import Pyramid
from mottle.core.validation import whole_number
from mottle.gmrf import neighbours
from mottle.gmrf.offsets import as_array, offsets_of

_ORDER = {2: 7, 3: 4}
_CELL_PIXELS = 64
_FEWEST_CELLS = 900
REACH = 3


@dataclass(frozen=True, eq=False)
class Design:
    """Statistics are taken at the levels from `base` up, and summed over cells: the sites of level `top`.

    `offsets` has the causal neighbours, (p, ndim), at each of those levels.
    """

    base: int
    top: int
    offsets: tuple[np.ndarray, ...]

    @classmethod
    def of(cls, images: Sequence[Image], pyramid: Pyramid, base: int) -> "Design":
        """Cells hold 64 sites of the base level, or fewer in images too small for that."""
        pixels, top = sum(int(np.asarray(image.mask).sum()) for image in images), base + 1
        while top + 1 < len(pyramid.blocks) and pyramid.size(top + 1) > pyramid.size(top):
            sites = pyramid.size(top) // pyramid.size(base)
            if sites >= _CELL_PIXELS or (sites >= 8 and pixels < _FEWEST_CELLS * pyramid.size(top + 1)):
                break
            top += 1
        shape = np.min([image.shape for image in images], axis=0)
        every = as_array(neighbours(_ORDER[len(shape)], len(shape)), len(shape))
        fitting = [(2 * np.abs(every) < pyramid.shape(shape, level)).all(1) for level in range(base, top)]
        return cls(base, top, tuple(every[fits] for fits in fitting))

    @property
    def levels(self) -> dict[int, np.ndarray]:
        """The offsets of each level that is looked at."""
        return dict(enumerate(self.offsets, self.base))

    def to_mapping(self) -> dict[str, Any]:
        return {"base": self.base, "offsets": [offsets.tolist() for offsets in self.offsets]}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], pyramid: Pyramid) -> "Design":
        ndim = len(pyramid.spacing)
        offsets = tuple(as_array(offsets_of(list(lags), ndim), ndim) for lags in mapping["offsets"])
        if not offsets or max(np.abs(lags).max(initial=0) for lags in offsets) > REACH:
            raise ValueError("its neighbourhoods are out of range.")
        base = whole_number(mapping["base"], "Its first level", 0, len(pyramid.blocks) - 1 - len(offsets))
        return cls(base, base + len(offsets), offsets)
