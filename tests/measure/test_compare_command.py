import csv

import handmade
import numpy as np
import pytest
from typer.testing import CliRunner

import mottle
from mottle.cli import build
from mottle.report.table import measurement_rows
from mottle.saving import save


def field(name, seed, level, **fields):
    labels = 1 + (handmade.smooth_field(np.random.default_rng(seed), (96, 96), 1.5) > level)
    return handmade.result(labels, rough=0.1, reach=0.002, image={"name": name, "spacing": (0.3, 0.7)}, **fields)


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    folder = tmp_path_factory.mktemp("specimens")
    dense = [field(f"dense{seed}", seed, -0.8) for seed in range(3)]
    porous = [field(f"porous{seed}", 3 + seed, 0) for seed in range(3)]
    for name, results in ("both", dense + porous), ("dense", dense), ("porous", porous):
        save(results, folder / name)
    return folder, mottle.compare(dense, porous)


@pytest.mark.parametrize("words", ["dense porous", "both --first dense* --second porous?"])
def test_the_command_gives_what_the_function_gives(saved, words, tmp_path, monkeypatch):
    folder, expected = saved
    monkeypatch.chdir(folder)
    run = CliRunner().invoke(build(), ["compare", *words.split(), "--out", str(tmp_path)])
    assert run.exit_code == 0, run.output
    assert "porous0, porous1, porous2" in run.output and "yes" in run.output
    rows = csv.DictReader((tmp_path / "comparison.csv").read_text(encoding="utf-8-sig").splitlines())
    lows = [float(row["low"]) for row in rows if row["measurement"] == "difference"]
    assert lows == pytest.approx(expected.difference.low)


@pytest.mark.parametrize(
    ("words", "cause"),
    [("both", "in both"), ("dense ./dense", "in both"), ("both --first x", "No image"), ("dense absent", "absent")],
)
def test_the_command_names_what_is_wrong(saved, words, cause, monkeypatch):
    monkeypatch.chdir(saved[0])
    run = CliRunner().invoke(build(), ["compare", *words.split()])
    assert run.exit_code == 1 and cause in run.output


def test_a_loaded_result_measures_the_same(tmp_path):
    truth, found = field("a", 1, 0).labels, field("a", 1, 0.2).labels
    result = field("a", 0, 0, rehearse=lambda: [handmade.rehearsal(truth, found)])
    result.save(tmp_path)
    assert measurement_rows([mottle.load(tmp_path)]) == measurement_rows([result])
