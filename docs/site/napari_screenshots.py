"""Take the manual's screenshots of the napari plugin, from a generated image. It needs a screen."""

import sys
import time
from pathlib import Path

import napari
import numpy as np
from PIL import Image
from qtpy.QtWidgets import QApplication
from scipy import ndimage

import mottle
from mottle.api.workbench import Work
from mottle.napari.window import show

sys.path.append(str(Path(__file__).parents[2] / "tests"))
from paintings import corrected, rock

TARGET = Path(__file__).parents[1] / "screenshots"

image, truth = rock(3, (440, 480), 20)
viewer = napari.Viewer(title="mottle")
viewer.window.resize(1320, 800)
panel = show([Work(mottle.Image(image, spacing=(0.5, 0.5), unit="um", name="rock"))], viewer)
panel.phases.show_names({1: "pore", 2: "quartz", 3: "clay"})


def settle():
    rest = 0
    while rest < 20:
        QApplication.processEvents()
        time.sleep(0.02)
        rest = 0 if panel.jobs.busy else rest + 1


def paint(strokes):
    for label in 1, 2, 3:
        panel.take_brush(label)
        viewer.layers.selection.active.data_setitem(np.nonzero(strokes == label), label)
    settle()


def shoot(name):
    viewer.reset_view()
    settle()
    Image.fromarray(viewer.screenshot(canvas_only=False, flash=False)).convert("RGB").save(TARGET / name, quality=85)


# A stroke is a short arc through the middle of one of a phase's widest regions.
strokes, places = np.zeros_like(truth), np.indices(truth.shape)
for label in 1, 2, 3:
    depth = ndimage.distance_transform_edt(np.pad(truth == label, 1))[1:-1, 1:-1]
    for _ in range(2):
        y, x = (places.T - np.unravel_index(depth.argmax(), depth.shape)).T
        strokes[(np.abs(y + x / 3 - x**2 / 90) < 3.5) & (np.abs(x) < 30) & (depth > 6)] = label
        depth[np.hypot(y, x) < 110] = 0
paint(strokes)
panel.need.setChecked(True)
shoot("painting-preview.jpg")

panel.need.setChecked(False)
for _ in range(2):
    paint(strokes := corrected(strokes, viewer.layers["rock preview"].data, truth))
panel.segment()
shoot("painting.jpg")
viewer.close()
