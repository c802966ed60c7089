"""Files in and out."""

from mottle.io.masks import read_mask
from mottle.io.reading import read_image
from mottle.io.scribbles import read_scribbles
from mottle.io.text import read_json

__all__ = ["read_image", "read_json", "read_mask", "read_scribbles"]
