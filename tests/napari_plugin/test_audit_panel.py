"""The audit's panel in a real napari, answered by keyboard."""

import os
import sys
import time
from importlib.resources import files

import handmade
import numpy as np
import pytest

import mottle
from mottle.saving import save

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    pytest.skip("there is no screen", allow_module_level=True)

import napari
import npe2
from qtpy.QtCore import Qt
from qtpy.QtTest import QTest
from qtpy.QtWidgets import QApplication


@pytest.fixture(scope="module")
def panel():
    plugins, viewer = npe2.PluginManager.instance(), napari.Viewer()
    if "mottle" not in plugins:  # when run from a source tree that is not installed
        plugins.register(npe2.PluginManifest.from_file(files("mottle.napari") / "napari.yaml"))
    panel = viewer.window.add_plugin_dock_widget("mottle", "Audit by points")[1]
    panel.window().activateWindow()
    assert QTest.qWaitForWindowActive(panel.window(), 60_000)
    yield panel
    viewer.close()


def settle(panel):
    deadline = time.monotonic() + 300
    while panel.jobs.busy and time.monotonic() < deadline:
        QTest.qWait(5)
    QApplication.processEvents()
    assert not panel.jobs.busy


def press(panel, key):
    QTest.keyClick(QApplication.focusWidget() or panel, key)


def grey_at_the_centre(viewer):
    (image,) = (layer for layer in viewer.layers if layer.visible and isinstance(layer, napari.layers.Image))
    place = [*viewer.dims.point[:-2], *viewer.camera.center[-2:]]
    return image.data[tuple(np.round(image.world_to_data(place)).astype(int))]


@pytest.mark.parametrize("shapes", [[(30, 40), (24, 20)], [(8, 20, 24)]], ids=["pooled", "volume"])
def test_points_are_answered_by_keyboard_without_the_map_in_view(panel, tmp_path, shapes):
    truths, viewer = [handmade.grains(seed, shape, 2, 1) for seed, shape in enumerate(shapes)], panel.viewer
    images = [
        {"data": 50.0 * t, "spacing": (2.0, 0.5, 0.25)[-t.ndim :], "unit": "um", "name": str(t.size)} for t in truths
    ]
    save([handmade.result(t[::-1], names=["R&D", "b"], image=i) for t, i in zip(truths, images, strict=True)], tmp_path)
    viewer.layers.clear()
    viewer.open(tmp_path, plugin="mottle")
    before = list(viewer.layers)
    panel.start(tmp_path)
    settle(panel)
    assert not any(layer.visible for layer in before)
    for _ in range(6):
        press(panel, "1" if grey_at_the_centre(viewer) == 50 else "2")
    press(panel, "0")
    press(panel, Qt.Key.Key_Backspace)
    assert panel.estimates.text().startswith("6 answered")

    points = mottle.pool(mottle.load(tmp_path)).audit().record.points
    assert [point.label for point in points] == [*(truths[p.image][p.position] for p in points[:6]), None, None]
    panel.done.click()
    settle(panel)
    press(panel, "1")
    assert list(viewer.layers) == before and all(layer.visible for layer in before)
    assert "6 points were classified" in (tmp_path / "report.html").read_text("utf-8")
    assert mottle.pool(mottle.load(tmp_path)).audit().answered == 6


def test_a_folder_without_results_is_refused_in_words(panel, tmp_path):
    panel.start(tmp_path)
    settle(panel)
    assert "holds no saved result" in panel.jobs.status.text() and panel.open.isEnabled()
