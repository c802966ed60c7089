"""A napari window with the panel open."""

from collections.abc import Sequence

import napari
from napari.layers import Layer

from mottle.api.workbench import Work
from mottle.napari.layers import layers_of
from mottle.napari.panel import Panel


def show(works: Sequence[Work], viewer: napari.Viewer) -> Panel:
    for work in works:
        for data in layers_of(work):
            viewer.add_layer(Layer.create(*data))
    panel = Panel(viewer)
    viewer.window.add_dock_widget(panel, name="mottle", area="right")
    return panel
