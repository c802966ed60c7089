"""Results of every kind, in each format that has been written. Every release must open and apply them."""

import csv
import json
import shutil
from collections import defaultdict
from pathlib import Path

import numpy as np
import pytest
from stored_scenes import KINDS, scene

import mottle

# The shares of wrong labels allowed: two to four times what their own release left on the same images.
MOST_ERROR = defaultdict(lambda: 0.02, {"joint": 0.035, "painted": 0.035, "faint": 0.12})


@pytest.fixture(params=[f"{folder}/{kind}" for folder, kinds in KINDS.items() for kind in kinds])
def stored(request, tmp_path):
    shutil.unpack_archive(Path(__file__).parent / f"{request.param}.zip", tmp_path / request.param)
    return tmp_path / request.param


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_it_loads_as_it_was_saved(stored):
    before, loaded = contents(stored), mottle.load(stored)
    entries = json.loads((stored / "summary.json").read_text())["images"]
    rows = list(csv.DictReader((stored / "measurements.csv").read_text("utf-8-sig").splitlines()))
    for seed, (result, entry) in enumerate(zip(loaded if stored.name == "joint" else [loaded], entries, strict=True)):
        image, truth = scene(stored.name, seed)
        np.testing.assert_allclose(result.image.data, image, atol=1e-5)
        assert np.mean(np.asarray(result.labels) != truth) < MOST_ERROR[stored.name]
        assert [(phase.label, phase.name) for phase in result.phases] == [
            (phase["label"], phase["name"]) for phase in entry["phases"]
        ]
        assert [notice.code for notice in result.warnings] == [notice["code"] for notice in entry["warnings"]]
        for part in "value", "low", "high":
            np.testing.assert_allclose(getattr(result.fractions, part), entry["fractions"][part], rtol=1e-12)
        (area, *_) = (row for row in rows if (row["image"], row["measurement"]) == (entry["name"], "interface"))
        assert result.interface.value[0, 1] == pytest.approx(float(area["value"]), rel=0.03)
    assert contents(stored) == before


def test_it_can_be_saved_again(stored, tmp_path):
    name = json.loads((stored / "summary.json").read_text())["images"][0]["name"]
    first = mottle.load(stored, name)
    first.save(tmp_path / "again")
    np.testing.assert_array_equal(mottle.load(tmp_path / "again").labels, first.labels)


def test_its_model_segments_a_new_image(stored):
    image, truth = scene(stored.name, 7)
    part = np.s_[:32, :32, :32] if truth.ndim == 3 else ...
    assert np.mean(mottle.apply(stored, image[part], rng=0).labels != truth[part]) < MOST_ERROR[stored.name]
