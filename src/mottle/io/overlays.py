"""Opening a file that is laid over an image: a mask or scribbles."""

from dataclasses import replace
from pathlib import Path

from mottle.errors import InputError
from mottle.image import Image
from mottle.io.axes import squeezed
from mottle.io.reading import open_source
from mottle.io.source import Request, Source


def open_overlay(path: Path, image: Image, role: str) -> Source:
    """The file's header. Its shape must be the image's, whatever it calls its axes, with or without colour."""
    source = squeezed(open_source(path, Request()))
    letters = "ZYX"[-len(image.shape) :]
    if source.shape == image.shape and not source.alpha:
        return replace(source, axes=letters)
    spatial = tuple(size for letter, size in zip(source.axes, source.shape, strict=True) if letter != "S")
    if spatial != image.shape:
        raise InputError(f"The {role} {path} has shape {spatial}, but {image.name} has shape {image.shape}.")
    return source
