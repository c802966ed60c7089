"""Writing maps that lie over an image, in the format that its user's tools open."""

from pathlib import Path

from mottle.core.image import Image
from mottle.io.maps.layers import Map, label_colours
from mottle.io.maps.tiff import write_label_stack, write_tiff

__all__ = ["Map", "label_colours", "map_suffix", "write_label_stack", "write_map"]


def map_suffix(image: Image) -> str:
    """The suffix of the maps of this image."""
    return image.metadata["nifti"]["suffix"] if _placed_as(image, "nifti") else ".tif"


def write_map(path: Path, content: Map, image: Image) -> None:
    """Write a map with the image's geometry: as NIfTI or GeoTIFF if the image was, or else for ImageJ."""
    if _placed_as(image, "nifti"):
        from mottle.io.maps.nifti import write_nifti

        write_nifti(path, content, image)
    elif _placed_as(image, "geo"):
        from mottle.io.maps.geotiff import write_geotiff

        write_geotiff(path, content, image)
    else:
        write_tiff(path, content, image)


def _placed_as(image: Image, kind: str) -> bool:
    """Whether the image still lies on the grid of its NIfTI or GeoTIFF file; a crop does not."""
    grid = image.metadata.get(kind, {}).get("grid", ())
    return [size for size in grid if size > 1] == list(image.shape)
