"""Whatever the input, a run gives a consistent result or a plain refusal."""

import warnings

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import mottle
from benchmarks.support import specimens

OPTIONS = [
    {},
    {"blur": 1.2},
    {"noise": "by-phase"},
    {"noise": "correlated"},
    {"shading": 4},
    {"smoothness": 0},
    {"gains": True},
]


def random_job(seed):
    rng = np.random.default_rng(seed)
    ndim, channels, present = rng.choice([2, 2, 3]), rng.choice([1, 1, 3]), rng.integers(2, 5)
    truths = [
        specimens.blobs(rng, rng.integers(1, 40 if ndim == 2 else 14, ndim), 2, present)
        for _ in range(rng.integers(1, 3))
    ]
    noise, digits = rng.choice([0, 0.01, 0.3, 3]), rng.choice([0, 9])
    images = [np.round(truth + rng.normal(0, noise, (channels, *truth.shape)), digits) for truth in truths]
    keywords = {
        "phases": rng.choice([None, 2, 3, 6]),
        "mask": [rng.random(truth.shape) < rng.choice([0.2, 2, 2]) for truth in truths],
        "options": mottle.Options(**rng.choice(OPTIONS), chains=2, sweeps=10),
        "spacing": rng.choice([1, 1, 5], ndim),
    }
    guidance = [
        {},
        {"scribbles": [(truth + 1) * (rng.random(truth.shape) < 0.1) for truth in truths], "phases": None},
        {"means": np.outer(range(present), np.ones(channels)), "phases": None},
        {"prior": [rng.random((present, *truth.shape)) for truth in truths], "phases": None},
    ]
    return images, keywords | guidance[rng.choice([0, 0, 0, 1, 2, 3])]


def check(result, mask):
    inside = result.labels > 0
    assert not (inside & ~mask).any()
    np.testing.assert_allclose(result.probabilities.sum(0), inside, atol=1e-5)
    np.testing.assert_allclose(result.fractions.value.sum(), 1)
    exact = result.model["kind"] == "intensity" and not result.model.evidence.misfit
    if exact and len(result.readings) == 1:  # else the probabilities are widened afterwards
        np.testing.assert_allclose(result.probabilities[:, inside].mean(1), result.fractions.value, atol=1e-4)
    assert np.all((result.fractions.low <= result.fractions.value) & (result.fractions.value <= result.fractions.high))
    assert {*np.unique(result.draws)} <= {0, *(phase.label for phase in result.phases)}
    assert np.isfinite(result.mean[:, inside]).all() and np.all(result.variance[:, inside] >= 0)
    assert np.all(result.interface.value >= 0)


@settings(derandomize=True, deadline=None, max_examples=25)
@given(st.integers(0, 10**6))
def test_any_small_job_ends_in_a_consistent_result_that_can_be_applied(seed):
    images, keywords = random_job(seed)
    with warnings.catch_warnings():
        warnings.simplefilter("error", RuntimeWarning)
        try:
            results = mottle.segment_jointly(images, channel_axis=0, rng=0, **keywords)
        except mottle.InputError as refusal:
            assert any(cause in str(refusal) for cause in ("constant", "mask", "scribbles"))
            return
        check(results[0], keywords["mask"][0])
        again = mottle.apply(results[0], results[0].image, options=mottle.Options(chains=2, sweeps=10), rng=0)
        check(again, keywords["mask"][0])
