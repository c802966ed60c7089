"""The air or resin round a porous specimen, which has the grey of its pores and must not be counted with them.

The specimen is the convex hull of its solid. That is believed only if the solid runs along the hull as densely as it
fills the inside, as it does on a cut or drilled surface. Loose particles touch their hull at a few points only. And
the outside must be far wider than any pore, or it may be one that happens to lie in a corner.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import product

import numpy as np
from scipy import ndimage, spatial

from mottle.core.filters import blurred
from mottle.core.image import Image
from mottle.core.lattice import Window, edge_pixels, within
from mottle.pipeline.survey import Overview

_THINNEST = 12  # pixels; a thinner image has no outline across it
_LEAST_OUTSIDE = 0.02
_LEAST_POROSITY = 0.005
_LEAST_CONTACT = 0.7  # the solid's share just within the hull, over that deeper in
_LEAST_SEPARATION = 4  # of the solid from the surroundings, in standard deviations of the latter
_LEAST_CLEAR = 8  # what lies farther from the solid than any pore does, in cubes of that distance
_SURELY_SOLID = 0.6  # the hull rests on the outermost pixels, so noise must not make any outside solid
_RIM = 3


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All that lies beyond the hull's `faces`, (face, axis + 1): each an outward normal and an offset, in pixels."""

    faces: np.ndarray
    code: str

    @classmethod
    def find(cls, overview: Overview) -> "Surroundings | None":
        image = overview.image
        axes = [axis for axis, size in enumerate(image.shape) if size >= _THINNEST]
        if len(axes) < 2 or (density := _density(image)) is None:
            return None
        solid = _without_specks(density > _SURELY_SOLID)
        steps = np.array([np.diff(places).mean() if len(places) > 1 else 1 for places in overview.places])
        faces = _hull(solid.max(tuple(set(range(solid.ndim)) - set(axes))), axes, solid.ndim)
        inside = ~cls(faces, "")._beyond([np.arange(size) for size in solid.shape])
        if not _is_specimen(density, solid, inside, np.asarray(image.mask)):
            return None
        # The overview of a large volume places the outline only to within its step. Specimen is cheaper to lose.
        faces[:, -1] += 0.5 * (steps.max() > 1)
        faces[:, :-1] /= steps
        outside = image.channels[:, np.asarray(image.mask) & ~inside]
        return cls(faces, "padding" if np.mean(outside[0] == np.median(outside[0])) > 0.9 else "surroundings")

    def within(self, volume: Image, window: Window) -> np.ndarray:
        return self._beyond([np.arange(span.start, span.stop) for span in window])

    def in_overview(self, overview: Overview) -> np.ndarray:
        return self._beyond(overview.places)

    def _beyond(self, places: Sequence[np.ndarray]) -> np.ndarray:
        """A convex body meets each line along the last axis in one run of pixels."""
        *outer, last = places
        lines = np.stack(np.meshgrid(*outer, indexing="ij"), -1)
        along, ends = self.faces[:, -2] + 1e-9, []
        for plane in lines.reshape(-1, *lines.shape[-2:]):
            crossings = -(plane @ self.faces[:, :-2].T + self.faces[:, -1]) / along
            ends.append(
                [crossings.max(1, where=along < 0, initial=-1), crossings.min(1, where=along > 0, initial=1e12)]
            )
        first, final = np.moveaxis(np.array(ends), 1, 0).reshape(2, *lines.shape[:-1], 1)
        return (last < first) | (last > final)


