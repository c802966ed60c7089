import numpy as np
import pytest
from mosaics import ACROSS, DOWN, FIELDS, error, layout, matched_error, mosaic, strokes, unit_field
from scipy import ndimage

import mottle
from mottle.gmrf import GMRF

IMAGE, TRUTH = mosaic()
PAINT = strokes(TRUTH)
SOURCES = {
    "number": {"classes": 3},
    "scribbles": {"scribbles": PAINT},
    "fields": {"textures": FIELDS},
    "patches": {"textures": [field.sample((48, 40), rng=1) for field in FIELDS]},
}


def segment(image=IMAGE, **options):
    return mottle.segment_texture(image, **{"rng": 0, "threads": 1} | options)


def codes(result):
    return {notice.code for notice in result.warnings}


@pytest.mark.parametrize("method", ["rich", "gmrf"])
@pytest.mark.parametrize("source", SOURCES)
def test_every_source_of_classes_works_with_each_method(source, method):
    result = segment(**SOURCES[source], method=method)
    assert (matched_error if source == "number" else error)(result.labels, TRUTH) < 0.05
    assert result.labels.dtype == result.draws.dtype == np.uint8
    assert result.probabilities.dtype == np.float32
    assert result.probabilities.sum(0) == pytest.approx(1, abs=1e-5)
    assert np.array_equal(result.probabilities.argmax(0) + 1, result.labels)
    assert np.mean(result.draws == result.labels) > 0.95
    assert (result.model["kind"], result.model["source"]) == ("texture", source)
    assert not result.warnings


@pytest.mark.parametrize("options", [{"levels": 0}, {"levels": 1}, {"levels": 4}, {"levels": 0, "method": "gmrf"}])
def test_any_number_of_levels_works(options):
    result = segment(scribbles=PAINT, **options)
    assert error(result.labels, TRUTH) < 0.08
    assert result.settings["levels"] == options["levels"]


@pytest.mark.parametrize("source", ["fields", "scribbles", "number"])
@pytest.mark.parametrize("twin", [1, 3])
def test_textures_that_differ_only_in_sign_are_separated(twin, source):
    family = GMRF({(0, 1): 0.25, (1, 0): 0.2}).twins()
    fields = [family[0], family[twin]]
    image, truth = mosaic((128, 128), fields)
    options = {"fields": {"textures": fields}, "scribbles": {"scribbles": strokes(truth)}, "number": {"classes": 2}}
    assert matched_error(segment(image, **options[source]).labels, truth) < 0.03


def test_twins_that_no_coarse_level_can_tell_apart_are_not_frozen():
    fields = [GMRF({(0, 1): 0.2, (1, 0): -0.2}), GMRF({(0, 1): -0.2, (1, 0): 0.2})]
    coarse = [one.coarsen(2, averaging=True) for one in fields]
    assert coarse[0].variance == pytest.approx(coarse[1].variance)
    image, truth = mosaic((128, 128), fields)
    assert error(segment(image, textures=fields, levels=3).labels, truth) < 0.03


def test_the_rich_model_sees_what_a_gaussian_field_cannot():
    rng, truth = np.random.default_rng(0), layout((160, 160), 2)
    skewed = rng.exponential(size=truth.shape) - 1
    image = np.where(truth, skewed, -skewed)
    assert error(segment(image, scribbles=strokes(truth)).labels, truth) < 0.03
    assert error(segment(image, scribbles=strokes(truth), method="gmrf").labels, truth) > 0.15


def test_scale_finds_coarse_textures_under_fine_noise():
    small, truth = mosaic((96, 96), [ACROSS, DOWN])
    image, truth = (part.repeat(4, 0).repeat(4, 1) for part in (small, truth))
    image += np.random.default_rng(0).normal(size=image.shape)
    assert matched_error(segment(image, classes=2, scale=4).labels, truth) < 0.04


@pytest.mark.parametrize("source", ["number", "scribbles", "fields"])
def test_what_lies_outside_the_mask_has_no_effect(source):
    mask = np.hypot(*(np.indices(IMAGE.shape) - 68)) < 66
    mask[40:50, 30:45], mask[0, 0] = False, True
    first, second = (segment(np.where(mask, IMAGE, fill), mask=mask, **SOURCES[source]) for fill in (np.inf, -50))
    assert np.array_equal(first.probabilities, second.probabilities)
    assert np.array_equal(first.labels > 0, mask)
    assert not first.probabilities[:, ~mask].any()
    assert not first.draws[:, ~mask].any()
    assert matched_error(first.labels, TRUTH) < 0.08
    assert first.fractions.value.sum() == pytest.approx(1)


