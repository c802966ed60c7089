import numpy as np
import pytest
from scipy import ndimage
from typer.testing import CliRunner

import mottle
from benchmarks.support import specimens
from mottle.api.workbench import Workbench
from mottle.cli import build


def test_a_rival_reading_is_chosen_and_the_first_stays_on_offer():
    rng = np.random.default_rng(0)
    truth = specimens.blobs(rng, (128, 128), 5)
    bench = Workbench(
        mottle.Image(ndimage.gaussian_filter(truth.astype(float), 0.8) + rng.normal(0, 0.08, truth.shape))
    )
    first = bench.segment(2, None, {1: "pore"})
    second = bench.choose(2, {1: "pore"})
    assert second.fractions.value == pytest.approx(first.readings[1].fractions, abs=0.03)
    assert np.mean(second.labels != first.labels) > 0.2
    assert second.phases[0].name == second.model["names"][0] == "pore"
    assert len(bench.unaided.readings) == len(first.readings)


def test_view_says_when_there_is_no_screen(monkeypatch):
    monkeypatch.setattr("sys.platform", "linux")
    for name in "DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM":
        monkeypatch.delenv(name, raising=False)
    outcome = CliRunner().invoke(build(), ["view", "any.tif"])
    assert outcome.exit_code == 1 and "needs a screen" in outcome.output
