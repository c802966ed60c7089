"""The air or resin round a porous specimen, which has the grey of its pores and must not be counted with them.

The specimen is the convex hull of its solid. That is believed only if the solid runs along the hull as densely as it
fills the inside, as it does on a cut or drilled surface. Loose particles touch their hull at a few points only.
"""

from dataclasses import dataclass
from functools import reduce

import numpy as np
from scipy import ndimage, spatial

from mottle.core.filters import blurred
from mottle.core.image import Image
from mottle.core.lattice import Window, edge_pixels
from mottle.pipeline.survey import Overview

_THINNEST = 12  # pixels; a thinner image has no outline across it
_LEAST_OUTSIDE = 0.02
_LEAST_POROSITY = 0.005
_LEAST_CONTACT = 0.7  # the solid's share just within the hull, over that deeper in
_LEAST_SEPARATION = 5  # of the solid from the surroundings, in standard deviations of the latter
_LEAST_OUTLINE = 6  # in mean chords of the pores; a shorter stretch of hull may hug the solid by chance
_RIM = 2


@dataclass(frozen=True, eq=False)
class Surroundings:
    """All that lies beyond the hull's `faces`, (face, axis + 1): each an outward normal and an offset, in pixels."""

    faces: np.ndarray
    code: str

    @classmethod
    def find(cls, overview: Overview) -> "Surroundings | None":
        image = overview.image
        axes = [axis for axis, size in enumerate(image.shape) if size >= _THINNEST]
        if len(axes) < 2 or (solid := _solid(image)) is None:
            return None
        steps = np.array([np.diff(places).mean() if len(places) > 1 else 1 for places in overview.places])
        faces = _hull(solid.max(tuple(set(range(solid.ndim)) - set(axes))), axes, solid.ndim)
        inside = ~cls(faces, "").within(image, tuple(slice(0, size) for size in solid.shape))
        if not _is_specimen(solid, inside, np.asarray(image.mask)):
            return None
        # The overview of a large volume places the outline only to within its step. Specimen is cheaper to lose.
        faces[:, -1] += 0.5 * (steps.max() > 1)
        faces[:, :-1] /= steps
        outside = image.channels[:, np.asarray(image.mask) & ~inside]
        return cls(faces, "padding" if np.mean(outside[0] == np.median(outside[0])) > 0.9 else "surroundings")

    def within(self, volume: Image, window: Window) -> np.ndarray:
        """A convex body meets each line along the last axis in one run of pixels."""
        *outer, last = (np.arange(span.start, span.stop) for span in window)
        lines = np.stack(np.meshgrid(*outer, indexing="ij"), -1)
        along, ends = self.faces[:, -2] + 1e-9, []
        for plane in lines.reshape(-1, *lines.shape[-2:]):
            crossings = -(plane @ self.faces[:, :-2].T + self.faces[:, -1]) / along
            ends.append(
                [crossings.max(1, where=along < 0, initial=-1), crossings.min(1, where=along > 0, initial=1e12)]
            )
        first, final = np.moveaxis(np.array(ends), 1, 0).reshape(2, *lines.shape[:-1], 1)
        return (last < first) | (last > final)


def _solid(image: Image) -> np.ndarray | None:
    """What differs from the commonest grey at the image's border, if anything stands clear of that."""
    mask = np.asarray(image.mask)
    border = mask & edge_pixels(np.pad(mask, 1))[(slice(1, -1),) * mask.ndim]
    origin = np.median(image.channels[:, border], axis=1)
    values: np.ndarray = np.where(mask, (image.channels.T - origin).T, 0)
    values = (values / (np.quantile(np.abs(values[:, mask][:, ::7]), 0.99) or 1)).clip(-3, 3).astype(np.float32)
    smooth = blurred(values, (0.7,) * mask.ndim, mask)
    # The corners are where the surroundings are, even if the specimen runs out of the image along its sides.
    radius = reduce(np.add.outer, [np.square(np.linspace(-1, 1, size, dtype=np.float32)) for size in mask.shape])
    far = smooth[:, border & (radius >= np.quantile(radius[border], 0.8))]
    level = np.median(far, axis=1)
    noise = 1.48 * np.median(np.linalg.norm(far.T - level, axis=1))
    distance = np.linalg.norm((smooth.T - level.astype(np.float32)).T, axis=0)
    sample = distance[mask][::3]
    clear = sample[sample > max(_LEAST_SEPARATION * noise, 0.1 * np.quantile(sample, 0.9))]
    if clear.size < 0.05 * sample.size:
        return None
    solid = mask & (distance > np.median(clear) / 2)
    regions, _ = ndimage.label(solid)
    sizes = np.bincount(regions.ravel())[1:]
    # Specks of noise or dust in the surroundings would drag the hull out.
    return np.append(False, sizes > min(0.02 * sizes.max(), 4**mask.ndim))[regions]


def _hull(solid: np.ndarray, axes: list[int], ndim: int) -> np.ndarray:
    """The faces, half a pixel beyond the outermost centres. `solid` spans only `axes`."""
    points = np.argwhere(solid & edge_pixels(np.pad(solid, 1))[(slice(1, -1),) * solid.ndim])
    # The two copies keep a flat cloud of points from having no hull.
    found = spatial.ConvexHull(np.concatenate([points + 0.01 * step for step in np.eye(len(axes) + 1, len(axes))]))
    equations = np.unique(found.equations.round(6), axis=0)
    faces = np.zeros((len(equations), ndim + 1))
    faces[:, [*axes, ndim]] = equations
    faces[:, -1] -= 0.3
    return faces


def _is_specimen(solid: np.ndarray, inside: np.ndarray, mask: np.ndarray) -> bool:
    outside = mask & ~inside
    if outside.sum() < _LEAST_OUTSIDE * mask.sum():
        return False
    rim = mask & inside & ndimage.binary_dilation(outside, iterations=_RIM)
    deep = mask & inside & ~rim
    # Pores that open to the outside may be no more than the dents of a solid particle.
    regions, _ = ndimage.label(deep & ~solid | rim & ~solid)
    enclosed = (regions > 0) & ~np.isin(regions, regions[rim])
    pores = deep & ~solid
    if not deep.any() or (enclosed if solid.ndim == 2 else pores).sum() < _LEAST_POROSITY * deep.sum():
        return False
    chord = 2 * solid.ndim * pores.sum() / max(np.count_nonzero(edge_pixels(solid) & deep), 1)
    outline = (rim.sum() / _RIM) ** (1 / (solid.ndim - 1))
    return bool(solid[rim].mean() > _LEAST_CONTACT * solid[deep].mean() and outline > _LEAST_OUTLINE * chord)
