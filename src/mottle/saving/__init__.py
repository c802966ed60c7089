"""A result's folder: writing it, and opening it again."""

from mottle.saving.package import save

__all__ = ["save"]
