"""How pixels become features, which is settled by the images alone and stored with a model."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from os import PathLike, fspath
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import at_pixels, sample_pixels
from mottle.core.progress import Progress, portion, silent
from mottle.core.pyramid import Pyramid
from mottle.core.units import MAX_COMPONENTS, Units
from mottle.core.validation import numeric, stored_array
from mottle.evidence.painted.dinov2 import Tokens, display_of, load_network
from mottle.evidence.painted.features import Features, Scales, set_sizes
from mottle.evidence.painted.grid import CELLS, PATCHES, PIXELS, Resolutions, diffused
from mottle.evidence.painted.likeness import exposed_alike, typical_looks
from mottle.evidence.protocol import Tile

_COMPONENTS = 24
_SAMPLE = 6000
_MOST_GIVEN = 4096


@dataclass(frozen=True, eq=False)
class Extra:
    """Features beside the built-in ones: DINOv2's, perhaps from a `folder`, or an array (F, *shape) for each image."""

    folder: str | None = None
    arrays: Sequence[np.ndarray] = ()

    @classmethod
    def of(cls, features: Any, images: Sequence[Image]) -> "Extra | None":
        """From the keyword of a joint run."""
        if isinstance(features, str | PathLike):
            load_network(folder := None if features == "dinov2" else fspath(features))
            return cls(folder)
        if features is None:
            return None
        if not isinstance(features, Sequence) or len(features) != len(images):
            raise InputError(
                f"features must be 'dinov2', or a list with an array for each of the {len(images)} images."
            )
        arrays = list(map(_checked, features, images))
        if len({len(array) for array in arrays}) > 1:
            raise InputError("Every image needs the same number of features.")
        return cls(arrays=arrays)

    @property
    def name(self) -> str:
        return "given" if self.arrays else "dinov2"

    def within(self, number: int, tile: Tile) -> np.ndarray:
        """The array of one image at a tile's pixels, of which an enlarged image has fewer."""
        array = self.arrays[number]
        spans = zip(tile.corner, tile.image.shape, tile.extent, array.shape[1:], strict=True)
        places = [(2 * (start + np.arange(side)) + 1) * full // (2 * whole) for start, side, whole, full in spans]
        return array if tile.image.shape == array.shape[1:] else at_pixels(array, np.ix_(*places))


@dataclass(frozen=True, eq=False)
class FeatureSpace:
    """`axes`, (D, F), are the principal components of the set of features named `extra`, if there is one."""

    standard: Units
    typical: np.ndarray
    grid: Resolutions
    scales: Scales
    extra: str | None = None
    axes: np.ndarray | None = None

    @classmethod
    def learn(
        cls,
        images: Sequence[Sequence[Image]],
        tiles: Sequence[Tile],
        extra: Extra | None,
        gains: bool,
        progress: Progress,
    ) -> tuple["FeatureSpace", list[Features]]:
        """The space, and the features of each whole tile. `images` survey the tiles.

        With `gains`, all are brought to the first one's exposure. A lone image's features say where a pixel lies.
        """
        standard = Units.standard(images[0], principal=True, white=False)
        typical = typical_looks(images[0], standard)
        grid = Resolutions.of(np.min([tile.extent for tile in tiles], 0).tolist(), tiles[0].image.spacing)
        rng, count, features, sources, samples = np.random.default_rng(0), _SAMPLE // len(tiles) + 1, [], [], []
        pixels = [np.array(sample_pixels(tile.mask, count, rng)) for tile in tiles]
        for n, (parts, tile) in enumerate(zip(images, tiles, strict=True)):
            report = portion(progress, n / len(tiles), (n + 1) / len(tiles))
            report("Computing the features", 0)
            units = exposed_alike(parts, standard, typical)[0] if n and gains else standard
            features.append(Features.of(units.convert(tile.image), tile.mask, grid, placed=len(tiles) == 1))
            if extra is not None:
                sources.append(source := _source(extra, n, tile, display_of(parts, standard), grid, report))
                samples.append(source.sample(count) if isinstance(source, Tokens) else source[:, *pixels[n]].T)
        axes = None if extra is None else _principal_axes(np.concatenate(samples))
        for found, tile, source in zip(features, tiles, sources, strict=False):
            found.sets.update(_projected(source, axes, tile, found))
        scales = Scales.of(gathered(features, pixels))
        for found in features:
            scales.apply(found.sets)
        return cls(standard, typical, grid, scales, extra.name if extra else None, axes), features

    def features(self, tile: Tile, standard: Units, display: Units, extra: Extra) -> Features:
        """Those of another image, in the units that were found for it."""
        features = Features.of(standard.convert(tile.image), tile.mask, self.grid, placed=False)
        if self.extra:
            source = _source(extra, 0, tile, display, self.grid, silent)
            features.sets.update(_projected(source, self.axes, tile, features))
        self.scales.apply(features.sets)
        return features

    @property
    def sizes(self) -> dict[str, int]:
        return {name: values.shape[1] for name, values in self.scales.sets.items() if name != "place"}

    def to_mapping(self) -> dict[str, Any]:
        return {
            "units": self.standard.to_mapping(),
            "typical": self.typical.tolist(),
            "blocks": [list(block) for block in self.grid.pyramid.blocks],
            "proportions": list(self.grid.pyramid.spacing),
            "scales": self.scales.to_mapping(),
            "features": self.extra,
            "axes": None if self.axes is None else self.axes.tolist(),
        }

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], ndim: int, channels: int) -> "FeatureSpace":
        standard, extra, axes = Units.from_mapping(mapping["units"], channels), mapping["features"], None
        steps = stored_array(mapping["proportions"], ndim)
        if not 1 <= len(standard.matrix) <= MAX_COMPONENTS or steps.min() < 1 or extra not in (None, "dinov2", "given"):
            raise ValueError("its features are unknown.")
        grid = Resolutions(Pyramid.checked(stored_array(mapping["blocks"], PATCHES + 1, ndim), steps))
        sizes = set_sizes(len(standard.matrix), ndim)
        if extra:
            sizes[extra] = len(axes := stored_array(mapping["axes"], -1, -1))
        scales = Scales.from_mapping(mapping["scales"], sizes)
        return cls(standard, stored_array(mapping["typical"], -1, 2), grid, scales, extra, axes)


