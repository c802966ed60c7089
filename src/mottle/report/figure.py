"""The Matplotlib figure of a result."""

import math
from typing import Any

import numpy as np
from matplotlib import pyplot as plt
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from mpl_toolkits.axes_grid1.anchored_artists import AnchoredSizeBar

from mottle.core import colours
from mottle.core.errors import InputError
from mottle.core.validation import index_within
from mottle.report import notation, pictures
from mottle.report.volume_views import views_of
from mottle.result.audit.audit import audit_of
from mottle.result.segmentation import Segmentation


def overview(result: Segmentation, index: int | None, axis: int) -> Figure:
    shape = result.labels.shape
    if len(shape) == 2 and (index is not None or axis != 0):
        raise InputError("index and axis choose a slice of a volume, but this image is 2D.")
    axis = index_within(axis, "axis", 3)
    index = shape[axis] // 2 if index is None else index_within(index, "index", shape[axis])
    views, palette = views_of(result), colours.of_phases(result.phases)
    plane = views.plane(axis, index, pictures.step_within(views, axis, 2048))

    figure, (image, phases, doubt, fractions) = plt.subplots(1, 4, figsize=(14, 4), layout="constrained")
    height, width = pictures.plane_size(views, axis)
    placed: dict[str, Any] = {"extent": (0, width, height, 0)}
    image.imshow(plane.picture, cmap="gray", vmin=0, vmax=255, **placed)
    phases.imshow(colours.rgb(["#ffffff", *palette])[plane.rows], **placed)
    shades = LinearSegmentedColormap.from_list("doubt", list(colours.UNCERTAINTY))
    figure.colorbar(doubt.imshow(plane.doubt, cmap=shades, vmin=0, vmax=pictures.MOST_DOUBT, **placed), shrink=0.8)
    name = result.image.name + (f", {result.image.axis_letters[axis]} = {index}" if len(shape) == 3 else "")
    for panel, title in (image, name), (phases, "Phases"), (doubt, "Chance of a wrong label"):
        panel.set_title(title, parse_math=False)
        panel.set(xticks=[], yticks=[])
    _scale_bar(image, width, notation.typeset(result.image.length_unit))
    keys, names = [Patch(color=colour) for colour in palette], [phase.name for phase in result.phases]
    legend = phases.legend(keys, names, loc="upper center", bbox_to_anchor=(0.5, 0), ncols=3, frameon=False)
    plt.setp(legend.get_texts(), parse_math=False)
    _fractions(fractions, result, palette)
    return figure


def _scale_bar(panel: Axes, width: float, unit: str) -> None:
    decade = 10.0 ** math.floor(math.log10(width / 4))
    length = max((step * decade for step in (2, 5) if step * decade <= width / 4), default=decade)
    panel.add_artist(
        AnchoredSizeBar(
            panel.transData, length, f"{length:g} {unit}", "lower right", size_vertical=width / 100, pad=0.4
        )
    )


def _fractions(panel: Axes, result: Segmentation, palette: list[str]) -> None:
    rows, audit = np.arange(len(palette)), audit_of([result])
    specimen = audit.specimen if audit else result.specimen
    seen, material = notation.percent(specimen.fractions), notation.percent(specimen.material_fractions)
    panel.barh(rows, seen.value, 0.7, color=palette)
    panel.hlines(rows, material.low, material.high, "black", linewidth=1, label="the material")
    panel.hlines(rows, seen.low, seen.high, "black", linewidth=6, label="this image")
    panel.set_yticks(rows, [phase.name for phase in result.phases], parse_math=False)
    panel.set_title(f"{'Audited fractions' if audit else 'Fractions'}, with 95% intervals")
    panel.set(xlabel="%", ylim=(len(rows) + 0.1 * len(rows) - 0.4, -0.6))
    panel.spines[["top", "right"]].set_visible(False)
    panel.legend(loc="lower center", ncols=2, frameon=False, fontsize="small", borderaxespad=0)
