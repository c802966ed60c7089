"""The Matplotlib figure of a result."""

from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from mottle.core import colours
from mottle.core.errors import InputError
from mottle.core.validation import whole_number
from mottle.report import notation
from mottle.report.pictures import MOST_DOUBT
from mottle.report.volume_views import views_of
from mottle.result import Result


def overview(result: Result, index: int | None, axis: int) -> Figure:
    shape = result.labels.shape
    if len(shape) == 2 and (index is not None or axis != 0):
        raise InputError("index and axis choose a slice of a volume, but this image is 2D.")
    axis = whole_number(axis, "axis", -3, 2) % 3
    index = shape[axis] // 2 if index is None else whole_number(index, "index", -shape[axis], shape[axis] - 1)
    plane = views_of(result).plane(axis, index, 2048)
    palette = colours.of_phases(result.phases)

    figure, (image, phases, doubt, fractions) = plt.subplots(1, 4, figsize=(14, 3.7), layout="constrained")
    height, width = np.multiply(plane.rows.shape, plane.spacing)
    placed: dict[str, Any] = {"extent": (0, width, height, 0)}
    image.imshow(plane.grey, cmap="gray", vmin=0, vmax=1, **placed)
    phases.imshow(colours.rgb(["#ffffff", *palette])[plane.rows], **placed)
    shades = LinearSegmentedColormap.from_list("doubt", list(colours.UNCERTAINTY))
    figure.colorbar(doubt.imshow(plane.doubt, cmap=shades, vmin=0, vmax=MOST_DOUBT, **placed), shrink=0.8)
    name = result.image.name if len(shape) == 2 else f"{result.image.name}, slice {index % shape[axis]}"
    for panel, title in (image, name), (phases, "Phases"), (doubt, "Chance of a wrong label"):
        panel.set_title(title, parse_math=False)
        panel.set_xlabel(notation.typeset(result.image.length_unit), parse_math=False)
    _fractions(fractions, result, palette)
    return figure


def _fractions(panel: Axes, result: Result, palette: list[str]) -> None:
    rows = np.arange(len(palette))
    seen, material = notation.percent(result.fractions), notation.percent(result.material_fractions)
    panel.barh(rows, seen.value, 0.7, color=palette)
    panel.hlines(rows, material.low, material.high, "black", linewidth=1, label="the material")
    panel.hlines(rows, seen.low, seen.high, "black", linewidth=6, label="this image")
    panel.set_yticks(rows, [phase.name for phase in result.phases], parse_math=False)
    panel.set(title="Fractions, with 95% intervals", xlabel="%", ylim=(len(rows) + 0.1 * len(rows) - 0.4, -0.6))
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(loc="lower center", ncols=2, frameon=False, fontsize="small", borderaxespad=0)
