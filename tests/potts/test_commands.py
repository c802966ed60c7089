"""`mottle simulate` and `mottle potts`."""

import csv

import numpy as np
import pytest
import tifffile
from typer.testing import CliRunner

import mottle.cli
from mottle import potts
from mottle.io import read_json

QUICK = "--draws", 200, "--warmup", 100, "--chains", 2, "--effort", 0.02


def invoke(*words):
    return CliRunner().invoke(mottle.cli.build(), [str(word) for word in words])


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("made")
    assert (
        invoke(
            "simulate", "--shape", "40x50", "--levels", "60,120,180", "--noise", 15, "--count", 2, "-o", folder
        ).exit_code
        == 0
    )
    return folder


def test_simulate_writes_images_with_their_truth(made):
    first, second = read_json(made / "simulation.json")["images"]
    image, truth = (tifffile.imread(made / first[kind]) for kind in ("image", "truth"))
    assert image.shape == (40, 50)
    assert np.std(image - 60.0 * truth) == pytest.approx(15, rel=0.05)
    assert first["fractions"] == pytest.approx(np.bincount(truth.ravel())[1:] / truth.size)
    assert first["fractions"] != second["fractions"]
    assert "--overwrite" in invoke("simulate", "--count", 2, "-o", made).stderr


def test_simulate_a_masked_volume(tmp_path):
    mask = np.zeros((5, 8, 9), np.uint8)
    mask[1:, 2:] = 255
    tifffile.imwrite(tmp_path / "mask.tif", mask)
    assert invoke("simulate", "--shape", "5x8x9", "--mask", tmp_path / "mask.tif", "-o", tmp_path).exit_code == 0
    assert np.array_equal(tifffile.imread(tmp_path / "potts_truth.tif") > 0, mask > 0)
    assert np.array_equal(np.isfinite(tifffile.imread(tmp_path / "potts.tif")), mask > 0)


def test_the_command_gives_what_python_gives(made, tmp_path):
    paths = [made / "potts-1.tif", made / "potts-2.tif"]
    options = "--levels", "60,120,180", "--learn-levels", "--level-sd", 9, "--agreement", 0.8, "--n0", 2, "--per-level"
    outcome = invoke("potts", *paths, *options, *QUICK, "--map-estimate", "icm", "--netcdf", "-o", tmp_path)
    assert outcome.exit_code == 0
    assert "R-hat" in outcome.stdout

    levels, noise = potts.LearnedLevels(mean=[60, 120, 180], sd=9), potts.InverseGamma(per_level=True)
    model = potts.HierarchicalPotts(levels, potts.ConjugatePrior(2, agreement=0.8), noise, effort=0.02)
    posterior = model.sample([tifffile.imread(path) for path in paths], draws=200, warmup=100, chains=2, rng=0)
    with (tmp_path / "draws.csv").open(encoding="utf-8-sig") as stream:
        assert [float(row["beta"]) for row in csv.DictReader(stream)] == posterior.draws["beta"].ravel().tolist()
    assert read_json(tmp_path / "summary.json")["parameters"]["beta"]["mean"] == posterior.draws["beta"].mean()
    for kind, expected in {
        "mean": posterior.mean,
        "labels": posterior.labels,
        "map": posterior.map_estimate("icm"),
    }.items():
        np.testing.assert_allclose(tifffile.imread(tmp_path / f"potts-2_{kind}.tif"), expected[1], rtol=1e-6)
    assert np.mean(posterior.labels[0] != tifffile.imread(made / "potts-1_truth.tif")) < 0.05
    assert {"posterior.nc", "traces.png"} < {path.name for path in tmp_path.iterdir()}


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (("--beta", 1, "--u0", 5), "--u0"),
        (("--noise-variance", 1, "--per-level"), "--noise-variance"),
        (("--level-sd", 1), "--learn-levels"),
        (("--map-estimate", "best"), "--map-estimate"),
        (("--u0", 99999), "u0"),
    ],
)
def test_a_refusal_writes_nothing(made, tmp_path, options, cause):
    outcome = invoke("potts", made / "potts-1.tif", "--levels", 3, *options, "-o", tmp_path / "out")
    assert outcome.exit_code == 1
    assert cause in outcome.stderr
    assert not (tmp_path / "out").exists()
