"""Kinds of image that break segmenters, all with default settings."""

import numpy as np
import pytest
from scipy import ndimage

import mottle
from benchmarks.support import specimens


def porous(share=0.3, noise=15, shape=(128, 128), seed=0):
    """Pores at grey level 80 in a matrix at 160."""
    rng = np.random.default_rng(seed)
    truth = specimens.foam(rng, shape, 3, share)
    return 80 + 80.0 * truth + rng.normal(0, noise, shape), truth


def segment(image, phases=2, **keywords):
    return mottle.segment(image, phases, rng=0, **keywords)


def error(labels, truth):
    return np.mean(labels != truth + 1)


def codes(result):
    return {notice.code for notice in result.warnings}


def half_width(result):
    return (result.fractions.high - result.fractions.low)[0] / 2


def test_a_clean_image_raises_no_warning():
    image, truth = porous()
    result = segment(image)
    assert error(result.labels, truth) < 0.0015 and not result.warnings and result.verdict == "sound"


@pytest.mark.parametrize("value", [0, 120, 255])
@pytest.mark.parametrize("frame", [((9, 9), (9, 9)), ((0, 0), (0, 20))])
def test_padding_is_masked_and_named(value, frame):
    image, truth = porous()
    result = segment(np.pad(image.round().clip(0, 255).astype(np.uint8), frame, constant_values=value))
    assert error(result.labels, np.pad(truth, frame, constant_values=-1)) < 0.003
    assert codes(result) == {"padding"}


def test_a_stripped_volume_is_masked():
    image, _ = porous(shape=(30, 34, 32))
    ball = np.linalg.norm(np.indices(image.shape).T - [15, 17, 16], axis=-1).T < 14
    np.testing.assert_array_equal(segment(image * ball).labels > 0, ball)


def test_a_saturated_phase_at_the_border_is_no_padding():
    image, truth = porous()
    result = segment(np.where(truth, image, 0))
    assert error(result.labels, truth) < 0.001 and codes(result) == {"clipped"}


@pytest.mark.parametrize(("levels", "phases"), [((0, 255), 2), ((0, 255), None), ((0, 1, 200), None), ((3, 9), 3)])
def test_without_noise_every_value_is_a_phase(levels, phases):
    truth = np.pad(specimens.blobs(np.random.default_rng(0), (40, 40), 3, len(levels)), 6)
    result = segment(np.take(levels, truth), phases)
    np.testing.assert_array_equal(result.labels, truth + 1)
    np.testing.assert_allclose(result.fractions.low, result.fractions.high)
    assert codes(result) == ({"absent-phase"} if phases == 3 else set())


@pytest.mark.parametrize("blur", [0, 1])
@pytest.mark.parametrize("phases", [3, 5])
def test_phases_that_are_absent_come_last_and_empty(phases, blur):
    rng = np.random.default_rng(1)
    specimen = specimens.picture(specimens.foam(rng, (128, 128), 4), rng, 0.2, blur=blur)
    result = segment(specimen.image, phases)
    np.testing.assert_allclose(result.fractions.value, [0.3, 0.7] + [0] * (phases - 2), atol=0.01)
    assert "absent-phase" in codes(result)


@pytest.mark.parametrize("grain", [0, 1])
@pytest.mark.parametrize("phases", [2, None])
def test_pure_noise_is_one_phase(grain, phases):
    result = segment(specimens.wavy(np.random.default_rng(2), (128, 128), grain), phases)
    assert result.fractions.value[0] == 1 and "one-phase" in codes(result)


@pytest.mark.parametrize("shape", [(160, 160), (700, 700)])
def test_a_rare_phase_is_found(shape):
    assert segment(porous(0.005, 20, shape)[0]).fractions.value[0] == pytest.approx(0.005, rel=0.2)


@pytest.mark.parametrize("seed", [112, 127, 142])
def test_a_rare_phase_is_not_taken_for_a_runaway_level(seed):
    """Smoothing all but hides these pores, so their true level lies far outside the smoothed range."""
    result = segment(porous(0.005, 20, (160, 160), seed)[0])
    assert result.fractions.value[0] == pytest.approx(0.005, rel=0.2) and not result.warnings


@pytest.mark.parametrize("phases", [2, 3, 5])
def test_the_number_of_phases_is_found_with_its_evidence(phases):
    rng = np.random.default_rng(phases)
    result = segment(specimens.picture(specimens.polygons(rng, (128, 128), 4, phases), rng, 0.2, blur=0.8).image, None)
    evidence = result.model["phase_count_evidence"]
    assert len(result.phases) == phases and evidence[str(phases)] < evidence[str(phases - 1)]


