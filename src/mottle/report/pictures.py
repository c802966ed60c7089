"""Planes as pictures embedded in the page."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from mottle.core import colours
from mottle.report import notation
from mottle.report.views import Plane, Views

MOST_DOUBT = 0.5
MOST_RESIDUAL = 3
_SHADES = 15
_PAGE_PIXELS = 2048**2
_MOST_SLICES = 15


def stacks(views: Views, images: int) -> list[dict[str, Any]]:
    """The pictures of a 2D image, or of slices across each axis. Many images share a budget, to keep the page light."""
    shape = views.result.labels.shape
    if len(shape) == 2:
        return [_stack(views, 0, [0], int(np.clip(math.isqrt(_PAGE_PIXELS // images), 384, 1280)))]
    count = max(3, _MOST_SLICES // images)
    return [_stack(views, axis, views.spread(axis, count), 384) for axis in _axes(shape)]


def preview(views: Views) -> dict[str, Any]:
    """One small stack, of the middle slice alone."""
    axis = _axes(views.result.labels.shape)[0]
    return _stack(views, axis, views.spread(axis, 1), 512)


def _axes(shape: tuple[int, ...]) -> list[int]:
    """The axes in order, but a thin one first, as its slices show the most."""
    return sorted(range(len(shape)), key=lambda axis: 4 * shape[axis] > max(shape))


def _stack(views: Views, axis: int, indices: list[int], longest: int) -> dict[str, Any]:
    slices, palette = [], colours.rgb(colours.of_labels(views.values))
    for index in indices:
        plane = views.plane(axis, index, longest)
        slices.append({"index": index, **_layers(plane, palette)})
    height, width = np.multiply(plane.rows.shape, plane.spacing)
    bar = _round_below(width / 4)
    return {
        "axis": axis,
        "aspect": round(width / height, 4),
        "bar": f"{bar:g} {notation.typeset(views.result.image.length_unit)}",
        "barWidth": round(100 * bar / width, 2),
        "coarse": max(plane.rows.shape) <= 400,
        "slices": slices,
    }


def _layers(plane: Plane, palette: np.ndarray) -> dict[str, str]:
    grey = Image.fromarray((255 * plane.grey).round().astype(np.uint8))
    return {
        "grey": _address(grey, "jpeg", quality=88),
        "phases": _indexed(plane.rows, palette),
        "doubt": _shaded(plane.doubt / MOST_DOUBT, colours.UNCERTAINTY),
        "residual": _shaded((plane.residual / MOST_RESIDUAL + 1) / 2, colours.RESIDUAL),
    }


def _shaded(shares: np.ndarray, stops: tuple[str, ...]) -> str:
    shades = np.nan_to_num(1.5 + (_SHADES - 1) * shares.clip(0, 1)).astype(np.uint8)
    return _indexed(shades, colours.ramp(stops, _SHADES))


def _indexed(indices: np.ndarray, palette: np.ndarray) -> str:
    """Index 0 is transparent."""
    picture = Image.fromarray(indices)
    picture.putpalette(bytes(3) + palette.tobytes())
    return _address(picture, "png", transparency=0, compress_level=3)


def _address(picture: Image.Image, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _round_below(length: float) -> float:
    decade = 10.0 ** math.floor(math.log10(length))
    return max((step * decade for step in (2, 5) if step * decade <= length), default=decade)
