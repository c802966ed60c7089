"""A run on many images, and what it must not replace."""

import csv
import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from stored_scenes import scene
from typer.testing import CliRunner

from mottle.cli import build


def run(words):
    return CliRunner().invoke(build(), words.split(), catch_exceptions=False)


def table(path):
    return list(csv.DictReader(Path(path).read_text("utf-8-sig").splitlines()))


@pytest.fixture(autouse=True)
def images(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("ab"):
        tifffile.imwrite(f"{name}.tif", scene("single", seed)[0])


def test_an_unreadable_file_is_named_and_the_rest_are_tabled():
    Path("bad.tif").write_bytes(Path("a.tif").read_bytes()[:900])
    for name, rows in ("all", 56), ("half", 28):
        tifffile.imwrite(f"{name}.tif", np.uint8(255) * (np.indices((56, 64))[0] < rows))
    masks = "--mask all.tif --mask all.tif --mask half.tif"
    outcome = run(f"segment a.tif bad.tif b.tif {masks} --phases 2 --maps labels --measure surfaces -o out")
    assert outcome.exit_code == 3 and "Left out bad.tif" in outcome.stderr
    first, second, bad = table("out/images.csv")
    assert (bad["file"], bad["verdict"], first["pixels"], second["pixels"]) == ("bad.tif", "unreadable", "3584", "1792")
    assert first["verdict"] in ("sound", "check")
    assert float(first["fraction_1"]) == pytest.approx(np.mean(scene("single", 0)[1] == 1), abs=0.02)
    assert {path.name for path in Path("out").glob("?_*")} == {"a_labels.tif", "b_labels.tif"}
    measured = {row["measurement"] for row in table("out/measurements.csv")}
    assert "interface_density" in measured and "particle_count" not in measured


def test_the_same_file_twice_is_pooled_as_one():
    outcome = run("segment a.tif a.tif --phases 2 -o out")
    summary = json.loads(Path("out/summary.json").read_text())
    assert summary["pooled"]["material_fraction"] == summary["images"][0]["measurements"]["material_fraction"]
    assert "repeats an earlier one" in outcome.stderr


def test_no_input_is_overwritten():
    assert run("segment a.tif --phases 2 -o out").exit_code == 0
    before = {path: path.read_bytes() for path in Path("out").iterdir()}
    for words in "segment a.tif --prior out/a_probabilities.tif", "apply out a.tif", "apply out/model.json b.tif":
        outcome = run(f"{words} -o out --overwrite")
        assert outcome.exit_code == 1 and "would replace the input" in outcome.stderr
    assert {path: path.read_bytes() for path in Path("out").iterdir()} == before


@pytest.mark.parametrize("option", ["--maps", "--measure"])
def test_an_unknown_name_is_refused_at_once(option):
    outcome = run(f"segment absent.tif {option} thicknes -o out")
    assert outcome.exit_code == 1 and "named 'thicknes'; choose from" in outcome.stderr