def test_an_image_that_lacks_a_phase_keeps_the_labels_of_the_others():
    rng = np.random.default_rng(3)
    truths = [specimens.blobs(rng, (80, 80), 4, 2) + shift for shift in (0, 1)] + [np.full((50, 50), 2)]
    results = mottle.segment_jointly([truth + rng.normal(0, 0.25, truth.shape) for truth in truths], 3, rng=0)
    assert max(error(result.labels, truth) for result, truth in zip(results, truths, strict=True)) < 0.01


@pytest.mark.parametrize("exposures", [((1, 0), (1.15, 12), (0.9, -10)), ((1, 0), (1.3, 300), (0.8, -200))])
def test_each_image_has_its_own_gain_and_offset(exposures):
    made = [porous(share, shape=(90, 90), seed=n) for n, share in enumerate((0.2, 0.3, 0.45))]
    images = [gain * image + offset for (image, _), (gain, offset) in zip(made, exposures, strict=True)]
    results = mottle.segment_jointly(images, 2, rng=0)
    assert max(error(result.labels, truth) for result, (_, truth) in zip(results, made, strict=True)) < 0.004


@pytest.mark.parametrize(("count", "values"), [(5, [60_000]), (400, [0, 255]), (3, [-1e30])])
def test_wild_pixels_barely_move_the_result(count, values):
    (image, truth), rng = porous(noise=10), np.random.default_rng(0)
    image.flat[rng.choice(image.size, count)] = rng.choice(values, count)
    result = segment(image)
    assert error(result.labels, truth) < 0.005 and "outliers" in codes(result)
    np.testing.assert_allclose([phase.level[0] for phase in result.phases], [80, 160], atol=1.5)


@pytest.mark.parametrize("blur", [0, 1])
def test_clipping_is_censoring(blur):
    rng = np.random.default_rng(0)
    specimen = specimens.picture(specimens.foam(rng, (128, 128), 4), rng, 0.25, blur=blur)
    result = segment((10 + 235 * specimen.image).clip(0, 255).astype(np.uint8))
    np.testing.assert_allclose([phase.level[0] for phase in result.phases], [10, 245], atol=6)
    assert "clipped" in codes(result)


@pytest.mark.parametrize(
    "form",
    [
        np.uint8,
        lambda x: (x * 257).astype(">u2"),
        lambda x: (x - 999).astype("i2"),
        lambda x: x * 1e-30,
        lambda x: x + 1e12,
    ],
)
def test_the_type_and_scale_of_the_numbers_do_not_matter(form):
    image = porous()[0].round().clip(0, 255)
    assert np.mean(segment(form(image)).labels != segment(image).labels) < 3e-4


