"""What is computed once for an image, so that new strokes can be answered at once.

The widths here, and the constants of this package that name no other source, were chosen on simulated painting of nine
public sets of micrographs and CT slices: see docs/benchmarks.md.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, pairwise
from typing import Any

import numpy as np
from scipy import ndimage

from mottle.core.filters import filled
from mottle.core.lattice import Window
from mottle.core.validation import stored_array
from mottle.evidence.painted.grid import CELLS, PATCHES, PIXELS, Resolutions, diffused

# Each set of features, with its level. "detail" holds the filters and then their means within regions.
LEVELS = {
    "detail": CELLS,
    "texture": PATCHES,
    "direction": PATCHES,
    "place": PATCHES,
    "dinov2": PATCHES,
    "given": CELLS,
}
CONTEXT = 12  # how many of those means there are
_GREY_SD, _RIM_REACH, _SHARPNESS = 0.6, 3, 2.0
_EDGE_GAIN = 0.25
_NEIGHBOURHOOD, _REGION, _PLACE = 7.5, 20, 120  # in pixels
_QUIET = 2e-3  # an energy, as a share of the image's variance, that is as good as none
_LEAST_VARIANCE = 0.01  # a feature that varies less is mostly noise, and is not stretched to the others' size
_GREY_STEPS = (-1.2, -0.4, 0.4, 1.2)


@dataclass(frozen=True, eq=False)
class Features:
    """`grey` is the sharpened image, (C, *shape), `links` lie between its cells, and each set is (D, *sites)."""

    grid: Resolutions
    grey: np.ndarray
    links: np.ndarray
    sets: dict[str, np.ndarray]

    @classmethod
    def of(cls, values: np.ndarray, mask: np.ndarray, grid: Resolutions, *, placed: bool) -> "Features":
        """From standard values, (C, *shape). Only a `placed` image's features say where in it a pixel lies."""
        values = filled(values, mask)
        smooth = grid.blur(values, 1.2, PIXELS)
        distances = _distances(grid.coarser(smooth, PIXELS, CELLS), grid)

        def within_regions(features: np.ndarray, reach: float) -> np.ndarray:
            for share in 0.9, 0.45:  # two passes, so that the first leaves no streaks
                features = diffused(features, np.exp(distances * np.float32(-(2**0.5) / (share * reach))))
            return features

        filters, textures, directions = _filter_bank(values, grid)
        plain = grid.finer(textures[5:12], PATCHES, CELLS, filters.shape[1:])
        context = within_regions(np.concatenate([filters[:1], filters[7:11], plain]), _REGION)
        sets = {
            "detail": np.concatenate([filters, context]),
            "texture": np.concatenate([textures, grid.coarser(context, CELLS, PATCHES)]),
            "direction": directions,
        }
        if placed:
            where = (
                np.indices(filters.shape[1:], np.float32) * grid.steps(CELLS).astype(np.float32)[:, *[None] * mask.ndim]
            )
            looks = np.concatenate([filters[[0, 7, 8, 9]], where])
            sets["place"] = grid.coarser(within_regions(looks, _PLACE), CELLS, PATCHES)
        links = np.exp(distances * np.float32(-(2**0.5) / _NEIGHBOURHOOD))
        return cls(grid, _sharpened(values, grid), links, sets)

    def part(self, window: Window) -> "Features":
        """Within a window of pixels that starts on a patch."""
        sets = {name: values[:, *self.grid.window(window, LEVELS[name])] for name, values in self.sets.items()}
        return Features(self.grid, self.grey[:, *window], self.links[:, *self.grid.window(window, CELLS)], sets)

    def at(self, pixels: np.ndarray) -> dict[str, np.ndarray]:
        """Every set, and "grey", at pixels given as (axis, n): each is (D, n)."""
        sites = [pixels // np.array(block)[:, None] for block in self.grid.pyramid.blocks]
        found = {name: values[:, *sites[LEVELS[name]]] for name, values in self.sets.items()}
        return found | {"grey": self.grey[:, *pixels]}


@dataclass(frozen=True, eq=False)
class Scales:
    """For each set, the centre and the factor of each feature, (2, D), that make typical distances about 1."""

    sets: dict[str, np.ndarray]

    @classmethod
    def of(cls, sample: Mapping[str, np.ndarray]) -> "Scales":
        """From the features at some pixels."""
        sets = {}
        for name in LEVELS.keys() & sample.keys():
            variances = sample[name].var(1, dtype=float)
            factors = 1 / np.sqrt(variances + _LEAST_VARIANCE)
            if name in ("dinov2", "given"):  # principal components, whose sizes say how much they matter
                factors[:] = 1
            if name == "place":  # a distance counts the same along each axis
                factors[4:] = 1 / np.sqrt(variances[4:].sum() + 1)
            cut, first, second = {
                "detail": (-CONTEXT, 1, 0.5),
                "texture": (-CONTEXT, 0.2, 0.8),
                "place": (4, 0.5, 0.5),
            }.get(name, (0, 0, 1))
            for part, weight in (slice(cut), first), (slice(cut, None), second):
                factors[part] *= np.sqrt(weight / max(factors[part] ** 2 @ variances[part], 1e-12))
            sets[name] = np.array([sample[name].mean(1, dtype=float), factors])
        return cls(dict(sorted(sets.items())))

    def apply(self, sets: Mapping[str, np.ndarray]) -> None:
        """In place."""
        for name in self.sets.keys() & sets.keys():
            values = sets[name]
            centre, factors = self.sets[name].astype(np.float32)[..., *[None] * (values.ndim - 1)]
            values -= centre
            values *= factors

    def to_mapping(self) -> dict[str, Any]:
        return {name: values.tolist() for name, values in self.sets.items() if name != "place"}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], sizes: Mapping[str, int]) -> "Scales":
        return cls({name: stored_array(mapping[name], 2, size) for name, size in sizes.items()})


