"""`segment` with strokes of every phase, and its model on other images."""

import json
import pickle
from functools import cache

import numpy as np
import pytest
import tifffile
from paintings import dabs, error, regions, rock
from scipy import ndimage
from typer.testing import CliRunner

import mottle
from mottle.cli import build

IMAGE, TRUTH = rock(2)
STROKES = dabs(TRUTH, count=6)
OTHER, OTHER_TRUTH = rock(3, (130, 141))
QUICK = {"rng": 0, "options": mottle.Options(chains=2)}


@cache
def painted():
    return mottle.segment(IMAGE, scribbles=STROKES, names=["pore", "smooth", "speckled"], **QUICK)


def stored():
    return json.loads(json.dumps(dict(painted().model), allow_nan=False))


def codes(result):
    return {notice.code for notice in result.warnings}


def test_segment_gives_what_a_painter_gives_and_keeps_the_paint():
    painter, result = mottle.Painter(IMAGE, **QUICK), pickle.loads(pickle.dumps(painted()))
    painter.paint(STROKES)
    assert np.array_equal(painter.result().probabilities, result.probabilities)
    assert result.model["kind"] == "painted" and error(result.labels, TRUTH) < 0.07
    assert np.all(result.probabilities.max(0)[STROKES > 0] == 1)
    assert np.all(result.draws[:, STROKES > 0] == STROKES[STROKES > 0])


@pytest.mark.parametrize("change", [lambda x: x, lambda x: 257 * x, lambda x: 0.6 * x + 70])
def test_a_stored_model_segments_another_image_at_any_exposure(change):
    result = mottle.apply(stored(), change(OTHER), **QUICK)
    assert error(result.labels, OTHER_TRUTH) < 0.09
    assert result.phases[2].name == "speckled" and "model-mismatch" not in codes(result)


def test_a_stored_model_tells_textures_that_differ_in_direction_alone():
    def weave(seed):
        rng = np.random.default_rng(seed)
        truth, noise = regions(rng, (112, 112), 24, 2), rng.standard_normal((112, 112))
        return np.choose(truth - 1, [ndimage.gaussian_filter(noise, sd) for sd in ((0.3, 1.5), (1.5, 0.3))]), truth

    (image, truth), (other, other_truth) = weave(0), weave(1)
    model = dict(mottle.segment(image, scribbles=dabs(truth, count=8), **QUICK).model)
    assert error(mottle.apply(model, other, **QUICK).labels, other_truth) < 0.1


