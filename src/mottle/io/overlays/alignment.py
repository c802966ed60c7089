"""Opening a file that is laid over an image: a mask or scribbles."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io.axes import squeezed
from mottle.io.formats import format_of
from mottle.io.reader import open_source
from mottle.io.source import Request, Source


def open_overlay(path: Path, image: Image, role: str) -> Source:
    """The file's header. Its shape must be the image's, whatever it calls its axes, with or without colour."""
    source = squeezed(
        open_source(path, Request(shape=image.shape, dtype="uint8") if format_of(path) == "raw" else Request())
    )
    _check_directions(path, source, image, role)
    letters = "ZYX"[-len(image.shape) :]
    if source.shape == image.shape and not source.alpha:
        return replace(source, axes=letters)
    spatial = tuple(size for letter, size in zip(source.axes, source.shape, strict=True) if letter != "S")
    if spatial != image.shape:
        raise InputError(f"The {role} {path} has shape {spatial}, but {image.name} has shape {image.shape}.")
    return source


def _check_directions(path: Path, source: Source, image: Image, role: str) -> None:
    """Two NIfTI files of one shape may still be mirror images. An identity stands for no placement at all."""
    if "nifti" not in source.metadata or "nifti" not in image.metadata:
        return
    found, wanted = (np.array(metadata["nifti"]["affine"]) for metadata in (source.metadata, image.metadata))
    agreement = (found * wanted)[:3, :3].sum(0) - 0.9 * np.prod(
        np.linalg.norm([found[:3, :3], wanted[:3, :3]], axis=1), 0
    )
    placed = any(source.metadata["nifti"]["header"][code] for code in ("qform_code", "sform_code"))
    if placed and (agreement < 0).any() and not np.array_equal(found, np.eye(4)):
        raise InputError(f"The axes of the {role} {path} point in other directions than those of {image.name}.")
