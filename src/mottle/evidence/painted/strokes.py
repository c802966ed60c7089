"""The painted pixels as a few points of each stroke, so that long strokes cost no more than dabs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree
from scipy.spatial.distance import cdist

FEWEST_STROKES = 3  # of a phase: to leave one out, others must remain
_PIECE_RADIUS = 10  # pixels
_MOST_PIECES = 160
_MOST_PIXELS = 4000  # of a phase in an image
_POINTS = 3  # of a piece
_APART = 1e6  # images lie this far from one another


@dataclass(frozen=True, eq=False)
class Strokes:
    """Points, in the order of their images. Each has a pixel (axis, n), a class from 0, and its stroke's number.

    A group is left out together: a stroke, or a piece of one where a phase has too few strokes.
    """

    images: np.ndarray
    pixels: np.ndarray
    classes: np.ndarray
    numbers: np.ndarray
    groups: np.ndarray
    shares: np.ndarray  # they add up to 1 for each piece of a stroke
    weights: np.ndarray  # the same, or less for a stroke that is not typical
    corrects: np.ndarray  # whether it was painted against what the user was shown

    @classmethod
    def of(cls, painted: Sequence[np.ndarray | None], classes: int, corrections: ArrayLike = ()) -> "Strokes":
        """`painted` has, for each image, None or each pixel's class from 1.

        `corrections` are flat pixels of a lone image.
        """
        rng = np.random.default_rng(0)
        found = [(n, paint, np.flatnonzero(paint != 0)) for n, paint in enumerate(painted) if paint is not None]
        columns, first = [], 0
        for k in range(classes):
            parts = []
            for n, paint, flat in found:
                chosen = rng.permutation(flat[paint.flat[flat] == k + 1])[:_MOST_PIXELS]
                parts.append(
                    [np.isin(chosen, corrections), np.full(len(chosen), n), *np.unravel_index(chosen, paint.shape)]
                )
            corrected, points = np.hstack(parts)[0], np.hstack(parts)[1:].T
            places = points * np.append(_APART, np.ones(points.shape[1] - 1))
            centres = _piece_centres(places, max(_MOST_PIECES // classes, 12))
            pieces = cdist(centres, places).argmin(0)
            count, numbers = connected_components(cdist(centres, centres) <= 2 * _PIECE_RADIUS + 1)
            corrects = np.bincount(pieces, corrected) > np.bincount(pieces) / 3
            for piece, number in enumerate(numbers):
                taken, group = points[pieces == piece][:_POINTS], number if count >= FEWEST_STROKES else piece
                columns += [(*point, k, first + number, first + group, len(taken), corrects[piece]) for point in taken]
            first += len(centres)
        images, *pixels, kinds, numbers, groups, sizes, corrects = np.array(sorted(columns, key=lambda c: c[0])).T
        numbers, groups = (np.unique(part, return_inverse=True)[1] for part in (numbers, groups))
        return cls(images, np.array(pixels), kinds, numbers, groups, 1 / sizes, 1 / sizes, corrects > 0)

    @property
    def targets(self) -> np.ndarray:
        """(K, n): what a perfect expert would say."""
        count = self.classes.max() + 1
        return np.eye(count)[:, self.classes] - 1 / count

    def weighted(self, correction: float) -> "Strokes":
        """With this weight for a correction. Until a phase has a few plain strokes, its corrections stand in."""
        plain, others = (np.bincount(self.classes, self.shares * part) for part in (~self.corrects, self.corrects))
        weights = np.clip((FEWEST_STROKES - plain) / np.maximum(others, 1), correction, 1)
        return replace(self, weights=self.shares * np.where(self.corrects, weights[self.classes], 1))

    def pieces_among(self, points: np.ndarray) -> float:
        """How many pieces some points amount to. A stroke counts by the square of its share, so a slip is little."""
        among, pieces = (np.bincount(self.groups, self.shares * part) for part in (points, 1))
        return float(np.sum(among**2 / pieces))

    def among_corrections(self, painted: np.ndarray, flat: np.ndarray) -> np.ndarray:
        """For some painted pixels of the lone image, whether the nearest point of their class corrects."""
        places = np.column_stack([_APART * (painted.flat[flat] - 1), *np.unravel_index(flat, painted.shape)])
        return self.corrects[KDTree(np.vstack([_APART * self.classes, self.pixels]).T).query(places)[1]]


def _piece_centres(places: np.ndarray, most: int) -> np.ndarray:
    """Each is the pixel farthest from those before."""
    centres, distances = [places[0]], np.linalg.norm(places - places[0], axis=1)
    while len(centres) < most and distances.max() > _PIECE_RADIUS * (len(centres) >= FEWEST_STROKES):
        centres.append(places[distances.argmax()])
        distances = np.minimum(distances, np.linalg.norm(places - centres[-1], axis=1))
    return np.array(centres)