@pytest.mark.parametrize("level", [60, 150])
def test_an_image_of_one_phase_keeps_it(level):
    flat = np.random.default_rng(0).normal(level, 5, (64, 64))
    assert mottle.apply(stored(), flat, **QUICK).fractions.value[level // 100] > 0.98


def test_another_material_is_named():
    grit = np.random.default_rng(0).choice([0.0, 400.0], (64, 64))
    assert "model-mismatch" in codes(mottle.apply(stored(), grit, **QUICK))


def test_strokes_on_one_image_serve_another_of_other_exposure():
    _, second, third = mottle.segment_jointly([IMAGE, 2 * OTHER, OTHER], scribbles=[STROKES, None, None], **QUICK)
    assert error(second.labels, OTHER_TRUTH) < 0.09 and error(third.labels, OTHER_TRUTH) < 0.09


def test_a_model_runs_in_blocks(tmp_path):
    (volume, truth), (larger, larger_truth) = (
        rock(seed, shape, 7) for seed, shape in enumerate([(40,) * 3, (40, 64, 150)])
    )
    model = mottle.segment(volume, scribbles=dabs(truth), **QUICK).model
    result = mottle.apply(model, larger, memory="120MB", workspace=tmp_path, **QUICK)
    assert model["kind"] == "painted" and not result.whole
    assert np.mean(np.asarray(result.labels) != mottle.apply(model, larger, **QUICK).labels) < 0.02
    assert error(np.asarray(result.labels), larger_truth) < 0.2


def test_a_round_specimen_is_painted_without_its_surroundings():
    rng = np.random.default_rng(0)
    truth, inside = regions(rng, (160, 160), 3, 2), np.hypot(*np.indices((160, 160)) - 80) < 70
    solid = (truth == 2) | (regions(rng, truth.shape, 3, 2) == 2)
    truth = ((1 + solid) * inside).astype(np.uint8)
    mottled = 100 + 120 * ndimage.gaussian_filter(rng.standard_normal(truth.shape), 4)
    image = rng.normal(ndimage.gaussian_filter(mottled * (truth == 2), 0.8), 8)
    result = mottle.segment(image, scribbles=dabs(truth), **QUICK)
    assert not result.labels[:5].any() and error(result.labels, truth) < 0.05
    assert result.model["optics"] is None


def test_options_are_honoured():
    def segment(**options):
        return mottle.segment(
            IMAGE[:96, :96], scribbles=dabs(TRUTH[:96, :96]), options=mottle.Options(**options), rng=0
        )

    rough, smooth = (segment(smoothness=beta, chains=3) for beta in (0, 2))
    assert np.mean(rough.draws != rough.labels) > 2 * np.mean(smooth.draws != smooth.labels)
    assert rough.convergence.chains == 3
    assert segment(blur=0.7, chains=2).model["kind"] == "intensity"


def test_a_model_of_given_features_needs_them_again():
    rng = np.random.default_rng(0)
    first, second = (rng.normal(np.eye(3)[truth - 1], 0.1) for truth in (TRUTH, OTHER_TRUTH))
    model = dict(mottle.segment(rng.normal(size=TRUTH.shape), scribbles=STROKES, features=first, **QUICK).model)
    noise = rng.normal(size=OTHER.shape)
    assert error(mottle.apply(model, noise, features=second, **QUICK).labels, OTHER_TRUTH) < 0.08
    for features, cause in (None, "give this image's"), (second[..., :2], "3 features a pixel"):
        with pytest.raises(mottle.InputError, match=cause):
            mottle.apply(model, noise, features=features)
    with pytest.raises(mottle.InputError, match="not learned with"):
        mottle.apply(stored(), noise, features=second)


@pytest.mark.parametrize("keywords", [{"phases": 2}, {"scribbles": STROKES, "phases": 4}])
def test_features_need_strokes_of_every_phase(keywords):
    with pytest.raises(mottle.InputError, match="every phase"):
        mottle.segment(IMAGE, features="dinov2", **keywords)


@pytest.mark.parametrize(
    ("path", "value"),
    [
        (["ndim"], 3),
        (["blocks", 2], [3, 3]),
        (["proportions"], [0, 1]),
        (["features"], "dinov2"),
        (["weights", "grey"], -1),
        (["shares"], [0.5, 0.5]),
        (["experts", "detail", "centres"], [[1.0]]),
        (["experts", "grey", "variances", 0], 0),
        (["experts", "pupil", "texture"], [[1.0]]),
        (["scales", "texture", 0, 0], None),
    ],
)
def test_a_damaged_model_is_refused(path, value):
    model = part = stored()
    for key in path[:-1]:
        part = part[key]
    part[path[-1]] = value
    with pytest.raises(mottle.InputError, match="damaged"):
        mottle.apply(model, OTHER)


def test_the_command_uses_the_real_dinov2_and_applies_its_model(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    down, across = np.indices((140, 168))
    truths = (1 + (across > 80)).astype(np.uint8), (1 + (down < 70)).astype(np.uint8)
    for name, truth in zip("ab", truths, strict=True):
        stripes = np.sin(np.where(truth == 1, down, across) * 0.9)
        tifffile.imwrite(f"{name}.tif", np.random.default_rng(0).normal(stripes, 0.3).astype(np.float32))
    tifffile.imwrite("paint.tif", dabs(truths[0], count=6))
    for words in "segment a.tif --scribbles paint.tif --features dinov2 --out first", "apply first b.tif --out second":
        outcome = CliRunner().invoke(build(), words.split())
        assert outcome.exit_code == 0, outcome.output
    assert error(tifffile.imread("second/b_labels.tif"), truths[1]) < 0.1
    samples = mottle.Painter("a.tif", "dinov2")._training.features[0].sets["dinov2"]
    left, right = samples[..., :15].mean((1, 2)), samples[..., -15:].mean((1, 2))
    assert np.linalg.norm(left - right) > np.linalg.norm(samples[..., :15].std((1, 2)))  # the network sees them


def test_dinov2_goes_through_volumes_and_tiles_and_is_read_from_a_folder(tmp_path, monkeypatch):
    from mottle.evidence.painted import dinov2

    dinov2.load_network(None).save_pretrained(tmp_path)
    monkeypatch.setattr(dinov2, "_TILE", 48)
    volume, truth = rock(0, (8, 50, 101), 6)
    painter = mottle.Painter(volume, features=tmp_path)
    assert error(painter.paint(dabs(truth)), truth) < 0.2
    assert np.all(painter._training.features[0].sets["dinov2"].std((0, 2)) > 0)
    (tmp_path / "model.safetensors").unlink()
    dinov2._loaded.cache_clear()
    with pytest.raises(mottle.InputError, match="does not hold"):
        mottle.Painter(volume, features=tmp_path)


def test_without_its_extra_dinov2_is_refused_plainly(monkeypatch):
    monkeypatch.setattr("mottle.evidence.painted.dinov2.find_spec", lambda name: None)
    with pytest.raises(mottle.InputError, match=r'pip install "\.\[dinov2\]"'):
        mottle.Painter(IMAGE, "dinov2")