def _density(image: Image) -> np.ndarray | None:
    """0 at the commonest grey of the image's corners, and 1 at what stands clear of that, if anything does."""
    mask = np.asarray(image.mask)
    border = mask & edge_pixels(np.pad(mask, 1))[(slice(1, -1),) * mask.ndim]
    origin = np.median(within(image.channels, border), axis=1)
    values: np.ndarray = np.where(mask, (image.channels.T - origin).T, 0)
    values = (values / (np.quantile(np.abs(within(values, mask)[:, ::7]), 0.99) or 1)).clip(-3, 3).astype(np.float32)
    smooth = blurred(values, (0.7,) * mask.ndim, mask)
    # The corners are where the surroundings are, even if the specimen runs out of the image along its sides.
    radius = reduce(np.add.outer, [np.square(np.linspace(-1, 1, size, dtype=np.float32)) for size in mask.shape])
    far = within(smooth, border & (radius >= np.quantile(radius[border], 0.8)))
    level = np.median(far, axis=1)
    noise = 1.48 * np.median(np.linalg.norm(far.T - level, axis=1))
    distance = np.linalg.norm((smooth.T - level.astype(np.float32)).T, axis=0)
    sample = distance[mask][::3]
    clear = sample[sample > max(_LEAST_SEPARATION * noise, 0.1 * np.quantile(sample, 0.9))]
    if clear.size < 0.05 * sample.size:
        return None
    density = mask * distance / np.median(clear)
    # Most images have solid in every corner, and need no hull.
    corners = product(*[(slice(size // 10 + 1), slice(-size // 10, None)) for size in mask.shape])
    return density if any(np.mean(density[corner] > 0.5) < 0.05 for corner in corners) else None


def _without_specks(solid: np.ndarray) -> np.ndarray:
    """Noise or dust in the surroundings would drag the hull out."""
    regions, _ = ndimage.label(solid)
    sizes = np.bincount(regions.ravel())[1:]
    return np.append(False, sizes > min(0.02 * sizes.max(), 4**solid.ndim))[regions]


def _hull(solid: np.ndarray, axes: list[int], ndim: int) -> np.ndarray:
    """The faces, through the outermost centres. `solid` spans only `axes`."""
    # A corner of the hull is the first or the last solid pixel on its line along every axis.
    outermost = solid.copy()
    for axis in range(solid.ndim):
        places = np.arange(solid.shape[axis]).reshape(-1, *[1] * (solid.ndim - 1 - axis))
        first, last = (view.argmax(axis, keepdims=True) for view in (solid, np.flip(solid, axis)))
        outermost &= (places == first) | (places[::-1] == last)
    points = np.argwhere(outermost)
    # The two copies keep a flat cloud of points from having no hull.
    found = spatial.ConvexHull(np.concatenate([points + 0.01 * step for step in np.eye(len(axes) + 1, len(axes))]))
    equations = np.unique(found.equations.round(6), axis=0)
    faces = np.zeros((len(equations), ndim + 1))
    faces[:, [*axes, ndim]] = equations
    faces[:, -1] -= 0.3
    return faces


def _is_specimen(density: np.ndarray, solid: np.ndarray, inside: np.ndarray, mask: np.ndarray) -> bool:
    outside = mask & ~inside
    if outside.sum() < _LEAST_OUTSIDE * mask.sum():
        return False
    rim = mask & inside & ndimage.binary_dilation(outside, iterations=_RIM)
    deep, solid = mask & inside & ~rim, solid | inside & (density > 0.5)
    if not deep.any() or not rim.any() or solid[rim].mean() < _LEAST_CONTACT * solid[deep].mean():
        return False
    pores = deep & (density < 0.3)
    if solid.ndim == 2:  # what opens to the outside may be no more than a dent in a solid particle
        regions, _ = ndimage.label(mask & inside & ~solid)
        pores &= ~np.isin(regions, regions[rim])
    # Noise makes as many pores in the solid as it makes specks outside.
    if pores.sum() < (_LEAST_POROSITY + 3 * np.mean(density[outside] > 0.7)) * deep.sum():
        return False
    distances = ndimage.distance_transform_edt(mask & ~solid)
    widest = distances[deep].max() + 1
    return bool(np.count_nonzero(distances[outside] > widest) > _LEAST_CLEAR * widest**solid.ndim)
