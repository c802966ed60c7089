from functools import cache

import numpy as np
import pytest
from paintings import corrected, dabs, error, regions, rock
from scipy import ndimage

import mottle

IMAGE, TRUTH = rock()
STROKES = dabs(TRUTH)


def preview(image=IMAGE, strokes=STROKES, **keywords):
    return mottle.Painter(image, **keywords).paint(strokes)


@cache
def plain():
    return preview()


def test_grey_and_texture_are_used_together_where_neither_will_do():
    smooth = ndimage.gaussian_filter(IMAGE, 1)
    levels = np.array([smooth[k == TRUTH].mean() for k in (1, 2, 3)])
    assert error(plain(), TRUTH) < 0.09 < 0.15 < error(1 + np.abs(smooth[..., None] - levels).argmin(-1), TRUTH)
    assert np.array_equal(plain()[STROKES > 0], STROKES[STROKES > 0])


def test_corrections_help_and_narrow_the_intervals():
    painter, strokes, errors, results = mottle.Painter(IMAGE, rng=0), STROKES, [], []
    for turn in range(5):
        labels = painter.paint(strokes)
        errors.append(error(labels, TRUTH))
        results += [painter.result()] if turn in (0, 4) else []
        strokes = corrected(strokes, labels, TRUTH)
    assert max(errors) < errors[0] + 0.01 and errors[-1] < 0.75 * errors[0]
    first, last = (result.fractions for result in results)
    assert np.all(last.high - last.low < 0.7 * (first.high - first.low))
    shares = np.bincount(TRUTH.ravel())[1:] / TRUTH.size
    assert np.all((first.low <= shares) & (shares <= first.high))
    assert np.mean(results[1].labels != labels) < 0.02
    assert 0.4 < (1 - results[1].probabilities.max(0).mean()) / error(results[1].labels, TRUTH) < 2.5
    assert results[1].probabilities.sum(0) == pytest.approx(1, abs=1e-5)


def test_many_corrections_against_grey_do_not_turn_the_map_over():
    """Grey wanders within the phases, and most of the paint ends up where it misleads most."""
    rng = np.random.default_rng(1)
    truth, wander = regions(rng, (200, 200), 9, 2), ndimage.gaussian_filter(rng.standard_normal((200, 200)), 8)
    image = rng.normal(ndimage.gaussian_filter(truth.astype(float), 1) + 0.35 * wander / wander.std(), 0.1)
    painter, strokes = mottle.Painter(image), dabs(truth)
    before = error(painter.paint(strokes), truth)
    odd = np.where(truth == 1, wander, -wander) * (sum(ndimage.distance_transform_edt(truth == k) for k in (1, 2)) > 3)
    for _ in range(24):
        centre = np.unravel_index(odd.argmax(), odd.shape)
        distance = np.hypot(*(np.indices(odd.shape).T - centre).T)
        strokes[(distance <= 3) & (truth == truth[centre])], odd[distance < 22] = truth[centre], -np.inf
    assert error(painter.paint(strokes), truth) < 0.7 * before
    assert error(mottle.segment(image, scribbles=strokes, rng=0).labels, truth) < 0.7 * before
    assert error(painter.paint(strokes, corrections=0 * strokes), truth) > 2 * before  # if all are taken as typical


def test_a_session_is_resumed_from_its_corrections():
    painter = mottle.Painter(IMAGE)
    strokes = corrected(STROKES, painter.paint(STROKES), TRUTH)
    labels, marked = painter.paint(strokes), painter.corrections
    assert marked.any() and not marked[(STROKES > 0) | (strokes == 0)].any()
    assert np.array_equal(mottle.Painter(IMAGE).paint(strokes, corrections=marked), labels)
    assert not np.array_equal(preview(strokes=strokes), labels)


def test_undoing_a_stroke_brings_the_preview_back():
    painter = mottle.Painter(IMAGE)
    first = painter.paint(STROKES)
    assert not np.array_equal(painter.paint(corrected(STROKES, first, TRUTH)), first)
    assert np.array_equal(painter.paint(STROKES), first)
    assert np.array_equal(painter.paint(other := dabs(TRUTH, 1)), preview(strokes=other))


def test_a_rare_bright_mineral_stays_rare():
    rng = np.random.default_rng(2)
    field = ndimage.gaussian_filter(rng.standard_normal((2, 192, 192)), (0, 4, 4))
    truth = np.select([field[0] > np.quantile(field[0], 0.97), field[1] < np.quantile(field[1], 0.1)], [3, 1], 2)
    mottled = 0.25 * ndimage.gaussian_filter(rng.standard_normal(truth.shape), 3) / 0.094
    labels = preview(rng.normal(truth + mottled, 0.15), dabs(truth.astype(np.uint8)))
    assert np.mean(labels == 3) == pytest.approx(0.03, abs=0.012)


def test_one_long_stroke_of_each_phase_is_enough():
    inner = np.any([ndimage.distance_transform_edt(k == TRUTH) > 4 for k in (1, 2, 3)], 0)
    strokes = np.zeros_like(TRUTH)
    strokes[[45, 120]] = (TRUTH * inner)[[45, 120]]
    assert error(preview(strokes=strokes), TRUTH) < 0.09


def test_single_pixels_of_paint_give_a_map():
    strokes = np.zeros_like(TRUTH)
    strokes.flat[[np.argmax(k == STROKES) for k in (1, 2)]] = 1, 2
    assert np.mean((preview(strokes=strokes) == 1) != (TRUTH == 1)) < 0.1


