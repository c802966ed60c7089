"""The plugin in a real napari, which needs a screen: `./run tests` provides a virtual one."""

import os
import sys
import threading
import time
from importlib.resources import files

import numpy as np
import pytest
import tifffile
from paintings import corrected, dabs, error, rock

import mottle

if sys.platform == "linux" and not os.environ.get("DISPLAY"):
    pytest.skip("there is no screen", allow_module_level=True)

import napari
import npe2
from qtpy.QtWidgets import QApplication

IMAGE, TRUTH = rock()


@pytest.fixture(scope="module")
def window():
    plugins = npe2.PluginManager.instance()
    viewer = napari.Viewer(show=False)
    if "mottle" not in plugins:  # when run from a source tree that is not installed
        plugins.register(npe2.PluginManifest.from_file(files("mottle.napari") / "napari.yaml"))
    yield viewer, viewer.window.add_plugin_dock_widget("mottle", "Segment and paint")[1]
    viewer.close()


@pytest.fixture
def viewer(window):
    yield window[0]
    settle(window[1])
    window[0].layers.clear()


@pytest.fixture
def panel(window, viewer):
    return window[1]


def settle(panel):
    """Run the interface until it has nothing left to do."""
    deadline = time.monotonic() + 300
    while (panel.jobs.busy or panel._timer.isActive()) and time.monotonic() < deadline:
        QApplication.processEvents()
        time.sleep(0.005)
    assert not panel.jobs.busy


def paint(panel, strokes):
    for label in np.unique(strokes[strokes > 0]).tolist():
        panel.take_brush(label)
        panel.viewer.layers.selection.active.data_setitem(np.nonzero(strokes == label), label)
    settle(panel)


def test_open_paint_segment_save_reopen_and_apply(viewer, panel, tmp_path):
    (images := tmp_path / "images").mkdir()
    for seed in 0, 1:
        tifffile.imwrite(
            images / f"rock{seed}.tif", rock(seed)[0], imagej=True, resolution=(4, 4), metadata={"unit": "um"}
        )
    (images / "torn.tif").write_bytes(b"II*\0")
    viewer.open(images / "rock0.tif", plugin="mottle")
    assert tuple(viewer.layers["rock0"].scale) == (0.25, 0.25)

    paint(panel, dabs(TRUTH) * (TRUTH == 1))
    assert "rock0 preview" not in viewer.layers
    paint(panel, strokes := dabs(TRUTH))
    assert error(viewer.layers["rock0 preview"].data, TRUTH) < 0.12
    assert viewer.layers.selection.active.name == viewer.layers[-1].name == "rock0 strokes"
    assert not panel.buttons["Save…"].isEnabled()
    paint(panel, strokes := corrected(strokes, viewer.layers["rock0 preview"].data, TRUTH))
    marked = panel.bench.corrections
    panel.need.setChecked(True)
    assert viewer.layers["rock0 paint here"].visible

    panel.phases.item(0).setText("<b>pore")
    panel.buttons["Segment"].click()
    settle(panel)
    assert viewer.layers["rock0 phases"].visible and not viewer.layers["rock0 preview"].visible
    assert f"<b>pore: {100 * panel.bench.result.fractions.value[0]:.0f}"[:10] in panel.fractions.text()
    labels = viewer.layers["rock0 phases"].data

    panel.save(tmp_path / "saved")
    settle(panel)
    panel.save(tmp_path / "saved")
    settle(panel)
    assert "already" in panel.jobs.status.text()
    viewer.layers.clear()
    viewer.open(tmp_path / "saved", plugin="mottle")
    settle(panel)
    assert np.array_equal(viewer.layers["rock0 phases"].data, labels)
    assert np.array_equal(viewer.layers["rock0 strokes"].data, strokes)
    assert marked.any() and np.array_equal(panel.bench.corrections, marked)
    assert panel.phases.names[1] == "<b>pore"
    assert tuple(viewer.layers["rock0 strokes"].scale) == (0.25, 0.25)

    panel.apply_to_folder(images, tmp_path / "batch")
    settle(panel)
    assert "Left out torn.tif" in panel.jobs.status.text()
    other = mottle.load(tmp_path / "batch", "rock1")
    assert error(other.labels, rock(1)[1]) < 0.12
    assert other.phases[0].name == "<b>pore"


def test_a_volume_is_previewed_on_the_slice_on_show(viewer, panel):
    volume, truth = rock(shape=(24, 64, 72), size=7)
    viewer.add_image(volume, name="scan", scale=(2, 2, 2), units="mm")
    viewer.dims.set_current_step(0, 5)
    paint(panel, dabs(truth))
    assert np.flatnonzero(viewer.layers["scan preview"].data.any((1, 2))).tolist() == [5]
    viewer.dims.order = 2, 0, 1
    viewer.dims.set_current_step(2, 40)
    settle(panel)
    assert np.flatnonzero(viewer.layers["scan preview"].data.any((0, 1))).tolist() == [40]
    assert error(viewer.layers["scan preview"].data, truth) < 0.2
    assert (panel.bench.image.spacing, panel.bench.image.unit) == ((2, 2, 2), "mm")


def test_a_corrected_scale_reaches_the_result_and_keeps_the_strokes(viewer, panel):
    layer = viewer.add_image(IMAGE)
    paint(panel, dabs(TRUTH))
    layer.scale = 3, 3
    panel.segment()
    settle(panel)
    assert panel.bench.result.image.spacing == (3, 3)
    assert error(panel.bench.result.labels, TRUTH) < 0.12


def test_work_runs_off_the_interface_thread_and_can_be_cancelled(viewer, panel):
    threads, answers = [], []

    def endless(progress):
        threads.append(threading.current_thread())
        while True:
            progress("Working", 0.5)
            time.sleep(0.01)

    panel.jobs.run(endless, answers.append)
    panel.jobs.cancel.click()
    settle(panel)
    assert threads != [threading.main_thread()]
    assert (panel.jobs.status.text(), answers) == ("Cancelled.", [])
