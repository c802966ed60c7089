"""Images, results and strokes as napari's layers, and back."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from napari.layers import Image as ImageLayer
from napari.layers import Layer
from napari.utils.colormaps import DirectLabelColormap

from mottle.api.workbench import Work, holds_results, open_saved
from mottle.core import colours
from mottle.core.image import Image
from mottle.core.validation import METRES
from mottle.io import read_image
from mottle.io.formats import format_of

LayerData = tuple[Any, dict[str, Any], str]
# A layer's metadata has the image that it shows or lies over, what it is to that image, and what was saved of it.
IMAGE, ROLE, RESULT, CORRECTIONS = "mottle image", "mottle role", "mottle result", "mottle corrections"
PHASES, PREVIEW, NEED, STROKES = "phases", "preview", "paint here", "strokes"
_OPACITY = {PHASES: 0.35, PREVIEW: 0.35, STROKES: 1.0}


def reader_for(path: str | list[str]) -> Callable[[str], list[LayerData]] | None:
    """napari's hook. It reads a file of a known format, a folder of slices, or a folder of results."""
    known = isinstance(path, str) and (format_of(Path(path)) or Path(path).is_dir() or holds_results(Path(path)))
    return _read if known else None


def _read(path: str) -> list[LayerData]:
    works = open_saved(Path(path)) if holds_results(Path(path)) else [Work(read_image(path))]
    return [layer for work in works for layer in layers_of(work)]


def layers_of(work: Work) -> list[LayerData]:
    """The image, or each of its channels, and then its result and its strokes."""
    image = work.image
    shared = geometry(image) | {
        "metadata": {IMAGE: image, RESULT: work.result, CORRECTIONS: work.corrections},
        "name": image.name,
    }
    layers: list[LayerData]
    if image.channel_axis is None:
        layers = [(image.data, shared | {"rgb": False}, "image")]
    elif image.channel_count == 3 and image.data.dtype == np.uint8:
        layers = [(np.moveaxis(image.data, image.channel_axis, -1), shared | {"rgb": True}, "image")]
    else:
        channels = enumerate(zip(image.channels, colours.of_labels(range(1, image.channel_count + 1)), strict=True), 1)
        layers = [
            (data, shared | {"name": f"{image.name} {n}", "colormap": colour, "blending": "additive"}, "image")
            for n, (data, colour) in channels
        ]
    maps = {PHASES: work.result and work.result.labels, STROKES: work.strokes}
    return layers + [overlay(image, role, data) for role, data in maps.items() if data is not None]


def overlay(image: Image, role: str, data: Any) -> LayerData:
    """A map that lies over an image. Labels have the colours of the report."""
    shared = geometry(image) | {"name": f"{image.name} {role}", "metadata": {IMAGE: image, ROLE: role}}
    if role == NEED:
        return data, shared | {"colormap": "magenta", "blending": "additive", "contrast_limits": (0.15, 0.8)}, "image"
    table: dict[int | None, str] = {None: "transparent", **dict(enumerate(colours.of_labels(range(1, 256)), 1))}
    return data, shared | {"colormap": DirectLabelColormap(color_dict=table), "opacity": _OPACITY[role]}, "labels"


def geometry(image: Image) -> dict[str, Any]:
    return {"scale": image.spacing or (1,) * len(image.shape), "units": image.unit if image.spacing else None}


def is_source(layer: Layer) -> bool:
    """Whether a layer is an image that can be segmented."""
    return isinstance(layer, ImageLayer) and ROLE not in layer.metadata


def image_of(layer: ImageLayer) -> Image:
    """The image that a layer shows, at the layer's scale. It is the same object for as long as that holds."""
    data, known = layer.data[0] if layer.multiscale else layer.data, layer.metadata.get(IMAGE)
    if known is None or known.shape != data.shape[: layer.ndim]:  # another reader's, or a part cut from one of ours
        data, axis = (data[..., :3], layer.ndim) if layer.rgb else (data, None)
        known, layer.metadata[RESULT], layer.metadata[CORRECTIONS] = Image(data, axis, name=layer.name), None, None
    symbol, scale = f"{layer.units[-1]:~}".replace("µ", "u").replace("μ", "u"), np.abs(layer.scale)
    unit = symbol if symbol in METRES and len(set(layer.units)) == 1 else None
    if not np.allclose(scale, known.spacing or 1, atol=0) or unit != (known.spacing and known.unit):
        known, layer.metadata[RESULT] = replace(known, spacing=tuple(scale.tolist()), unit=unit), None
    layer.metadata[IMAGE] = known
    return known
