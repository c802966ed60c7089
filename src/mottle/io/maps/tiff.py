"""Maps as ImageJ hyperstacks."""

import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from mottle.core.image import Image
from mottle.core.validation import METRES
from mottle.io.maps.layers import Map, label_colours
from mottle.io.orientation import as_stored, swaps

_MOST_CLASSIC_BYTES = 2**32 - 2**26
_LEAST_STEP = 2**-31  # a resolution is a ratio of two 32-bit numbers


def write_tiff(path: Path, content: Map, image: Image) -> None:
    """An ImageJ hyperstack, with the layers as channels. Uncompressed, it opens beyond 4 GB and as a virtual stack."""
    depth, rows, columns = _stored_order(image, (1, *image.shape)[-3:])
    planes: Iterator[np.ndarray] = (
        as_stored(plane, _orientation(image)).astype(content.dtype, order="C", copy=False)
        for layers in content.slices
        for plane in layers
    )
    header: dict[str, Any] = {"axes": "ZCYXS"}  # without S, tifffile takes a single column for it
    if content.limits is not None:
        header |= {"min": content.limits[0], "max": content.limits[1]}
    if content.layers > 1:
        header |= {"mode": "grayscale"} | ({"Ranges": content.limits * content.layers} if content.limits else {})
    if content.names:
        header["Labels"] = list(content.names) * depth
    shape = (depth, content.layers, rows, columns, 1)
    with warnings.catch_warnings():
        # Beyond 4 GB tifffile does as ImageJ does, and lists only the first plane.
        warnings.filterwarnings("ignore", ".*truncating ImageJ file")
        options = _options(image, content.dtype, header)
        tifffile.imwrite(path, planes, shape=shape, imagej=content.dtype is not np.float64, **options)


def write_label_stack(path: Path, stack: np.ndarray, image: Image) -> None:
    """Several label images, (n, *shape), as the compressed frames of a hyperstack; a BigTIFF if they might need it."""
    frames = as_stored(stack.reshape(len(stack), *(1, *image.shape)[-3:]), _orientation(image))[..., None]
    small = stack.nbytes < _MOST_CLASSIC_BYTES
    options = _options(image, np.uint8, {"axes": "TZYXS"})
    tifffile.imwrite(path, frames, imagej=small, bigtiff=not small, compression="packbits", **options)


def _orientation(image: Image) -> int:
    """Maps are stored as their picture is, with its tag, so that they lie on it whether or not a viewer heeds that."""
    return image.metadata.get("orientation", 1)


def _stored_order(image: Image, sizes: tuple[Any, ...]) -> tuple[Any, ...]:
    return (*sizes[:-2], sizes[-1], sizes[-2]) if swaps(_orientation(image)) else sizes


def _options(image: Image, dtype: type, header: dict[str, Any]) -> dict[str, Any]:
    options: dict[str, Any] = {"photometric": "minisblack"}
    if dtype is np.uint8:
        options = {"photometric": "palette", "colormap": label_colours().T.astype(np.uint16) * 257}
        header |= {"min": 0, "max": 255}
    if image.spacing is not None:
        unit, (*between, height, width) = _stored_scale(image.unit, _stored_order(image, image.spacing))
        if _LEAST_STEP < min(height, width) <= max(height, width) < 1 / _LEAST_STEP:
            options["resolution"] = (1 / width, 1 / height)
            header |= {"unit": {None: "unit", "um": "micron"}.get(unit, unit)}
            header |= {"spacing": between[0]} if between else {}
    if (code := _orientation(image)) != 1:
        options["extratags"] = [(274, "H", 1, code, False)]
    return options | {"dtype": dtype, "metadata": header}


def _stored_scale(unit: str | None, spacing: tuple[float, ...]) -> tuple[str | None, tuple[float, ...]]:
    """A tiny pixel is given in nanometres, so that the resolution tag can hold it."""
    if unit not in METRES or min(spacing) >= 1e-7:
        return unit, spacing
    return "nm", tuple(step * METRES[str(unit)] / METRES["nm"] for step in spacing)
