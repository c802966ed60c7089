"""The model of grey levels as an expert of the painted method."""

import json
from functools import cache

import numpy as np
import pytest
from paintings import dabs, error, regions, rock
from scipy import ndimage

import mottle

QUICK = {"rng": 0, "options": mottle.Options(chains=2)}


def blurred_levels(seed, shape=(128, 128), size=4, phases=3):
    rng = np.random.default_rng(seed)
    truth = regions(rng, shape, size, phases)
    return rng.normal(ndimage.gaussian_filter(truth.astype(float), 1), 0.15), truth


@cache
def painted():
    """The preview's error, and the result."""
    image, truth = blurred_levels(0)
    painter = mottle.Painter(image, **QUICK)
    return error(painter.paint(dabs(truth)), truth), painter.result()


def stored(weight=None):
    model = json.loads(json.dumps(dict(painted()[1].model), allow_nan=False))
    model["optics"]["weight"] = model["optics"]["weight"] if weight is None else weight
    return model


def test_an_image_of_mere_levels_and_blur_has_its_blur_undone():
    shown, result = painted()
    assert result.model["kind"] == "painted" and result.model["optics"]["weight"] > 0.9
    assert error(result.labels, blurred_levels(0)[1]) < 0.6 * shown


def test_the_map_passes_smoothly_from_the_committees_to_that_of_the_optics():
    image, truth = blurred_levels(1)
    models = [stored() | {"optics": None}, *map(stored, (0.01, 0.3, 0.99, 1))]
    none, little, some, most, all_ = (error(mottle.apply(model, image, **QUICK).labels, truth) for model in models)
    assert little == pytest.approx(none, rel=0.15) and most == pytest.approx(all_, rel=0.15)
    assert all_ < some < 0.9 * none


def test_a_blend_runs_in_blocks(tmp_path):
    image, truth = blurred_levels(0, (40,) * 3, 3)
    model = dict(mottle.segment(image, scribbles=dabs(truth), **QUICK).model)
    model["optics"]["weight"] = 0.6
    larger, truth = blurred_levels(1, (40, 64, 150), 3)
    result = mottle.apply(model, larger, memory="120MB", workspace=tmp_path, **QUICK)
    whole = error(mottle.apply(model, larger, **QUICK).labels, truth)
    assert not result.whole and error(np.asarray(result.labels), truth) == pytest.approx(whole, rel=0.1)


def test_strokes_that_grey_cannot_predict_leave_the_optics_no_say():
    """The image is levels and blur, but the bright regions of its lower part are painted as background."""
    image, truth = blurred_levels(0, (160, 128), phases=2)
    strokes = dabs(truth, count=12)
    assert mottle.segment(image, scribbles=strokes, **QUICK).model["optics"]["weight"] > 0.9
    strokes[115:][strokes[115:] == 2] = 1
    assert mottle.segment(image, scribbles=strokes, **QUICK).model["optics"] is None


def test_a_textured_image_leaves_the_optics_no_say():
    image, truth = rock(shape=(96, 96))
    assert mottle.segment(image, scribbles=dabs(truth), **QUICK).model["optics"] is None


@pytest.mark.parametrize("change", [{"weight": 2}, {"weight": None}, {"owners": [0, 0, 1]}, {"levels": []}])
def test_damaged_optics_are_refused(change):
    model = stored()
    with pytest.raises(mottle.InputError, match="damaged"):
        mottle.apply(model | {"optics": model["optics"] | change}, blurred_levels(1)[0])
