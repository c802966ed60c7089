"""Files in and out."""

from mottle.io.overlays.masks import read_mask
from mottle.io.overlays.scribbles import read_scribbles
from mottle.io.reader import read_image
from mottle.io.text import read_json

__all__ = ["read_image", "read_json", "read_mask", "read_scribbles"]
