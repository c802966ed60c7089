"""Scribbles, means, prior maps and names."""

import numpy as np
import pytest
from scipy import ndimage

import mottle
from benchmarks.support import specimens

RNG = np.random.default_rng(0)
TRUTH = specimens.blobs(RNG, (100, 100), 5)
IMAGE = TRUTH + RNG.normal(0, 0.3, TRUTH.shape)


def dabs(truth, numbers):
    """Paint `numbers[k]` on the middle of each region of class k."""
    painted = np.zeros(truth.shape, np.uint8)
    for k, number in enumerate(numbers):
        painted[ndimage.binary_erosion(truth == k, iterations=5)] = number
    return painted


def agreement(result, numbers, truth=TRUTH):
    return np.mean(result.labels == np.take(numbers, truth))


def test_painted_numbers_are_kept_though_they_skip_and_do_not_rise():
    painted = dabs(TRUTH, [5, 1, 2])
    result = mottle.segment(IMAGE, scribbles=painted, names=["b", "c", "a"], rng=0)
    assert [(phase.label, phase.name, round(phase.level[0])) for phase in result.phases] == [
        (1, "b", 1),
        (2, "c", 2),
        (5, "a", 0),
    ]
    assert agreement(result, [5, 1, 2]) > 0.98
    np.testing.assert_array_equal(result.labels[painted > 0], painted[painted > 0])
    assert set(np.unique(result.draws)) == {1, 2, 5}


def test_phases_that_are_not_painted_are_found():
    assert agreement(mottle.segment(IMAGE, 3, scribbles=dabs(TRUTH, [0, 0, 1]), rng=0), [2, 3, 1]) > 0.98


def test_a_painted_phase_may_have_several_grey_levels():
    result = mottle.segment(TRUTH + (IMAGE - TRUTH) / 2, scribbles=dabs(TRUTH, [1, 2, 1]), rng=0)
    assert agreement(result, [1, 2, 1]) > 0.99 and result.probabilities.shape == (2, 100, 100)


def test_strokes_on_one_image_steer_the_others():
    _, other = mottle.segment_jointly([IMAGE, IMAGE.T], scribbles=[dabs(TRUTH, [3, 2, 1]), None], rng=0)
    assert agreement(other, [3, 2, 1], TRUTH.T) > 0.98


def test_rough_means_are_refined_and_carry_their_names():
    result = mottle.segment(IMAGE, means=[2.3, -0.2, 0.8], names=["bright", "dark", "grey"], rng=0)
    assert [phase.name for phase in result.phases] == ["dark", "grey", "bright"]
    np.testing.assert_allclose([phase.level[0] for phase in result.phases], [0, 1, 2], atol=0.03)


def test_fixed_means_stay_and_one_that_is_absent_comes_last():
    result = mottle.segment(IMAGE, means=[-3, 0.05, 1, 2], options=mottle.Options(fix_means=True), rng=0)
    np.testing.assert_allclose([phase.level[0] for phase in result.phases[:3]], [0.05, 1, 2], atol=1e-6)
    assert result.fractions.value[3] == 0 and agreement(result, [1, 2, 3]) > 0.98


def test_a_prior_map_sets_the_order_and_separates_phases_of_one_grey():
    prior = ndimage.gaussian_filter(np.array([k == TRUTH for k in (2, 1, 0)], float), (0, 2, 2))
    result = mottle.segment(IMAGE - (TRUTH == 2), prior=prior, rng=0)
    assert agreement(result, [3, 2, 1]) > 0.95


@pytest.mark.parametrize(
    ("keywords", "cause"),
    [
        ({"phases": 2, "means": [0, 1, 2]}, "phases gives 2, means gives 3"),
        ({"means": [1, 1]}, "equal"),
        ({"means": [[0, 1], [1, 2]]}, "channel"),
        ({"names": "ab"}, "list"),
        ({"names": ["a", "a"]}, "same name"),
        ({"prior": np.ones((2, 5, 5))}, r"\(2, 5, 5\)"),
        ({"prior": -np.ones((2, 100, 100))}, "negative"),
        ({"scribbles": np.zeros((100, 100))}, "empty"),
        ({"scribbles": np.eye(100)}, "give phases"),
        ({"scribbles": dabs(TRUTH, [1, 2, 3]), "mask": TRUTH < 2}, "value 3 lies outside"),
        ({"scribbles": np.eye(100) / 2, "phases": 2}, "0.5"),
    ],
)
def test_guidance_that_makes_no_sense_is_refused(keywords, cause):
    with pytest.raises(mottle.InputError, match=cause):
        mottle.segment(IMAGE, **keywords)