def set_sizes(components: int, ndim: int) -> dict[str, int]:
    """The D of the sets that a stored model uses."""
    shared = 2 * components + CONTEXT
    return {"detail": 9 + shared, "texture": 22 + shared, "direction": 2 * ndim * (ndim + 1)}


def _filter_bank(values: np.ndarray, grid: Resolutions) -> tuple[np.ndarray, ...]:
    """Grey levels and the energies of four bands, at the cells; and statistics of two sizes of window, at the patches.

    The first component gives them all, and the others their grey levels, which come last. Those statistics
    stay the same if the image is turned; the third array has those that do not.
    """
    fine, soft = (grid.blur(values, sd, PIXELS) for sd in (0.7, 1.5))
    greys = [grid.coarser(image, PIXELS, CELLS) for image in (fine, soft)]
    greys += [grid.blur(greys[1], sd, CELLS) for sd in (2.6, 5.8)]
    bands = [(values[0] - fine[0], PIXELS), (fine[0] - soft[0], PIXELS)]
    bands += [(first[0] - second[0], CELLS) for first, second in pairwise(greys[1:])]
    energies = [grid.coarser(band * band, level, CELLS) for band, level in bands]
    filters = [grey[0] for grey in greys] + [10 * (first[0] - second[0]) for first, second in pairwise(greys)]
    filters += [
        np.log(grid.blur(energy, sd, CELLS) + _QUIET) for energy, sd in zip(energies, (2, 2, 3, 4), strict=True)
    ]

    moments = [grid.coarser(np.abs(band), level, PATCHES) for band, level in bands]
    moments += [grid.coarser(band * np.abs(band), level, PATCHES) for band, level in bands[1:3]]
    moments += [grid.coarser(energy, CELLS, PATCHES) for energy in energies[1:3]]
    moments += [grid.coarser(np.tanh(3 * (fine[0] - step)), PIXELS, PATCHES) for step in _GREY_STEPS]
    moments += list(grid.coarser(greys[1], CELLS, PATCHES))
    tensors = np.array([_structure_tensor(fine[0], PIXELS, grid), _structure_tensor(greys[1][0], CELLS, grid)])
    textures, colours, directions = [], [], []
    for sd in 4, 10:
        means = grid.blur(np.array(moments), sd, PATCHES)
        textures += [means[12], *np.log(means[:4] + 0.3 * _QUIET**0.5), *(3 * means[4:6] / (means[6:8] + _QUIET))]
        shapes = [_traceless(tensor, fine[0].ndim) for tensor in grid.blur(tensors, sd, PATCHES)]
        textures += [3 * np.linalg.norm(shapes[0], axis=0), *means[8:12]]
        directions += [*shapes[0], *shapes[1]]
        colours += list(means[13:])
    sets = [*filters, *greys[0][1:], *greys[2][1:]], textures + colours, directions
    return tuple(np.array(planes, np.float32) for planes in sets)


def _structure_tensor(image: np.ndarray, level: int, grid: Resolutions) -> np.ndarray:
    """The entries on and above its diagonal, at the patches."""
    slopes = [ndimage.correlate1d(image, [-1 / step, 0, 1 / step], axis) for axis, step in enumerate(grid.steps(level))]
    return np.array([grid.coarser(a * b, level, PATCHES) for a, b in combinations_with_replacement(slopes, 2)])


def _traceless(tensor: np.ndarray, ndim: int) -> np.ndarray:
    """Its entries without the part that favours no direction, scaled so that their norm is 1 in stripes."""
    diagonal = np.equal(*np.triu_indices(ndim))[:, *[None] * ndim]
    trace = (tensor * diagonal).sum(0)
    return np.where(diagonal, tensor - trace / ndim, tensor * 2**0.5) * (ndim / (ndim - 1)) ** 0.5 / (trace + 1e-6)


def _distances(cells: np.ndarray, grid: Resolutions) -> np.ndarray:
    """From each cell to the next along each axis, in pixels: longer across a step that stands out from those nearby."""
    distances = []
    for axis, length in enumerate(grid.steps(CELLS).tolist(), 1):
        steps = np.linalg.norm(np.diff(cells, axis=axis, append=cells.take([-1], axis)), axis=0)
        usual = grid.blur(steps, 12, CELLS) * 0.8 + 1e-3
        distances.append(length * (1 + _EDGE_GAIN * np.square(steps / usual)))
    return np.array(distances, np.float32)


def _sharpened(values: np.ndarray, grid: Resolutions) -> np.ndarray:
    """Each pixel moves toward the nearer of the extremes round it, so that a blurred border is no phase between two."""
    grey = grid.blur(values, _GREY_SD, PIXELS)
    sides: Sequence[int] = [1, *(2 * (_RIM_REACH // grid.steps(PIXELS)).astype(int) + 1)]
    low, high = ndimage.minimum_filter(grey, sides), ndimage.maximum_filter(grey, sides)
    middle, half = (low + high) / 2, (high - low) / 2 + np.float32(1e-6)
    return middle + half * np.tanh(_SHARPNESS * (grey - middle) / half)
