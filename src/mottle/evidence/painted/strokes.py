"""The painted pixels as a few points of each stroke, so that long strokes cost no more than dabs."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import cdist

_PIECE_RADIUS = 10  # pixels
_FEWEST_STROKES = 3  # of a phase: to leave one out, others must remain
_MOST_PIECES = 160
_MOST_PIXELS = 4000  # of a phase in an image
_POINTS = 3  # of a piece
# Corrections crowd on to what was wrong, however rare, and so say little of which evidence is right elsewhere.
_CORRECTION_WEIGHT = 0.15
_APART = 1e6  # images lie this far from one another


@dataclass(frozen=True, eq=False)
class Strokes:
    """Points, in the order of their images. Each has a pixel (axis, n), a class from 0, and its stroke's number."""

    images: np.ndarray
    pixels: np.ndarray
    classes: np.ndarray
    groups: np.ndarray
    shares: np.ndarray  # they add up to 1 for each piece of a stroke
    weights: np.ndarray  # the same, but less for a correction

    @classmethod
    def of(cls, painted: Sequence[np.ndarray | None], classes: int, corrections: ArrayLike = ()) -> "Strokes":
        """`painted` has, for each image, None or each pixel's class from 1.

        `corrections` are the flat pixels of a lone image that were painted against what the user was shown.
        """
        rng = np.random.default_rng(0)
        found = [(n, paint, np.flatnonzero(paint != 0)) for n, paint in enumerate(painted) if paint is not None]
        columns, groups = [], 0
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
            pieces, joined = cdist(centres, places).argmin(0), _joined(centres)
            mends = np.bincount(pieces, corrected) > np.bincount(pieces) / 3
            # Until a phase has a few plain strokes, its corrections stand in for them.
            weight = np.clip((_FEWEST_STROKES - np.sum(~mends)) / max(mends.sum(), 1), _CORRECTION_WEIGHT, 1)
            for piece, group in enumerate(joined):
                taken = points[pieces == piece][:_POINTS]
                columns += [
                    (*point, k, groups + group, 1 / len(taken), weight if mends[piece] else 1) for point in taken
                ]
            groups += joined.max() + 1
        table = np.array(sorted(columns, key=lambda column: column[0])).T
        whole = table[:-2].astype(int)
        return cls(whole[0], whole[1:-2], whole[-2], whole[-1], table[-2], table[-2] * table[-1])

    @property
    def targets(self) -> np.ndarray:
        """(K, n): what a perfect expert would say."""
        count = self.classes.max() + 1
        return np.eye(count)[:, self.classes] - 1 / count


def _piece_centres(places: np.ndarray, most: int) -> np.ndarray:
    """Each is the pixel farthest from those before."""
    centres, distances = [places[0]], np.linalg.norm(places - places[0], axis=1)
    while len(centres) < most and distances.max() > _PIECE_RADIUS * (len(centres) >= _FEWEST_STROKES):
        centres.append(places[distances.argmax()])
        distances = np.minimum(distances, np.linalg.norm(places - centres[-1], axis=1))
    return np.array(centres)


def _joined(centres: np.ndarray) -> np.ndarray:
    """The stroke of each piece. Where a phase has too few strokes, each piece counts as one."""
    count, strokes = connected_components(cdist(centres, centres) <= 2 * _PIECE_RADIUS + 1)
    return strokes if count >= _FEWEST_STROKES else np.arange(len(centres))