@pytest.mark.parametrize("kind", ["ramp", "bowl"])
@pytest.mark.parametrize("shape", [(160, 160), (20, 100, 100)])
def test_shading_leaves_the_fraction_right_and_flat(kind, shape):
    image, truth = porous(shape=shape)
    y, x = np.meshgrid(*(np.linspace(-1, 1, n) for n in shape[-2:]), indexing="ij")
    result = segment(image * (1 + 0.3 * (x if kind == "ramp" else x**2 + y**2 - 1)))
    assert error(result.labels, truth) < 0.005
    assert np.abs((result.probabilities[1] - truth).reshape(-1, 4, shape[-1] // 4).mean((0, 2))).max() < 0.004
    assert any("Shading" in sentence for sentence in result.model["description"])


def test_a_phase_that_gathers_in_one_place_is_not_taken_for_shading():
    disc = np.hypot(*np.indices((128, 128)) - 64) < 45
    result = segment(disc + np.random.default_rng(0).normal(0, 0.5, disc.shape))
    assert error(result.labels, disc) < 0.006
    np.testing.assert_allclose([phase.level[0] for phase in result.phases], [0, 1], atol=0.03)


@pytest.mark.parametrize("change", [lambda x: ndimage.gaussian_filter(x, 1), lambda x: ndimage.zoom(x, 2, order=1)])
def test_filtering_or_enlarging_does_not_shrink_the_interval(change):
    image, _ = porous()
    assert half_width(segment(change(image))) >= half_width(segment(image))


def test_holes_and_islands_in_a_mask():
    image, truth = porous()
    mask = specimens.foam(np.random.default_rng(9), image.shape, 5, 0.5) > 0
    mask[::16, ::16] = True
    result = segment(np.where(mask, image, 1e4), mask=mask)
    assert result.fractions.value[1] == pytest.approx(truth[mask].mean(), abs=0.002)


@pytest.mark.parametrize(
    "shape", [(1, 2), (2, 6), (1, 300), (300, 1), (3, 3, 3), (1, 40, 40), (40, 40, 1), (2, 5, 200)]
)
def test_tiny_and_thin_images(shape):
    truth = (np.indices(shape)[np.argmax(shape)] >= max(shape) / 2).astype(int)
    result = segment(truth + np.random.default_rng(0).normal(0, 0.05, shape))
    np.testing.assert_array_equal(result.labels, truth + 1)


def test_one_pixel_in_the_mask_is_refused_as_constant():
    with pytest.raises(mottle.InputError, match="constant"):
        segment(porous()[0], mask=np.arange(128**2).reshape(128, 128) == 77)


def test_too_few_sweeps_are_reported():
    result = segment(porous(noise=40)[0], options=mottle.Options(sweeps=10))
    assert "not-converged" in codes(result) and not result.convergence.converged


@pytest.mark.parametrize("coarse", [0, 2])
def test_spacing_enters_the_prior_and_the_blur_on_any_axis(coarse):
    rng = np.random.default_rng(0)
    structure = specimens.foam(rng, (64, 44, 44), 4)
    image = ndimage.gaussian_filter(structure.astype(float), 1.1)[::4] + rng.normal(0, 0.15, (16, 44, 44))
    result = segment(np.moveaxis(image, 0, coarse), spacing=np.roll([4, 1, 1], coarse))
    widths = np.roll(np.sqrt(result.model["blur"]), -coarse)
    assert widths[0] < 0.5 and np.all(np.abs(widths[1:] - 1.1) < 0.25)
    assert len(result.model["shells"][0]) == 2 and not np.any(np.transpose(result.model["shells"][0])[coarse])
    assert error(np.moveaxis(result.labels, coarse, 0), structure[::4]) < 0.03


def test_regions_that_differ_only_in_roughness_are_sent_to_texture():
    rough = np.indices((128, 128))[1] >= 64
    result = segment(np.random.default_rng(0).normal(0, 1 + 3 * rough))
    assert result.verdict != "sound" and any("texture" in notice.message for notice in result.warnings)


def test_grains_with_edge_contrast_only_are_reported():
    rng = np.random.default_rng(0)
    clean = ndimage.gaussian_filter(specimens.foam(rng, (160, 160), 8, 0.5).astype(float), 1)
    relief = ndimage.gaussian_filter(np.gradient(clean)[0], 2)
    assert segment(relief + rng.normal(0, 0.01, relief.shape)).verdict != "sound"


def test_many_phases_whose_noise_overlaps():
    rng = np.random.default_rng(0)
    specimen = specimens.picture(specimens.blobs(rng, (320, 320), 4, 14), rng, 0.6)
    assert specimen.error(segment(specimen.image, 14).labels) < 0.04


def test_thirty_two_phases():
    rng = np.random.default_rng(0)
    specimen = specimens.picture(specimens.polygons(rng, (200, 200), 4, 32), rng, 0.12)
    assert specimen.error(segment(specimen.image, 32).labels) < 0.01


@pytest.mark.parametrize("noise", [1.3, 3])
def test_faint_phases_are_not_called_noise(noise):
    rng = np.random.default_rng(0)
    truth = specimens.foam(rng, (256, 256), 10, 0.4)
    image = truth + rng.normal(0, noise, truth.shape)
    result = segment(image)
    assert error(result.labels, truth) < 1.25 * error(1 + (ndimage.gaussian_filter(image, 1.5 * noise) > 0.5), truth)
    assert "faint-phases" in codes(result) or noise < 3
    assert error(mottle.apply(result, image.T, rng=0).labels, truth.T) < 1.25 * error(result.labels, truth)


@pytest.mark.parametrize("kind", ["chequerboard", "lamellae", "lone pixels", "dots"])
def test_features_of_a_pixel_or_two_survive(kind):
    rng = np.random.default_rng(0)
    y, x = np.indices((128, 128))
    sparse = rng.random(y.shape)
    truth = {
        "chequerboard": (x + y) % 2,
        "lamellae": x // 2 % 2,
        "lone pixels": sparse < 0.01,
        "dots": ndimage.binary_dilation(sparse < 0.001),
    }[kind]
    assert error(segment(truth + rng.normal(0, 0.11, y.shape)).labels, truth) < 3e-4


def test_a_few_counts_a_pixel():
    rng = np.random.default_rng(0)
    truth = specimens.foam(rng, (128, 128), 5)
    assert error(segment(rng.poisson(0.2 + 1.8 * truth)).labels, truth) < 0.04


def test_a_blurred_drawing_has_its_own_number_of_phases_and_no_clipping():
    truth = specimens.blobs(np.random.default_rng(0), (128, 128), 6)
    result = segment(ndimage.gaussian_filter(truth.astype(float), 1), None)
    assert len(result.phases) == 3 and error(result.labels, truth) < 0.015 and "clipped" not in codes(result)


def test_a_strong_vignette():
    rng = np.random.default_rng(0)
    truth = specimens.blobs(rng, (200, 200), 5)
    light = np.exp(-np.sum(np.square(np.indices(truth.shape) / 100 - 1), axis=0) / 2)
    assert error(segment((truth + 2) * light + rng.normal(0, 0.1, truth.shape), 3).labels, truth) < 0.01
