"""Writing maps that lie over an image, in the format that its user's tools open."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mottle.core.image import Image
from mottle.report import colours

_MOST_CLASSIC_BYTES = 2**32 - 2**26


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


def map_suffix(image: Image) -> str:
    """The suffix of the maps of this image."""
    return image.metadata["nifti"]["suffix"] if _placed_as(image, "nifti") else ".tif"


def write_map(path: Path, content: Map, image: Image) -> None:
    """Write a map with the image's geometry: as NIfTI or GeoTIFF if the image was, or else for ImageJ."""
    if _placed_as(image, "nifti"):
        from mottle.io.formats.nifti import write_nifti

        write_nifti(path, content, image)
    elif _placed_as(image, "geo"):
        from mottle.io.formats.tiff.geo import write_geotiff

        write_geotiff(path, content, image)
    else:
        write_tiff(path, content, image)


def _placed_as(image: Image, kind: str) -> bool:
    """Whether the image still lies on the grid of its NIfTI or GeoTIFF file; a crop does not."""
    grid = image.metadata.get(kind, {}).get("grid", ())
    return [size for size in grid if size > 1] == list(image.shape)


def write_tiff(path: Path, content: Map, image: Image) -> None:
    """An ImageJ hyperstack, with the layers as channels. Uncompressed, it opens beyond 4 GB and as a virtual stack."""
    depth, rows, columns = (1, *image.shape)[-3:]
    planes: Iterator[np.ndarray] = (
        plane.astype(content.dtype, order="C", copy=False) for layers in content.slices for plane in layers
    )
    header: dict[str, Any] = {"axes": "ZCYX"}
    if content.limits is not None:
        header |= {"min": content.limits[0], "max": content.limits[1]}
    if content.layers > 1:
        header |= {"mode": "grayscale"} | ({"Ranges": content.limits * content.layers} if content.limits else {})
    if content.names:
        header["Labels"] = list(content.names) * depth
    shape = (depth, content.layers, rows, columns)
    with warnings.catch_warnings():
        # Beyond 4 GB tifffile does as ImageJ does, and lists only the first plane.
        warnings.filterwarnings("ignore", ".*truncating ImageJ file")
        options = _options(image, content.dtype, header)
        tifffile.imwrite(path, planes, shape=shape, imagej=content.dtype is not np.float64, **options)


def write_label_stack(path: Path, stack: np.ndarray, image: Image) -> None:
    """Several label images, (n, *shape), as the compressed frames of a hyperstack; a BigTIFF if they might need it."""
    frames = stack.reshape(len(stack), *(1, *image.shape)[-3:])
    small = stack.nbytes < _MOST_CLASSIC_BYTES
    options = _options(image, np.uint8, {"axes": "TZYX"})
    tifffile.imwrite(path, frames, imagej=small, bigtiff=not small, compression="packbits", **options)


def _options(image: Image, dtype: type, header: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {"photometric": "minisblack"}
    if dtype is np.uint8:
        options = {"photometric": "palette", "colormap": label_colours().T.astype(np.uint16) * 257}
        header |= {"min": 0, "max": 255}
    if image.spacing is not None:
        *between, height, width = image.spacing
        options["resolution"] = (1 / width, 1 / height)
        header |= {"unit": {None: "unit", "um": "micron"}.get(image.unit, image.unit)}
        header |= {"spacing": between[0]} if between else {}
    return options | {"dtype": dtype, "metadata": header}
