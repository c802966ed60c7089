"""Laying a mask or scribbles on the pixels that their author meant."""

from dataclasses import replace
from pathlib import Path

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io.axes import squeezed
from mottle.io.formats import format_of
from mottle.io.orientation import swaps, upright
from mottle.io.parts import spatial_shape
from mottle.io.placement import turn_between
from mottle.io.reader import open_source
from mottle.io.source import Request, Source

_HEADERS = (".vgi", ".mhd", ".nhdr")


def slice_axis(image: Image) -> int:
    """The axis along which a volume's slices follow each other."""
    return image.axis_letters.index("z")


def open_overlay(path: Path, image: Image, role: str, flat: bool = False) -> Source:
    """The file's header, with its axes in the image's order. If `flat`, it may be of one slice of a volume."""
    bare = format_of(path) == "raw" and not any(path.with_suffix(suffix).is_file() for suffix in _HEADERS)
    source = squeezed(open_source(path, Request(shape=image.shape, dtype="uint8") if bare else Request(overlay=True)))
    # Whatever the file calls its axes, those that match the image's are spatial.
    if len(source.shape) == len(image.shape) and not source.alpha and not set(source.axes) <= set("ZYX"):
        stack = "S" not in source.axes or source.shape == image.shape
        source = replace(source, axes="ZYX"[-len(image.shape) :]) if stack else source
    shape, axes = image.shape, image.axis_letters.upper()
    if flat and len(shape) == 3 and len(spatial_shape(source)) == 2:
        across = slice_axis(image)
        shape, axes = shape[:across] + shape[across + 1 :], axes.replace("Z", "")
    found = spatial_shape(source)
    if len(found) == len(shape) and "C" not in source.axes:
        about = f"the {role} {path}"
        source = _turned_as(image, source, shape, about)
        order, flipped = _turn(image, source, shape, axes, about)
        spatial = [axis for axis, letter in enumerate(source.axes) if letter != "S"]
        samples = [axis for axis, letter in enumerate(source.axes) if letter == "S"]
        source = source.turned([spatial[axis] for axis in order] + samples, [spatial[axis] for axis in flipped])
    if spatial_shape(source) != shape or "C" in source.axes:
        found = source.shape if "C" in source.axes else found
        raise InputError(f"The {role} {path} has shape {found}, but {image.name} has shape {image.shape}.")
    return source


def _turned_as(image: Image, source: Source, shape: tuple[int, ...], about: str) -> Source:
    """A file that states no orientation was drawn on the picture as its author's program showed that."""
    code = image.metadata.get("orientation", 1)
    if code == 1 or source.orientation:
        return source
    if swaps(code) and shape[-2] != shape[-1]:
        as_stored = spatial_shape(source) != shape
    elif "TIFF" in source.format or "TIFF" not in image.metadata.get("format", ""):
        as_stored = "TIFF" in source.format  # from ImageJ or napari; photo editors state an orientation in a TIFF
    else:
        raise InputError(
            f"{image.name} has an Orientation tag, which some programs heed and others ignore, so it is unclear which "
            f"way up {about} lies; save it as a TIFF from the program in which it was drawn."
        )
    return upright(replace(source, orientation=code)) if as_stored else source


def _turn(image: Image, source: Source, shape: tuple[int, ...], axes: str, about: str) -> tuple[list[int], list[int]]:
    """The order of the overlay's spatial axes, and those to reverse."""
    found, letters = spatial_shape(source), source.axes.replace("S", "")
    moving, fixed = source.metadata.get("placement"), image.metadata.get("placement")
    whole = len(shape) == len(image.shape)
    if whole and moving and fixed and set(letters) <= moving["steps"].keys() and set(axes) <= fixed["steps"].keys():
        if turn := turn_between(moving, letters, found, fixed, axes):
            return turn
        if not moving["default"]:
            raise InputError(f"The axes of {about} point in other directions than those of {image.name}.")
    # NIfTI's axes are kept in nibabel's order, with X first, and every other format's with X last.
    order = list(range(len(shape)))
    if ("nifti" in source.metadata) == ("nifti" in image.metadata):
        return order, []
    if found != found[::-1]:
        return (order if found == shape else order[::-1]), []
    if "nifti" in source.metadata:
        return (order if image.metadata.get("format", "NumPy") in ("NumPy", "raw") else order[::-1]), []
    if source.from_array and "TIFF" in source.format and found == shape:
        raise InputError(
            f"It is unclear whether {about}, which names no axes, starts with X as the NIfTI file does or ends with X "
            "as a TIFF does; save it as NIfTI, or from ImageJ."
        )
    return (order if source.from_array else order[::-1]), []