def test_dead_and_wild_pixels_barely_matter():
    image, rng = IMAGE.copy(), np.random.default_rng(0)
    image[rng.random(image.shape) < 0.03] = np.nan
    image.flat[rng.integers(image.size, size=5)] = 60000
    result = segment(image, classes=3)
    assert matched_error(result.labels, TRUTH) < 0.06
    assert "not-finite" in codes(result)


@pytest.mark.parametrize("method", ["rich", "gmrf"])
def test_units_and_types_do_not_matter(method):
    grey = np.clip(128 + 25 * IMAGE, 0, 255).astype(np.uint8)
    expected = segment(grey, scribbles=PAINT, method=method)
    for image in grey * 1e-9, grey + 1e9, np.asfortranarray(grey.astype(">i2") - 300):
        assert np.mean(segment(image, scribbles=PAINT, method=method).labels != expected.labels) < 0.003
    assert expected.phases[0].noise_sd[0] == pytest.approx(25, rel=0.15)


@pytest.mark.parametrize("method", ["rich", "gmrf"])
def test_classes_that_differ_only_in_how_channels_go_together(method):
    fields = [GMRF(ACROSS.theta, [[1, link], [link, 1]]) for link in (0.6, -0.6)]
    image, truth = mosaic((128, 128), fields)
    result = segment(np.moveaxis(image, 0, -1), scribbles=strokes(truth), channel_axis=-1, method=method)
    assert error(result.labels, truth) < 0.03
    assert result.mean.shape == (128, 128, 2)


def test_grey_saved_as_colour_gives_the_grey_result():
    colour = np.stack([IMAGE, IMAGE, IMAGE, np.ones_like(IMAGE)])
    found = segment(colour, scribbles=PAINT, channel_axis=0).labels
    assert np.mean(found != segment(scribbles=PAINT).labels) < 0.01


@pytest.mark.parametrize(
    ("shape", "spacing", "source"),
    [
        ((33, 45, 50), None, "number"),
        ((33, 45, 50), None, "fields"),
        ((20, 64, 64), (4, 1, 1), "scribbles"),
        ((3, 90, 90), None, "number"),
        ((1, 90, 90), None, "scribbles"),
    ],
)
def test_volumes(shape, spacing, source):
    fields = [unit_field({(0, 0, 1): 0.35, (1, 0, 0): 0.1}), unit_field({(0, 1, 0): 0.35, (1, 0, 0): 0.1})]
    image, truth = mosaic(shape, fields)
    options = {"fields": {"textures": fields}, "scribbles": {"scribbles": strokes(truth)}, "number": {"classes": 2}}
    assert matched_error(segment(image, spacing=spacing, **options[source]).labels, truth) < 0.05


def test_paint_on_one_image_serves_all_and_keeps_its_numbers():
    other, other_truth = mosaic((100, 90), FIELDS[:2], seed=1)
    numbers = np.array([0, 7, 2, 200], np.uint8)
    first, second = mottle.segment_texture_jointly([IMAGE, other], scribbles=[numbers[PAINT], None], rng=0)
    assert [phase.label for phase in second.phases] == [2, 7, 200]
    assert np.array_equal(first.labels[PAINT > 0], numbers[PAINT][PAINT > 0])
    assert np.array_equal(first.draws[0][PAINT > 0], numbers[PAINT][PAINT > 0])
    assert np.mean(second.labels != numbers[other_truth + 1]) < 0.04
    assert "absent-phase" in codes(second) - codes(first)


@pytest.mark.parametrize("method", ["rich", "gmrf"])
def test_a_stroke_one_pixel_wide_is_enough(method):
    assert error(segment(scribbles=strokes(TRUTH, 1), method=method).labels, TRUTH) < 0.08


def test_found_classes_are_ordered_by_mean_then_variance():
    fields = [GMRF(DOWN.theta, DOWN.variance, 3), GMRF({(0, 1): 0}, 4), GMRF({(0, 1): 0}, 1)]
    image, truth = mosaic(fields=fields)
    assert error(segment(image, classes=3).labels, 2 - truth) < 0.04


def test_one_texture_is_not_cut_in_two():
    result = segment(ACROSS.sample((150, 150), rng=0), classes=2)
    assert result.fractions.value.tolist() == [1, 0]
    assert result.fractions.high[1] < 0.02
    assert "absent-phase" in codes(result)
    assert np.isfinite(result.mean).all()


