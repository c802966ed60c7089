import json
from functools import cache

import numpy as np
import pytest
import tifffile
from mosaics import FIELDS, error, matched_error, mosaic, strokes
from typer.testing import CliRunner

import mottle
from mottle.cli import build

IMAGE, TRUTH = mosaic()
OTHER, OTHER_TRUTH = mosaic((120, 101), seed=1)


@cache
def trained(method):
    return mottle.segment_texture(mottle.Image(IMAGE, spacing=(1, 1), unit="um"), 3, method=method, rng=0)


def stored(method):
    return json.loads(json.dumps(dict(trained(method).model), allow_nan=False))


@pytest.mark.parametrize("method", ["rich", "gmrf"])
def test_a_stored_model_gives_new_images_the_same_labels(method):
    same, other = mottle.apply_jointly(stored(method), [IMAGE, OTHER], rng=0)
    assert np.mean(same.labels != trained(method).labels) < 0.005
    names = np.array([np.bincount(same.labels[k == TRUTH]).argmax() for k in range(3)])
    assert np.mean(other.labels != names[OTHER_TRUTH]) < 0.06


@pytest.mark.parametrize(("size", "warned"), [(1000, False), (2000, True)])
def test_another_pixel_size_is_pointed_out(size, warned):
    (result,) = mottle.apply_jointly(stored("rich"), [mottle.Image(OTHER, spacing=(size, size), unit="nm")], rng=0)
    assert any(notice.code == "other-pixel-size" for notice in result.warnings) == warned


@pytest.mark.parametrize(
    ("path", "value", "cause"),
    [
        (["kind"], "weave", "no model"),
        (["ndim"], 3, "damaged"),
        (["levels"], 99, "damaged"),
        (["order"], [0, 0, 1], "damaged"),
        (["labels"], [1, 1, 2], "damaged"),
        (["parameters"], {}, "no entry 'units'"),
        (["parameters", "design", "offsets", 0, 0], [0, 9], "out of range"),
        (["parameters", "design", "base"], 40, "damaged"),
        (["parameters", "blocks", 1], [3, 3], "halve"),
        (["parameters", "predictors", 0], [[1.0]], "shape"),
        (["parameters", "predictors", 0, 0, 0], -1, "positive"),
        (["parameters", "constants", 0], None, "finite"),
    ],
)
def test_a_wrong_or_damaged_model_is_refused(path, value, cause):
    model = part = stored("rich")
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    with pytest.raises(mottle.InputError, match=cause):
        mottle.apply_jointly(model, [OTHER])


@pytest.fixture
def command(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tifffile.imwrite("cloth.tif", IMAGE.astype(np.float32))
    tifffile.imwrite("paint.tif", strokes(TRUTH))
    tifffile.imwrite("sample.tif", FIELDS[2].sample((64, 64), rng=0).astype(np.float32))
    for name, field in zip("ab", FIELDS, strict=False):
        (tmp_path / f"{name}.json").write_text(json.dumps(field.to_mapping()))
    (tmp_path / "bad.json").write_text('{"format": 1}')
    return lambda words: CliRunner().invoke(build(), f"texture cloth.tif --out out {words}".split())


@pytest.mark.parametrize(
    "words",
    [
        "--classes 3",
        "--scribbles paint.tif --method gmrf --levels 1",
        "--texture a.json --texture b.json --texture sample.tif",
    ],
)
def test_the_command_writes_labels_and_a_model(command, tmp_path, words):
    outcome = command(words)
    assert outcome.exit_code == 0, outcome.output
    labels = tifffile.imread("out/cloth_labels.tif")
    assert (matched_error if "classes" in words else error)(labels, TRUTH) < 0.05
    outcome = CliRunner().invoke(build(), ["apply", str(tmp_path / "out/model.json"), "cloth.tif", "--out", "again"])
    assert outcome.exit_code == 0, outcome.output
    assert np.mean(tifffile.imread("again/cloth_labels.tif") != labels) < 0.02


@pytest.mark.parametrize(("words", "cause"), [("", "Say what"), ("--texture a.json --texture bad.json", "offsets")])
def test_the_command_names_what_is_wrong(command, tmp_path, words, cause):
    outcome = command(words)
    assert outcome.exit_code != 0
    assert cause in outcome.output
    assert not (tmp_path / "out").exists()
