"""The tiles that stand for a large image while a model is fitted, so that fitting costs the same at any size."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.core.image import Image
from mottle.core.lattice import Window, at_pixels, sample_pixels, window_about
from mottle.evidence.protocol import Survey, Tile

OVERVIEW_SIDE = {2: 2048, 3: 128}
COLUMNS_SIDE = 48
SURVEYED = 1_200_000  # pixels
_TILE = {2: 256**2, 3: 40**3}
_CANDIDATES = 2000
_EXTREMES = 2
_LEAST_FULL = 0.1  # of the fullest tile


@dataclass(frozen=True, eq=False)
class Overview:
    """An image at `places`, an index array for each axis.

    `anchors`, (n, axis), are pixels of its mask, which may be so thin that the places miss it.
    """

    image: Image
    places: tuple[np.ndarray, ...]
    anchors: np.ndarray
    columns: Image | None  # see `Survey`

    @classmethod
    def of(cls, image: Image) -> "Overview":
        """Of an image in memory."""
        places, across = overview_places(image.shape)
        anchors = np.transpose(sample_pixels(np.asarray(image.mask), _CANDIDATES, np.random.default_rng(0)))
        return cls(_at(image, places), places, anchors, _at(image, across) if len(places) == 3 else None)

    def at_columns(self, values: np.ndarray) -> np.ndarray:
        """A map on the overview's places, at the nearest to those of its columns."""
        across = overview_places([places[-1] + 1 for places in self.places])[1]
        nearest = (
            np.interp(at, places, range(len(places))).round() for at, places in zip(across, self.places, strict=True)
        )
        return values[np.ix_(*(index.astype(int) for index in nearest))]


def overview_places(shape: Sequence[int]) -> tuple[tuple[np.ndarray, ...], tuple[np.ndarray, ...]]:
    """The places of an overview, and those of its columns."""

    def spread(size: int, most: int) -> np.ndarray:
        return np.linspace(0, size - 1, min(size, most)).round().astype(int)

    places = tuple(spread(size, OVERVIEW_SIDE[len(shape)]) for size in shape)
    return places, (np.arange(shape[0]), *(spread(size, COLUMNS_SIDE) for size in shape[1:]))


def survey_of(
    overview: Overview, read: Callable[[Window], Tile], shape: tuple[int, ...], strokes: np.ndarray | None = None
) -> Survey:
    """`read` gives a window of the prepared image. The tiles hold some strokes of every painted value."""
    if math.prod(shape) <= SURVEYED:
        return Survey([read(tuple(slice(0, size) for size in shape))], overview.columns)
    size, rng = _TILE[len(shape)], np.random.default_rng(0)
    centres = _centres(overview, SURVEYED // size, rng)
    for value in () if strokes is None else np.unique(strokes[strokes > 0]):
        centres += np.transpose(sample_pixels(strokes == value, 3, rng)).tolist()
    windows = [window_about(centre, shape, size) for centre in centres]
    tiles = [read(window) for n, window in enumerate(windows) if window not in windows[:n]]
    sizes = np.array([np.count_nonzero(tile.mask) for tile in tiles])
    return Survey([tiles[n] for n in np.flatnonzero(sizes >= _LEAST_FULL * sizes.max())], overview.columns)


def _at(image: Image, places: tuple[np.ndarray, ...]) -> Image:
    if tuple(map(len, places)) == image.shape:
        return image
    grid = np.ix_(*places)
    return replace(image, data=at_pixels(image.channels, grid), channel_axis=0, mask=np.asarray(image.mask)[grid])


def _centres(overview: Overview, count: int, rng: np.random.Generator) -> list[list[int]]:
    """The darkest and brightest places, for a rare phase; random ones; and ones far from the rest, for the shading."""
    inside = np.asarray(overview.image.mask)
    found = np.flatnonzero(inside)
    values, ends = overview.image.channels[0][inside], min(_EXTREMES, len(found))
    order = np.argpartition(values, [*range(ends), *range(-ends, 0)])
    picked = found[np.r_[order[:ends], order[-ends:], rng.choice(len(found), min(len(found), _CANDIDATES), False)]]
    indices = np.unravel_index(picked, inside.shape)
    candidates = np.column_stack([places[at] for places, at in zip(overview.places, indices, strict=True)])
    if len(found) < _CANDIDATES:
        candidates = np.concatenate([candidates, rng.permutation(overview.anchors)[:_CANDIDATES]])
    points = candidates / [places[-1] + 1 for places in overview.places]
    chosen = list(range(min(count // 2, len(points))))
    distances = np.min([np.square(points - points[n]).sum(1) for n in chosen], 0)
    while len(chosen) < count and distances.any():
        chosen.append(int(distances.argmax()))
        distances = np.minimum(distances, np.square(points - points[chosen[-1]]).sum(1))
    return candidates[chosen].tolist()