def test_a_surplus_class_comes_last_and_empty():
    result = segment(classes=4)
    assert matched_error(result.labels, TRUTH) < 0.05
    assert result.fractions.value[3] == 0


def test_a_flat_region_is_a_texture():
    assert matched_error(segment(np.where(TRUTH == 2, 0, IMAGE), classes=3).labels, TRUTH) < 0.06


def test_a_flat_frame_is_padding_unless_it_is_painted():
    framed, truth, paint = (np.pad(one, 20) for one in (IMAGE + 5, TRUTH, PAINT))
    result = segment(framed, classes=3)
    assert np.array_equal(result.labels > 0, framed != 0)
    assert matched_error(result.labels, truth) < 0.05
    assert "padding" in codes(result)
    paint[5:15, 5:60] = 4
    assert np.mean(segment(framed, scribbles=paint).labels[framed == 0] == 4) > 0.9


def test_probabilities_and_intervals_hold():
    fields = [unit_field({(0, 1): 0.3, (1, 0): 0.15}), unit_field({(0, 1): 0.15, (1, 0): 0.3})]
    made, stated, held, widths = [], [], [], []
    for seed in range(10):
        rng = np.random.default_rng(seed)
        truth = (ndimage.gaussian_filter(rng.normal(size=(192, 192)), 16) > 0).astype(np.uint8)
        image = np.choose(truth, [field.sample(truth.shape, rng) for field in fields])
        result = segment(image, textures=fields, method="gmrf" if seed % 2 else "rich")
        made.append(error(result.labels, truth))
        stated.append(1 - result.probabilities.max(0).mean())
        held.append(result.fractions.low[1] <= truth.mean() <= result.fractions.high[1])
        widths.append(result.fractions.high[1] - result.fractions.low[1])
    assert 0.7 < np.mean(stated) / np.mean(made) < 1.6
    assert sum(held) >= 9
    assert np.mean(widths) < 5 * np.mean(made)


def test_a_seed_gives_one_result_on_any_number_of_threads():
    first, second = (segment(classes=3, rng=5, threads=threads) for threads in (1, 3))
    assert np.array_equal(first.probabilities, second.probabilities)
    assert not np.array_equal(first.draws, segment(classes=3, rng=6).draws)


def test_textures_take_names_that_their_model_keeps():
    result = segment(scribbles=PAINT, names=["across", "down", "slanted"])
    assert [phase.name for phase in mottle.apply(result, IMAGE, rng=0).phases] == ["across", "down", "slanted"]
    assert segment(scribbles=PAINT).phases[1].name == "texture 2"


def test_progress_rises():
    done = []
    segment(classes=3, progress=lambda stage, share: done.append(share))
    assert done == sorted(done)
    assert 0 <= done[0] < 0.5 < done[-1] <= 1


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({}, "Say what to look for"),
        ({"classes": 1}, "from 2 to 32"),
        ({"classes": 2, "scribbles": PAINT}, "value 3, but there are only 2"),
        ({"classes": 4, "scribbles": PAINT}, "examples of 3"),
        ({"classes": 3, "names": ["a", "b"]}, "unclear"),
        ({"scribbles": PAINT, "textures": FIELDS}, "not both"),
        ({"scribbles": PAINT == 1}, "hold 1"),
        ({"scribbles": PAINT[1:]}, "shape"),
        ({"scribbles": PAINT, "mask": TRUTH != 2}, "value 3 lies outside"),
        ({"textures": [ACROSS]}, "list of 2"),
        ({"textures": [ACROSS, GMRF({(0, 0, 1): 0.1})]}, "Texture 2 has 3 spatial axes"),
        ({"textures": [IMAGE, IMAGE[:9, :9]]}, "Texture 2 has 81 usable"),
        ({"classes": 2, "method": "forest"}, "'rich' or 'gmrf'"),
        ({"classes": 2, "levels": -1}, "levels"),
        ({"classes": 2, "scale": 3}, "scale"),
        ({"classes": 2, "scale": 16}, "too small"),
        ({"classes": 2, "scale": 2, "method": "gmrf"}, "no scale"),
        ({"classes": 2, "image": np.ones((40, 40))}, "constant"),
        ({"classes": 2, "image": IMAGE[:3]}, "two sides"),
    ],
)
def test_refusals_name_the_cause(options, cause):
    with pytest.raises(mottle.InputError, match=cause):
        segment(**options)


def test_a_job_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("mottle.api.texture.available_memory", lambda: 10**6)
    with pytest.raises(mottle.InputError, match=r"needs about 2\.\d+ MB of memory, and 1 MB is free"):
        segment(classes=3)
