"""Planes as pictures embedded in the page."""

import base64
import io
import math
from typing import Any

import numpy as np
from PIL import Image

from mottle.core import colours
from mottle.measure.grid import by_row
from mottle.report.views import Plane, Views, plane_axes

MOST_DOUBT = 0.5
MOST_RESIDUAL = 3
_SHADES = 15
# A noisy pixel takes half a byte as JPEG, so these keep a page within what a mail server takes. Labels compress
# so well that they stay whole for longer.
_PAGE_PIXELS = 36 << 20
_PAGE_LABELS = 8 * _PAGE_PIXELS
_PAGE_VOXELS = 6 << 20
_LOSSLESS_PIXELS = 2 << 20
_LONGEST_SIDE = 8192
_MOST_SLICES = 64


def stacks(views: Views, images: int) -> list[dict[str, Any]]:
    """The pictures of a 2D image, or of slices across each axis. The page's `images` share one budget."""
    shape = views.result.labels.shape
    if len(shape) == 2:
        step, label_step = (_step(shape, pixels / images) for pixels in (_PAGE_PIXELS, _PAGE_LABELS))
        return [_stack(views, 0, [0], step, label_step, math.prod(shape) * images <= _LOSSLESS_PIXELS)]
    budget, found = _PAGE_VOXELS / images / 3, []
    for axis in _axes(shape):
        sides = [shape[other] for other in plane_axes(3, axis)]
        step = _step(sides, budget / 2)
        count = int(np.clip(budget * step**2 // math.prod(sides), 3, _MOST_SLICES))
        lossless = 3 * images * min(count, shape[axis]) * math.prod(sides) <= _LOSSLESS_PIXELS
        found.append(_stack(views, axis, views.spread(axis, count), step, step, lossless))
    return found


def middle(views: Views) -> tuple[int, int]:
    """The axis and index of the slice that stands for a volume."""
    axis = _axes(views.result.labels.shape)[0]
    return axis, views.spread(axis, 1)[0]


def plane_size(views: Views, axis: int) -> tuple[float, float]:
    """The height and width of a slice, in the spacing's unit."""
    shape, spacing = views.result.labels.shape, views.result.image.steps
    height, width = (shape[other] * spacing[other] for other in plane_axes(len(shape), axis))
    return height, width


def step_within(views: Views, axis: int, side: int) -> int:
    """The step that brings a slice to about `side` pixels square."""
    shape = views.result.labels.shape
    return _step([shape[other] for other in plane_axes(len(shape), axis)], side**2)


def thumbnail(views: Views, side: int, opacity: float = 0.45, labels: np.ndarray | None = None) -> str:
    """The image, to scale, under its phases or under other `labels` of the whole image."""
    axis, index = middle(views)
    plane = views.plane(axis, index, step_within(views, axis, 2 * side))
    rows = plane.rows if labels is None else by_row(labels[views.where(axis, index, plane.step)], views.values)
    picture, size = Image.fromarray(plane.picture).convert("RGB"), np.array(plane_size(views, axis)[::-1])
    tint = _indexed(rows, _palette(views)).convert("RGB")
    blend = Image.composite(Image.blend(picture, tint, opacity), picture, Image.fromarray(rows > 0))
    wide, tall = np.ceil(side * size / size.max()).astype(int).tolist()
    return data_address(blend.resize((wide, tall), Image.Resampling.BOX), "jpeg", quality=85)


def residuals(views: Views, side: int) -> str:
    axis, index = middle(views)
    residual = views.residual(views.where(axis, index, step_within(views, axis, side)))
    return _shaded((residual / MOST_RESIDUAL + 1) / 2, colours.RESIDUAL)


def data_address(picture: Image.Image, kind: str, **options: Any) -> str:
    buffer = io.BytesIO()
    picture.save(buffer, kind, **options)
    return f"data:image/{kind};base64,{base64.b64encode(buffer.getvalue()).decode()}"


def _step(sides: Any, pixels: float) -> int:
    """A power of two, as the levels of a volume on disk are."""
    return 2 ** max(0, math.ceil(math.log2(max(math.sqrt(math.prod(sides) / pixels), max(sides) / _LONGEST_SIDE))))


def _axes(shape: tuple[int, ...]) -> list[int]:
    """The axes in order, but a thin one first, as its slices show the most."""
    return sorted(range(len(shape)), key=lambda axis: 4 * shape[axis] > max(shape))


def _stack(views: Views, axis: int, indices: list[int], step: int, label_step: int, lossless: bool) -> dict[str, Any]:
    shape, spacing = views.result.labels.shape, views.result.image.steps
    letters, (down, across) = views.result.image.axis_letters, plane_axes(len(shape), axis)
    slices = []
    for index in indices:
        plane = views.plane(axis, index, step)
        rows = plane.rows
        if label_step < step:
            rows = by_row(views.result.labels[views.where(axis, index, label_step)], views.values)
        slices.append({"index": index, **_layers(plane, _indexed(rows, _palette(views)), lossless)})
    return {
        "letters": letters[across] + letters[down],
        "through": letters[axis] if len(shape) == 3 else None,
        "width": shape[across],
        "height": shape[down] * spacing[down] / spacing[across],  # in widths of a pixel
        "stretch": spacing[down] / spacing[across],
        "pixel": spacing[across],
        "omissions": _omissions(len(indices), shape[axis] if len(shape) == 3 else 1, step, label_step),
        "slices": slices,
    }


def _omissions(shown: int, slices: int, step: int, label_step: int) -> str:
    parts = [f"This page holds {shown} of the {slices} slices."] * (shown < slices)
    if step > 1:
        what = "The pictures have" if label_step > 1 else "The phases are whole, but the image has only"
        parts.append(f"{what} one pixel in {step} along each axis.")
    return " ".join([*parts, "The saved maps have everything."]) if parts else ""


def _layers(plane: Plane, phases: Image.Image, lossless: bool) -> dict[str, str]:
    picture = Image.fromarray(plane.picture)
    return {
        "grey": data_address(picture, "png", compress_level=1)
        if lossless
        else data_address(picture, "jpeg", quality=85),
        "phases": _transparent(phases),
        "doubt": _shaded(plane.doubt / MOST_DOUBT, colours.UNCERTAINTY),
    }


def _palette(views: Views) -> np.ndarray:
    return colours.rgb(colours.of_labels(views.values))


def _shaded(shares: np.ndarray, stops: tuple[str, ...]) -> str:
    shades = np.nan_to_num(1.5 + (_SHADES - 1) * shares.clip(0, 1)).astype(np.uint8)
    return _transparent(_indexed(shades, colours.ramp(stops, _SHADES)))


def _indexed(indices: np.ndarray, palette: np.ndarray) -> Image.Image:
    picture = Image.fromarray(indices)
    picture.putpalette(bytes(3) + palette.tobytes())
    return picture


def _transparent(picture: Image.Image) -> str:
    """Index 0 is left clear."""
    return data_address(picture, "png", transparency=0, compress_level=3)
