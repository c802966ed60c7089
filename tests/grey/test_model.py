"""Each part of the model switches itself on, finds the truth, and earns its place."""

import numpy as np
import pytest
from scipy import ndimage

import mottle
from benchmarks.support import specimens


def grains(noise=0.2, side=144, seed=0, **imaging):
    rng = np.random.default_rng(seed)
    return specimens.picture(specimens.blobs(rng, (3 * side,) * 2, 12), rng, noise, fine=3, **imaging)


def segment(specimen, **options):
    return mottle.segment(specimen.image, len(specimen.fractions), options=mottle.Options(**options), rng=0)


@pytest.mark.parametrize("blur", [0.7, 1.6])
def test_blur_is_learned_and_leaves_no_false_rim(blur):
    specimen = grains(blur=blur)
    learned, given, off = segment(specimen), segment(specimen, blur=np.hypot(blur, 0.27)), segment(specimen, blur=0)
    np.testing.assert_allclose(np.sqrt(learned.model["blur"]), np.hypot(blur, 0.27), rtol=0.12)
    np.testing.assert_allclose(learned.fractions.value, specimen.fractions, atol=0.008)
    assert specimen.error(learned.labels) < min(1.1 * specimen.error(given.labels), 0.85 * specimen.error(off.labels))


def test_correlated_noise_is_learned():
    specimen = grains(0.25, blur=1, kind="grainy")
    learned, white = segment(specimen), segment(specimen, noise="white")
    assert learned.model["correlation"] and not white.model["correlation"]
    assert learned.phases[0].noise_sd[0] == pytest.approx(0.25, rel=0.08)
    assert specimen.error(learned.labels) < 0.92 * specimen.error(white.labels)


def test_labels_do_not_run_away_with_correlated_noise():
    ratios = []
    for rng in map(np.random.default_rng, range(4)):  # one image's ratio scatters by about 0.1
        specimen = specimens.picture(specimens.foam(rng, (160, 160), 4), rng, 0.4, blur=1, kind="grainy", grain=1)
        filtered = min(specimen.error(1 + (ndimage.gaussian_filter(specimen.image, w) > 0.5)) for w in (1, 1.5, 2))
        ratios.append(specimen.error(segment(specimen).labels) / filtered)
    assert np.mean(ratios) < 1.15


def test_noise_that_differs_by_phase_is_learned():
    rng = np.random.default_rng(0)
    truth = specimens.blobs(rng, (128, 128), 4)
    result = mottle.segment(truth + rng.normal(0, np.take([0.15, 0.3, 0.6], truth)), 3, rng=0)
    np.testing.assert_allclose([phase.noise_sd[0] for phase in result.phases], [0.15, 0.3, 0.6], rtol=0.06)


def test_the_learned_prior_beats_any_one_beta():
    rng = np.random.default_rng(0)
    specimen = specimens.picture(specimens.blobs(rng, (160, 160), 4), rng, 0.8)
    plain = min(specimen.error(segment(specimen, smoothness=beta).labels) for beta in (1, 1.4, 1.8))
    assert specimen.error(segment(specimen).labels) < 0.95 * plain


def test_gentle_variation_within_phases_is_noise_of_long_range():
    rng = np.random.default_rng(0)
    truth = specimens.blobs(rng, (160, 160), 5)
    image = ndimage.gaussian_filter(truth + 0.12 * specimens.wavy(rng, truth.shape, 6), 1)
    result = mottle.segment(image + rng.normal(0, 0.15, truth.shape), 3, rng=0)
    assert np.mean(result.labels != truth + 1) < 0.02 and result.model["correlation"]


def test_a_spotted_phase_is_not_split():
    rng = np.random.default_rng(0)
    truth = specimens.foam(rng, (200, 200), 5, 0.1)
    spots = np.clip(0.07 * specimens.wavy(rng, truth.shape, 4) ** 3, -0.4, 0.6)
    image = ndimage.gaussian_filter(truth + spots * truth, 1) + rng.normal(0, 0.05, truth.shape)
    result = mottle.segment(image, 2, rng=0)
    assert np.mean(result.labels != truth + 1) < 0.015
    assert result.fractions.low[0] < 0.1 < result.fractions.high[0]


def test_grey_saved_as_colour_and_a_blank_channel_change_nothing():
    specimen = grains(blur=1, side=96)
    stacked = np.stack([specimen.image, 2 * specimen.image + 5, np.ones_like(specimen.image)])
    result = mottle.segment(stacked, 3, channel_axis=0, rng=0)
    assert specimen.error(result.labels) < 1.15 * specimen.error(segment(specimen).labels)
    np.testing.assert_allclose(result.phases[2].level, [2, 9, 1], atol=0.08)


def test_blur_is_undone_in_several_channels():
    rng = np.random.default_rng(0)
    truth = specimens.blobs(rng, (120, 120), 4)
    image = ndimage.gaussian_filter(np.array([[0.0, 0], [5, 30], [10, 70]])[truth], (1, 1, 0))
    result = mottle.segment(image + rng.normal(0, [1.5, 9], image.shape), 3, channel_axis=2, rng=0)
    assert np.mean(result.labels != truth + 1) < 0.035


def test_stated_errors_and_intervals_match_the_actual_ones():
    made = [grains(side=96, seed=seed, blur=1) for seed in range(8)]
    results = [segment(specimen) for specimen in made]
    stated = np.mean([1 - result.probabilities.max(0).mean() for result in results])
    assert 0.75 < stated / np.mean([s.error(r.labels) for s, r in zip(made, results, strict=True)]) < 1.35
    errors = np.array([r.fractions.value - s.fractions for s, r in zip(made, results, strict=True)])
    halves = np.array([r.fractions.high - r.fractions.low for r in results]) / 2
    assert np.mean(np.abs(errors) < halves) > 0.8 > np.mean(np.abs(errors) < halves / 4)


def test_the_description_is_in_physical_units():
    specimen = grains(blur=1, side=96)
    image = mottle.Image(1000 + 500 * specimen.image, spacing=(0.5, 0.5), unit="um")
    text = " ".join(mottle.segment(image, 3, rng=0).model["description"])
    assert "um)" in text and "× 0.5" in text and "phase 2: 15" in text and "empirical Bayes" in text


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"blur": -1}, "blur"),
        ({"blur": (1, 1, 1)}, "2 axes"),
        ({"noise": "pink"}, "pink"),
        ({"noise": "by-phase", "blur": 1}, "combined"),
        ({"shading": 9}, "shading"),
        ({"sweeps": 0}, "sweeps"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(mottle.InputError, match=cause):
        mottle.segment(np.eye(8), 2, options=mottle.Options(**options))


@pytest.mark.parametrize(
    ("size", "imaging"), [(2.5, {"noise": 0.35, "blur": 0.6, "kind": "grainy"}), (2.8, {"noise": 0.85, "blur": 1})]
)
def test_the_prior_does_not_wear_a_fine_volume_away(size, imaging):
    rng = np.random.default_rng(0)
    specimen = specimens.picture(specimens.foam(rng, (40, 40, 40), size), rng, **imaging)
    filtered = min(specimen.error(1 + (ndimage.gaussian_filter(specimen.image, w) > 0.5)) for w in (0.7, 1, 1.5))
    assert specimen.error(segment(specimen, chains=2).labels) < 1.4 * filtered
