"""The shapes of the separate patches in a flat picture, by which writing is told from specimen."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

# A patch's area over its squared depth: 3 for a disc, 6 for an ellipse of 2 to 1, and 12 for a bar of 3 to 1.
_LEAST_STROKE = 9


@dataclass(frozen=True, eq=False)
class Marks:
    """An entry for each patch. `strokes` are those that are long and thin, as the lines of letters are."""

    tops: np.ndarray
    lefts: np.ndarray
    heights: np.ndarray
    widths: np.ndarray
    areas: np.ndarray
    strokes: np.ndarray

    @classmethod
    def of(cls, ink: np.ndarray) -> "Marks":
        labels, count = ndimage.label(ink, np.ones((3, 3)))
        boxes = [[span.start for span in box] + [span.stop for span in box] for box in ndimage.find_objects(labels)]
        tops, lefts, bottoms, rights = np.array(boxes, int).reshape(-1, 4).T
        owners = labels[ink] - 1
        areas, depths = np.bincount(owners, minlength=count), np.zeros(count, np.int32)
        np.maximum.at(depths, owners, ndimage.distance_transform_cdt(np.pad(ink, 1), "taxicab")[1:-1, 1:-1][ink])
        return cls(tops, lefts, bottoms - tops, rights - lefts, areas, areas >= _LEAST_STROKE * (depths - 0.25) ** 2)
