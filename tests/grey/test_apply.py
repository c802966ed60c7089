"""A stored model on new images, from Python and from the command."""

import json
from pathlib import Path

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from typer.testing import CliRunner

import mottle
import mottle.cli
from benchmarks.support import specimens


def grains(seed, phases=3, **imaging):
    rng = np.random.default_rng(seed)
    return specimens.picture(
        specimens.blobs(rng, (100, 110), 4, phases), rng, 0.2, blur=1, kind="grainy", grain=0.5, **imaging
    )


@pytest.fixture(scope="module")
def learned():
    image = mottle.Image(grains(0).image, spacing=(1, 1), unit="um")
    return mottle.segment(image, 3, names=["pore", "binder", "grain"], rng=0)


def codes(result):
    return [notice.code for notice in result.warnings]


@pytest.mark.parametrize(("gain", "offset", "shading"), [(1, 0, 0), (1.5, 4, 0), (1, 0, 0.15)])
def test_a_model_serves_new_images_under_other_light(learned, gain, offset, shading):
    specimen = grains(1, shading=shading)
    result = mottle.apply(json.loads(json.dumps(dict(learned.model))), gain * specimen.image + offset, rng=0)
    assert specimen.error(result.labels) < 1.25 * specimen.error(mottle.segment(specimen.image, 3, rng=0).labels)
    assert [phase.name for phase in result.phases] == ["pore", "binder", "grain"] and not result.warnings


def test_an_image_that_lacks_a_phase_is_not_stretched(learned):
    specimen = grains(2, phases=2)
    result = mottle.apply(learned, specimen.image + 1, rng=0)
    assert specimen.error(result.labels - 1) < 0.05 and result.fractions.value[0] < 0.004


def test_images_unlike_the_first_are_reported(learned):
    noisier = grains(1).image + np.random.default_rng(0).normal(0, 0.5, (100, 110))
    assert "model-mismatch" in codes(mottle.apply(learned, noisier, rng=0))
    assert codes(mottle.apply(learned, mottle.Image(grains(1).image, spacing=(2, 2), unit="um"), rng=0)) == [
        "other-pixel-size"
    ]
    with pytest.raises(mottle.InputError, match="2D"):
        mottle.apply(learned, np.zeros((4, 4, 4)))


@pytest.mark.parametrize(
    "damage",
    [
        {"kind": "other"},
        {"levels": [[0.0]]},
        {"variances": [[-1.0]] * 3},
        {"owners": [0, 1, 7]},
        {"blur": "wide"},
        {"weights": None},
        {"shells": [[[0, 10**6]]], "weights": [1]},
        {"shells": 3},
        {"correlation": {}},
        {"labels": [1, 1, 2]},
        {"spacing": "x"},
    ],
)
def test_a_damaged_model_is_refused(learned, damage):
    with pytest.raises(mottle.InputError):
        mottle.apply({**learned.model, **damage}, grains(1).image)


def test_the_stored_sample_of_format_1_still_applies():
    folder = Path(__file__).parents[1] / "files" / "format_1"
    saved = mottle.load(folder)
    assert np.mean(mottle.apply(folder, saved.image, rng=0).labels == saved.labels) > 0.95


def test_the_command_steers_stores_and_applies(tmp_path):
    def command(*words):
        outcome = CliRunner().invoke(mottle.cli.build(), list(map(str, words)))
        assert outcome.exit_code == 0, outcome.output

    first, second = grains(0), grains(1)
    tifffile.imwrite(tmp_path / "a.tif", first.image)
    tifffile.imwrite(tmp_path / "b.tif", second.image)
    steering = "--means", "2,1,0", "--names", "c, b, a", "--blur", 1, "--noise", "white", "--chains", 2
    command("segment", tmp_path / "a.tif", *steering, "--out", tmp_path / "a")
    model = json.loads((tmp_path / "a" / "model.json").read_text())
    assert (model["names"], model["blur"], model["correlation"]) == (["a", "b", "c"], [1, 1], None)
    command("apply", tmp_path / "a" / "model.json", tmp_path / "b.tif", "--out", tmp_path / "b")
    assert second.error(tifffile.imread(tmp_path / "b" / "b_labels.tif")) < 0.07
    command("segment", tmp_path / "b.tif", "--prior", tmp_path / "b" / "b_probabilities.tif", "--out", tmp_path / "c")
    assert second.error(tifffile.imread(tmp_path / "c" / "b_labels.tif")) < 0.07


def porous(seed, share=0.3, levels=(80, 160)):
    rng = np.random.default_rng(seed)
    truth = specimens.foam(rng, (96, 96), 3.5, share)
    return ndimage.gaussian_filter(np.take(np.array(levels, float), truth), 0.8) + rng.normal(0, 10, truth.shape), truth


@pytest.mark.parametrize(("share", "levels"), [(0.95, (160, 250)), (0.7, (160, 240)), (0.3, (0, 80))])
def test_no_level_slides_on_to_another_phase(share, levels):
    result = mottle.apply(mottle.segment(porous(0)[0], 2, rng=0), porous(1, share, levels)[0], rng=0)
    assert result.fractions.value[int(160 in levels)] > 0.99


def test_an_image_gets_the_same_result_alone_and_among_others(learned):
    images = [grains(1).image, 3 * grains(2).image, grains(3, phases=2).image]
    together = mottle.apply_jointly(learned, images, rng=5)
    np.testing.assert_array_equal(together[1].probabilities, mottle.apply(learned, images[1], rng=5).probabilities)


def test_copies_of_8_and_16_bits_are_each_read_in_their_own_units():
    image, truth = porous(0)
    small = image.round().clip(0, 255).astype(np.uint8)
    first, second = mottle.segment_jointly([small, small.astype(np.uint16) * 257], 2, rng=0)
    assert max(np.mean(result.labels != truth + 1) for result in (first, second)) < 0.012
    np.testing.assert_allclose([first.phases[1].level[0], second.phases[1].level[0] / 257], 160, atol=2)
