from dataclasses import replace

import handmade
import numpy as np
import pytest
from scipy import ndimage

from mottle import InputError


def pores(seed, side=128):
    return (1 + (handmade.smooth_field(np.random.default_rng(seed), (side, side), 1.5) > 0.5)).astype(np.uint8)


def oversmoothed(truth):
    return ndimage.median_filter(truth, 5)


def rehearsed(truth):
    others = [pores(seed) for seed in (101, 102, 103)]
    return handmade.result(
        oversmoothed(truth), rehearse=lambda: [handmade.rehearsal(t, oversmoothed(t)) for t in others]
    )


@pytest.mark.parametrize(
    "pick",
    [
        lambda r: (r.interface, (0, 1)),
        lambda r: (r.particles.count, 1),
        lambda r: (r.chord_distribution(0), (1, 2)),
        lambda r: (r.measure(lambda labels: np.mean(labels == 2), rehearsed=True), ()),
    ],
)
def test_rehearsals_correct_a_bias_that_the_draws_cannot_show(pick):
    truth = pores(0, 256)
    true, index = pick(handmade.result(truth))
    plain, corrected = pick(handmade.result(oversmoothed(truth)))[0], pick(rehearsed(truth))[0]
    assert not plain.low[index] <= true.value[index] <= plain.high[index]
    assert corrected.low[index] <= true.value[index] <= corrected.high[index]
    assert abs(corrected.value[index] - true.value[index]) < abs(plain.value[index] - true.value[index]) / 2


def test_rehearsals_run_once_and_only_when_needed():
    calls = []
    found = handmade.result(pores(0), rehearse=lambda: calls.append(1) or [handmade.rehearsal(pores(1), pores(1))])
    assert found.material_fractions.value.shape == (2,)
    assert not calls
    assert found.interface.value.any() and found.particles.count.value.any() and len(found.rehearsals) == 1
    assert len(calls) == 1


def test_without_rehearsals_the_interval_leans_towards_the_draws():
    found = handmade.result(pores(0), rough=0.3)
    edges = found.measure(lambda labels: np.count_nonzero(np.diff(labels)))
    drawn = np.mean([np.count_nonzero(np.diff(draw)) for draw in found.draws])
    assert edges.value == np.count_nonzero(np.diff(found.labels)) < drawn
    assert edges.high - edges.value > edges.value - edges.low > 0
    assert edges.high > (edges.value + drawn) / 2


def test_a_function_gets_the_true_labels_and_cannot_harm_them():
    found = handmade.result(np.where(pores(0) == 1, 2, 5), values=(2, 5))

    def destructive(labels):
        present = np.unique(labels)
        labels[:] = 0
        return -present.astype(int)

    assert found.measure(destructive).low.tolist() == [-2, -5]
    assert found.labels.all() and found.draws.all()
    assert found.interface.value == pytest.approx(handmade.result(pores(0)).interface.value)


@pytest.mark.parametrize(
    ("function", "cause"), [(3, "takes a function"), (str, "real numbers"), (lambda x: x[x == 2], "one shape")]
)
def test_an_unusable_function_is_refused(function, cause):
    with pytest.raises(InputError, match=cause):
        handmade.result(pores(0, 32), rough=0.3).measure(function)


def test_ambiguous_pixels_and_doubtful_fractions_widen_the_sizes():
    certain = handmade.result(pores(0))
    soft = replace(certain, probabilities=0.05 + 0.9 * certain.probabilities)
    doubtful = handmade.result(pores(0), reach=0.05)
    for pick in (lambda r: r.specific_surface), (lambda r: r.particles.count), (lambda r: r.measure(np.sum)):
        widths = [np.min(pick(one).high - pick(one).low) for one in (certain, soft, doubtful)]
        assert min(widths[1:]) > 1.5 * widths[0]


def test_a_phase_that_may_have_been_missed_may_have_particles_and_surface():
    truth, blank = handmade.result(pores(0)), np.full_like(pores(0), 2)
    absent, missed = (handmade.result(blank, values=(1, 2), reach=reach) for reach in (0, truth.fractions.value[0]))
    for pick in (lambda r: r.specific_surface), (lambda r: r.particles.count), (lambda r: r.split_particles.count):
        assert pick(absent).high[0] == 0 < pick(truth).value[0] < pick(missed).high[0]
    assert not missed.interface.high.diagonal().any()


def test_images_that_share_their_rehearsals_get_what_they_would_alone():
    def rehearsals():
        return [handmade.rehearsal(pores(1), oversmoothed(pores(1)))]

    shared = rehearsals()
    for labels, spacing in (pores(0), (1, 1)), (pores(2)[:40], (1, 1)), (pores(0), (1, 3)):
        image = {"spacing": spacing}
        together, alone = (handmade.result(labels, image=image, rehearse=r) for r in (lambda: shared, rehearsals))
        for found, expected in zip(together.quantities(), alone.quantities(), strict=True):
            np.testing.assert_array_equal(found.estimate.high, expected.estimate.high)