def gathered(features: Sequence[Features], pixels: Sequence[np.ndarray]) -> dict[str, np.ndarray]:
    """Every set at some pixels, (axis, n), of each image."""
    parts = list(map(Features.at, features, pixels))
    return {name: np.hstack([part[name] for part in parts]) for name in parts[0]}


def _checked(features: Any, image: Image) -> np.ndarray:
    array, shape = numeric(features, "features"), image.shape
    array = array[None] if array.shape == shape else array
    array = np.moveaxis(array, -1, 0) if array.shape[1:] != shape and array.shape[:-1] == shape else array
    if array.shape[1:] != shape or not 1 <= len(array) <= _MOST_GIVEN:
        raise InputError(
            f"features has shape {np.shape(features)}, but must be the image's {shape} with one more axis, first or "
            f"last, of up to {_MOST_GIVEN} features."
        )
    if not all(np.all(np.isfinite(plane) | ~np.asarray(image.mask)) for plane in array):
        raise InputError("features must be finite wherever the image is used.")
    return array


def _source(extra: Extra, number: int, tile: Tile, display: Units, grid: Resolutions, progress: Progress) -> Any:
    if extra.arrays:
        return extra.within(number, tile)
    return Tokens.of(load_network(extra.folder), display.convert(tile.image), grid, progress)


def _principal_axes(sample: np.ndarray) -> np.ndarray:
    """Of (n, F) values. Each feature may have a unit of its own, so all are standardised first."""
    centred = sample - sample.mean(0, dtype=float)
    sds = np.where(centred.std(0) > 0, centred.std(0), 1)
    return np.linalg.eigh((centred / sds).T @ (centred / sds))[1].T[::-1][:_COMPONENTS] / sds


def _projected(source: Any, axes: Any, tile: Tile, features: Features) -> dict[str, np.ndarray]:
    grid, count = features.grid, source.tiles[0][1][0][2].shape[-1] if isinstance(source, Tokens) else len(source)
    if count != axes.shape[1]:
        raise InputError(f"The model was learned with {axes.shape[1]} features a pixel, but there are {count}.")
    if isinstance(source, Tokens):  # a token is coarse, so it is made to follow the image's edges
        cells = grid.finer(source.projected(axes), PATCHES, CELLS, features.links.shape[1:])
        return {"dinov2": grid.coarser(diffused(cells, features.links), CELLS, PATCHES)}
    inside = np.maximum(grid.coarser(tile.mask.astype(np.float32), PIXELS, CELLS), 1e-6)
    cells = np.array([grid.coarser(np.where(tile.mask, plane, 0).astype(float), PIXELS, CELLS) for plane in source])
    return {"given": np.tensordot(axes, cells / inside, 1).astype(np.float32)}
