"""The audit's estimates, against maps whose truth is known."""

import pickle
from dataclasses import replace

import handmade
import numpy as np
import pytest
from scipy import ndimage, stats

import mottle
from mottle.result.audit import frame
from mottle.result.audit.strata import Stratum
from mottle.result.audit.tally import Tally

TRUTH = handmade.grains(0, (96, 96), 3, 4)


def answered(audit, truth, batches=4, size=50):
    for _ in range(batches):
        audit.tell(truth[tuple(audit.ask(size).T)])
    return audit


def shares(truth, phases=3):
    return np.bincount(truth.ravel(), minlength=phases + 1)[1:] / np.count_nonzero(truth)


def holds(estimate, wanted):
    return (estimate.low <= wanted) & (wanted <= estimate.high)


def test_one_stratum_gives_about_the_binomial_interval():
    found = Tally([Stratum(0, 1.0, 0.1, [], [])], np.array([[0, 140.0, 60]])).fractions
    assert found.value == pytest.approx([0.7, 0.3])
    assert (found.low[1], found.high[1]) == pytest.approx(stats.beta(60.5, 140.5).interval(0.95), abs=0.002)


@pytest.mark.parametrize(
    "labels",
    [np.where(ndimage.binary_dilation(TRUTH == 1), 1, TRUTH), TRUTH[::-1], TRUTH % 3 + 1, np.minimum(TRUTH, 2)],
    ids=["swollen", "turned over", "renamed", "lacks a phase"],
)
def test_the_intervals_hold_where_the_maps_own_do_not(labels, monkeypatch):
    monkeypatch.setattr(frame, "_PIXELS", 8192)
    result, wanted = handmade.result(labels, values=(1, 2, 3), reach=0.002), shares(TRUTH)
    found = [answered(result.audit(rng=seed), TRUTH).fractions for seed in range(30)]
    # 90 intervals at 95% fall below 85% less than once in a thousand.
    assert np.mean([holds(estimate, wanted) for estimate in found]) >= 0.85
    values = np.array([estimate.value for estimate in found])
    assert (np.abs(values.mean(0) - wanted) < 4 * values.std(0) / 30**0.5 + 0.004).all()
    assert not holds(result.fractions, wanted).all() or np.array_equal(labels, TRUTH[::-1])


def test_a_fair_map_saves_most_of_the_points():
    found = answered(handmade.result(np.roll(TRUTH, 1, 0)).audit(rng=0), TRUTH).fractions
    assert ((found.high - found.low) / 2 < 0.55 * 1.96 * np.sqrt(found.value * (1 - found.value) / 200)).all()


def test_the_accuracy_of_each_phase():
    labels = np.where(ndimage.binary_dilation(TRUTH == 1, iterations=2), 1, TRUTH)
    audit = answered(handmade.result(labels).audit(rng=0), TRUTH, 4, 400)
    right = np.bincount(labels[labels == TRUTH])[1:]
    assert audit.accuracy.value == pytest.approx(right.sum() / TRUTH.size, abs=0.02)
    for found, whole in (audit.precision, labels), (audit.recall, TRUTH):
        assert found.value == pytest.approx(right / np.bincount(whole.ravel())[1:], abs=0.04)
        assert holds(found, found.value).all() and (found.high - found.low < 0.12).all()


def test_cannot_tell_widens_the_interval_by_what_it_could_hide():
    hidden = ndimage.binary_erosion(TRUTH == 2)
    plain, vague = (answered(handmade.result(TRUTH).audit(rng=0), t) for t in (TRUTH, np.where(hidden, 0, TRUTH)))
    assert vague.undecided > 0 == plain.undecided
    assert holds(vague.fractions, shares(np.where(hidden, 1, TRUTH))).all()
    assert holds(vague.fractions, shares(TRUTH)).all()
    assert np.isinf(vague.extra_points(0.01)).all()


def test_extra_points_gives_about_the_precision_asked():
    audit = handmade.result(TRUTH[::-1]).audit(rng=0)
    assert np.isnan(audit.extra_points(0.03)).all() and holds(audit.fractions, [0, 1, 0]).all()
    answered(audit, TRUTH)
    found = answered(audit, TRUTH, 1, int(audit.extra_points(0.03).max())).fractions
    assert (found.high - found.low).max() / 2 == pytest.approx(0.03, rel=0.15)
    assert not audit.extra_points(0.1).any()


def test_points_lie_in_the_mask_and_a_volume_is_sampled_across_its_blocks(monkeypatch):
    monkeypatch.setattr(frame, "_BLOCK", {3: (8, 8, 8)})
    truth = np.array([0, 2, 5], np.uint8)[handmade.grains(0, (12, 20, 17), scale=2) - 1]
    audit = handmade.result(truth, values=(2, 5)).audit(rng=0)
    points = audit.ask(300)
    assert points.shape == (300, 3) and (points.max(0) >= (10, 18, 15)).all()
    audit.tell(truth[tuple(points.T)])
    assert audit.undecided == 0 and audit.accuracy.value == pytest.approx(1)
    assert audit.fractions.value[0] == pytest.approx(np.sum(truth == 2) / np.count_nonzero(truth))


def test_pooled_fields_count_by_their_area_and_lead_the_comparison():
    truths = [
        1 + (handmade.grains(seed, (48, 48), phases, 1) == 1).astype(np.uint8) for seed, phases in ((1, 2), (2, 6))
    ]
    images = [{"spacing": (step, step), "unit": "um"} for step in (1.0, 3.0)]
    fields = [handmade.result(3 - truth, image=image) for truth, image in zip(truths, images, strict=True)]
    other = handmade.result(truths[0])
    before = mottle.compare(fields, other)
    audit = mottle.pool(fields).audit(rng=0)
    points = audit.ask(400)
    audit.tell(np.array(truths)[tuple(points.T)])
    assert audit.fractions.value == pytest.approx(0.1 * shares(truths[0], 2) + 0.9 * shares(truths[1], 2))
    assert (audit.material_fractions.high > audit.fractions.high).all()
    after = mottle.compare(fields, other)
    assert (before.audited, after.audited) == ((False, False), (True, False))
    assert after.first.value == pytest.approx(audit.fractions.value) == before.first.value[::-1]
    assert mottle.compare(fields[0], other).audited == (False, False)


def test_unanswered_points_come_back_and_an_answer_can_be_undone():
    result = handmade.result(TRUTH)
    audit = result.audit(rng=0)
    first = audit.ask(20)
    assert np.array_equal(audit.ask(30)[:20], first) and np.array_equal(audit.ask(20), first)
    assert np.array_equal(result.audit(rng=0).ask(20), first)
    audit.tell(TRUTH[tuple(first.T)])
    audit.undo()
    assert audit.answered == 19 and np.array_equal(audit.ask(1), first[-1:])
    assert result.audit() is audit and pickle.loads(pickle.dumps(result)).audit().answered == 19
    assert replace(result, labels=TRUTH[::-1]).audit().answered == 0


@pytest.mark.parametrize("labels", [[1, 2], [1, 2, 4], [1, 2, 1.5], ["1", "2", "3"], [True, False, True]])
def test_bad_answers_are_refused_whole(labels):
    audit = handmade.result(TRUTH).audit(rng=0)
    with pytest.raises(mottle.InputError, match="call ask first"):
        audit.tell([1, 1, 1])
    audit.ask(3)
    with pytest.raises(mottle.InputError):
        audit.tell(labels)
    assert audit.answered == 0
    with pytest.raises(mottle.InputError, match="left to ask"):
        audit.ask(10**9)