@pytest.mark.parametrize("change", [lambda x: x * 1e-9, lambda x: x.astype(float) + 1e9, lambda x: -x.astype(">i2")])
def test_units_and_types_do_not_matter(change):
    assert np.mean(preview(change(IMAGE)) != plain()) < 0.01


def test_what_lies_outside_the_mask_has_no_effect():
    mask = np.hypot(*(np.indices(IMAGE.shape).T - (80, 96)).T) < 95
    first, second = (preview(np.where(mask, IMAGE, fill), mask=mask) for fill in (np.nan, 1e6))
    assert np.array_equal(first, second)
    assert np.array_equal(first > 0, mask)
    assert error(first, TRUTH) < 0.1


def test_padding_is_left_out_until_it_is_painted():
    painter, strokes = mottle.Painter(np.pad(IMAGE, 20)), np.pad(STROKES, 20)
    assert not painter.paint(strokes)[:20].any()
    strokes[4:9, 10:200] = 9
    assert np.mean(painter.paint(strokes)[:20] == 9) > 0.9
    assert [phase.label for phase in painter.result().phases] == [1, 2, 3, 9]


def test_an_enlarged_image_is_painted_as_its_original():
    image, strokes = (part.repeat(2, 0).repeat(2, 1) for part in (IMAGE, STROKES))
    painter = mottle.Painter(image)
    assert np.array_equal(painter.paint(strokes)[::2, ::2], plain())
    assert painter.need_of_paint().shape == painter.result().labels.shape == image.shape


def test_a_weak_channel_can_tell_the_phases():
    rng = np.random.default_rng(0)
    shading = ndimage.gaussian_filter(rng.standard_normal(TRUTH.shape), 5) * 400
    image = rng.normal(shading[..., None] + 4 * np.eye(3)[TRUTH - 1], 1)
    assert error(preview(image, channel_axis=-1), TRUTH) < 0.04


@pytest.mark.parametrize(("shape", "spacing"), [((30, 61, 70), None), ((3, 90, 90), None), ((14, 80, 80), (4, 1, 1))])
def test_a_slice_of_a_volume_is_previewed_as_in_the_whole(shape, spacing):
    rng = np.random.default_rng(0)
    truth = regions(rng, shape, 5, 2)
    painter, strokes = mottle.Painter(rng.normal(truth, 0.5), spacing=spacing), np.zeros_like(truth)
    strokes[1] = dabs(truth[1])
    whole = painter.paint(strokes)
    assert error(whole, truth) < 0.07
    for index, axis in (-1, 0), (33, 1), (20, 2):
        assert np.mean(painter.paint(strokes, index, axis) != whole.take(index, axis)) < 0.01
        assert painter.need_of_paint().shape == whole.take(index, axis).shape


def test_tiles_leave_no_seams_and_threads_change_nothing(monkeypatch):
    whole = plain()
    monkeypatch.setattr("mottle.evidence.painted.field._TILE", {2: 30})
    assert np.mean((tiled := preview(threads=1)) != whole) < 0.003
    assert np.array_equal(preview(threads=3), tiled)


def test_paint_is_needed_where_the_map_is_wrong():
    painter = mottle.Painter(IMAGE)
    wrong, need = painter.paint(STROKES) != TRUTH, painter.need_of_paint()
    assert need.min() >= 0 and need.max() <= 1
    assert wrong[need > np.quantile(need, 0.9)].mean() > 2.5 * wrong.mean()


@pytest.mark.parametrize("axis", [0, -1])
def test_features_of_the_users_own_count_if_they_predict(axis):
    rng = np.random.default_rng(0)
    telling = 1e6 + 1e-2 * rng.normal(np.eye(3)[:, TRUTH - 1], 0.1)
    assert error(preview(rng.normal(size=TRUTH.shape), features=np.moveaxis(telling, 0, axis)), TRUTH) < 0.08
    assert error(preview(features=rng.normal(size=(3, *TRUTH.shape))), TRUTH) < error(plain(), TRUTH) + 0.01


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: preview(strokes=STROKES[1:]), "shape"),
        (lambda: preview(strokes=0 * STROKES), "empty"),
        (lambda: preview(strokes=STROKES == 1), "hold 1"),
        (lambda: preview(strokes=STROKES / 2), "whole numbers"),
        (lambda: preview(mask=TRUTH != 2), "value 2 lies outside"),
        (lambda: preview(np.ones_like(IMAGE)), "constant"),
        (lambda: preview(features=np.ones((2, 5, 5))), "features has shape"),
        (lambda: preview(features=np.full(IMAGE.shape, np.nan)), "finite"),
        (lambda: preview(features="resnet"), "'dinov2'"),
        (lambda: mottle.Painter(IMAGE).paint(STROKES, 3), "Only a volume"),
        (lambda: mottle.Painter(IMAGE).result(), "Nothing is painted"),
    ],
)
def test_refusals_name_the_cause(call, cause):
    with pytest.raises(mottle.InputError, match=cause):
        call()


def test_a_job_too_large_for_memory_is_refused(monkeypatch):
    monkeypatch.setattr("mottle.api.painter.available_memory", lambda: 10**6)
    with pytest.raises(mottle.InputError, match="paint on a part"):
        preview()
