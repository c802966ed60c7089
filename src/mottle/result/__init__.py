"""One `Result`, for images in memory and for volumes in blocks."""

from mottle.result.result import Result

__all__ = ["Result"]
