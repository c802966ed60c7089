"""Rival readings, the verdict and the rule for convergence."""

import json
import pickle

import numpy as np
import pytest
import tifffile
from scipy import ndimage
from typer.testing import CliRunner

import mottle
import mottle.cli
from benchmarks.support import specimens
from mottle.uncertainty import monte_carlo


@pytest.fixture(scope="module")
def three_as_two():
    """Three even phases, of which the middle one may go with either of the others."""
    rng = np.random.default_rng(0)
    truth = specimens.blobs(rng, (128, 128), 5)
    image = ndimage.gaussian_filter(truth.astype(float), 0.8) + rng.normal(0, 0.08, truth.shape)
    return image, truth, mottle.segment(image, 2, rng=0)


def test_two_fair_readings_are_both_kept_and_both_within_the_interval(three_as_two):
    _, truth, result = three_as_two
    darks = sorted(reading.fractions[0] for reading in result.readings[:2])
    np.testing.assert_allclose(darks, [np.mean(truth < 1), np.mean(truth < 2)], atol=0.05)
    assert result.fractions.low[0] < darks[0] and darks[1] < result.fractions.high[0]
    assert sum(reading.weight for reading in result.readings) == pytest.approx(1)
    np.testing.assert_array_equal(result.readings[0].labels, result.labels)
    assert np.median(result.probabilities.max(0)[truth == 1]) < 0.9 < np.median(result.probabilities.max(0)[truth != 1])
    assert result.verdict != "sound" and any("paint" in notice.message for notice in result.warnings)


def test_a_rival_can_be_chosen_and_is_then_the_only_reading(three_as_two):
    image, _, result = three_as_two
    chosen = mottle.segment(image, 2, options=mottle.Options(reading=2), rng=0)
    applied = mottle.apply(result.model.choose(2), image, rng=0)
    for other in chosen, applied:
        assert len(other.readings) == 1 and np.mean(other.labels == result.readings[1].labels) > 0.98
    with pytest.raises(mottle.InputError, match="no reading 9"):
        mottle.apply(result, image, options=mottle.Options(reading=9))


def test_a_model_keeps_its_doubts_when_it_is_saved_pickled_and_applied(three_as_two, tmp_path):
    image, _, result = three_as_two
    result.save(tmp_path / "saved")
    for copy in mottle.load(tmp_path / "saved"), pickle.loads(pickle.dumps(result)):
        assert isinstance(copy.model, mottle.Model) and copy.model == result.model and copy.verdict == result.verdict
        np.testing.assert_array_equal(copy.readings[1].labels, result.readings[1].labels)
        np.testing.assert_allclose(copy.interface.value, result.interface.value)
    assert mottle.apply(tmp_path / "saved", image.T, rng=0).verdict == result.verdict


def test_the_command_gives_the_verdict_and_takes_a_reading(three_as_two, tmp_path):
    image, _, result = three_as_two
    tifffile.imwrite(tmp_path / "a.tif", image)

    def command(out, *words):
        words = "segment", tmp_path / "a.tif", "--phases", 2, "--seed", 0, "--out", tmp_path / out, *words
        outcome = CliRunner().invoke(mottle.cli.build(), list(map(str, words)))
        return outcome.output, json.loads((tmp_path / out / "summary.json").read_text())["images"][0]

    printed, summary = command("first")
    assert summary["verdict"] == result.verdict and f"verdict: {result.verdict}" in printed
    assert result.verdict in repr(result)
    second = command("second", "--reading", 2)[1]
    np.testing.assert_allclose(second["fractions"]["value"], summary["readings"][1]["fractions"], atol=0.01)


def test_the_seed_does_not_choose_between_fair_readings(three_as_two):
    image, _, result = three_as_two
    other = mottle.segment(image, 2, rng=1)
    assert other.model == result.model and not np.array_equal(other.draws, result.draws)


def test_the_verdict_follows_the_error():
    rng = np.random.default_rng(0)
    truth = specimens.blobs(rng, (112, 112), 3)
    results = [mottle.segment(truth + rng.normal(0, noise, truth.shape), 3, rng=0) for noise in (0.3, 1.1, 2.5)]
    errors = [np.mean(result.labels != truth + 1) for result in results]
    assert errors[0] < 0.03 and 0.07 < errors[1] < 0.2 < errors[2]
    assert results[0].verdict == "sound" and results[1].verdict != "sound" and results[2].verdict == "unreliable"


def test_the_monte_carlo_error_is_not_understated_for_sticky_chains():
    rng = np.random.default_rng(0)
    chains = rng.normal(0, 1, (6, 1, 2000)) + rng.normal(0, 1, (6, 60, 2000))  # each keeps an offset of its own
    stated, actual = np.sqrt(np.mean(monte_carlo.monte_carlo_error(chains) ** 2)), chains.mean((0, 1)).std()
    assert stated == pytest.approx(actual, rel=0.1)
    assert np.sqrt(chains.var((0, 1)).mean() / 360) < actual / 3  # as if the draws were independent


def test_convergence_is_judged_against_the_interval_and_says_how():
    fractions = 0.5 + np.random.default_rng(0).normal(0, 0.004, (4, 1, 1)) + np.zeros((4, 40, 1))
    wide, narrow = (monte_carlo.judge(fractions, np.array([half]), ["pore"]) for half in (0.02, 0.002))
    assert wide.converged and not narrow.converged and "Monte Carlo standard error" in wide.rule
