import re
import runpy
import sys
from pathlib import Path

import handmade
import numpy as np
import pytest
import tifffile

import mottle


def test_each_draw_is_a_calibrated_image_and_nothing_is_overwritten_unasked(tmp_path):
    image = {"spacing": (2.0, 0.5, 0.5), "unit": "um", "name": "../core"}
    result = handmade.result(handmade.grains(0, (3, 10, 12), scale=1), rough=0.3, image=image)
    paths = result.export_draws(tmp_path / "draws")
    assert sorted(paths) == sorted((tmp_path / "draws").iterdir())
    assert np.array_equal([tifffile.imread(path) for path in paths], result.draws)
    first = mottle.read_image(paths[0])
    assert (first.spacing, first.unit) == ((2.0, 0.5, 0.5), "um")
    with pytest.raises(mottle.InputError, match="already holds"):
        result.export_draws(tmp_path / "draws")


def test_the_example_carries_the_draws_through_a_solver(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(sys, "argv", ["example", str(tmp_path)])
    solver = runpy.run_path(Path(__file__).parents[2] / "examples" / "carry_uncertainty.py")["relative_diffusivity"]
    assert solver(np.tile([1, 2, 2, 2], (6, 2))) == pytest.approx(0.25, abs=1e-3)
    value, low, high, true = map(float, re.findall(r"\b0\.\d{3}\b", capsys.readouterr().out)[:4])
    assert low < value < high and value == pytest.approx(true, abs=max(0.03, high - low))
    assert len(list(tmp_path.iterdir())) > 3
