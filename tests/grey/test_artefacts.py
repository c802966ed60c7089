"""Flaws of real images, each of which must leave the right answer under default settings."""

import numpy as np
import pytest
from scipy import ndimage

import mottle
from benchmarks.support import specimens


def photograph(truth, levels, noise, blur=0.8, seed=0):
    clean = ndimage.gaussian_filter(np.take(np.array(levels, float), truth), blur)
    return clean + np.random.default_rng(seed).normal(0, noise, truth.shape)


def foam(shape=(112, 112), share=0.25, size=3.5, seed=1):
    return specimens.foam(np.random.default_rng(seed), shape, size, share)


def segment(image, phases=2, **keywords):
    return mottle.segment(image, phases, rng=0, options=mottle.Options(chains=2, **keywords))


def error(result, truth, where=...):
    return np.mean((result.labels != truth + 1)[where])


def messages(result):
    return {notice.code: notice.message for notice in result.warnings}


@pytest.mark.parametrize(
    ("value", "blur", "window"),
    [
        (60_000, 0, np.s_[20:23, 50:54]),
        (-300, 0, np.s_[20:26, 50:56]),
        (255, 0, np.s_[90:106, 60:108]),
        (255, 0, np.s_[95:105, 10:60:5]),
        (4000, 0.8, np.s_[40:45, 40:45]),
    ],
    ids=["hot clump", "dust", "scale bar", "lettering", "dense grain"],
)
def test_stray_matter_takes_no_phase_and_is_named(value, blur, window):
    truth, cover = foam(), np.zeros((112, 112))
    cover[window] = 1
    cover = ndimage.gaussian_filter(cover, blur)
    result = segment((1 - cover) * photograph(truth, (60, 120), 8) + cover * value)
    assert not result.labels[window].any() and np.mean(result.labels[cover == 0] == 0) < 0.001
    assert error(result, truth, cover < 1e-3) < 0.012
    assert f"{np.count_nonzero(result.labels == 0)} pixels (" in messages(result)["stray-matter"]


def test_a_lettered_box_is_no_specimen_in_air():
    truth = foam((160, 160), 0.3)
    image = photograph(truth, (90, 125), 9).round()
    image[120:146, 90:150] = 255
    image[124:142:5, 94:146] = 0
    result = segment(image)
    assert "surroundings" not in messages(result) and not result.labels[120:146, 90:150].any()
    assert error(result, truth, np.s_[:115]) < 0.03


def test_a_common_dense_mineral_stays_with_the_solid_and_is_named():
    truth = foam((160, 160), 0.15)
    mineral = truth * foam((160, 160), 0.96, 6, seed=2)
    result = segment(photograph(truth + mineral, (40, 110, 290), 6))
    assert error(result, truth) < 0.02 and "extra-phase" in messages(result) and result.verdict != "sound"
    assert error(segment(photograph(truth + mineral, (40, 110, 290), 6), 3), truth + mineral) < 0.01


def outlines(shape):
    y, x = np.indices(shape)[-2:] / np.reshape(shape[-2:], (2, *[1] * len(shape))) - 0.5
    return {"disc": np.hypot(y, x) < 0.44, "diamond": abs(y) + abs(x) < 0.52, "slab": abs(y + 0.2 * x) < 0.3}


@pytest.mark.parametrize(
    ("shape", "outline", "levels"),
    [((128, 128), "disc", (50, 140)), ((128, 128), "slab", (140, 50)), ((16, 72, 72), "diamond", (50, 140))],
)
def test_the_air_round_a_porous_specimen_is_left_out(shape, outline, levels):
    truth, inside = foam(shape, 0.2, 2.2), outlines(shape)[outline]
    image = photograph(truth * inside, levels, 12, 0.6)
    result, pore = segment(image), int(levels[0] > levels[1])
    assert np.mean((result.labels > 0) != inside) < 0.02 and "surroundings" in messages(result)
    assert result.fractions.value[pore] == pytest.approx(1 - truth[inside].mean(), abs=0.015)
    assert segment(image, surroundings=False).labels.all()


@pytest.mark.parametrize("kind", ["one particle", "a dented particle", "a cluster", "large pores"])
def test_the_background_of_solid_particles_is_a_phase(kind):
    disc = outlines((128, 128))["disc"]
    truth = {
        "one particle": disc,
        "a dented particle": disc & (np.hypot(*(np.indices(disc.shape) - [[[64]], [[8]]])) > 25),
        "a cluster": specimens.spheres(np.random.default_rng(0), disc.shape, 4) * disc,
        "large pores": foam(disc.shape, 0.55, 9),
    }[kind].astype(int)
    assert error(segment(photograph(truth, (50, 140), 12)), truth) < 0.02


def test_zero_corners_are_padding_but_pores_that_are_clipped_to_zero_are_not():
    truth, inside = foam((128, 128), 0.25, 2.5), outlines((128, 128))["disc"]
    result = segment(photograph(truth, (-25, 150), 10).round().clip(0, 255) * inside)
    assert np.mean((result.labels > 0) != inside) < 0.015 and "padding" in messages(result)
    assert result.fractions.value[1] == pytest.approx(truth[inside].mean(), abs=0.012)


@pytest.mark.parametrize("change", ["flicker", "flash", "drift", "step"])
def test_slices_of_uneven_brightness_are_read_as_if_even(change):
    truth, z = specimens.blobs(np.random.default_rng(0), (28, 40, 40), 3), np.arange(28)[:, None, None]
    even = photograph(truth, (60, 115, 170), 10, 0.6)
    uneven = {
        "flicker": even * np.random.default_rng(1).normal(1, 0.1, z.shape),
        "flash": even * np.where(z == 17, 0.62, np.random.default_rng(1).normal(1, 0.1, z.shape)),
        "drift": even * (0.8 + z / 60),
        "step": even + 40 * (z > 10),
    }[change]
    assert error(segment(uneven, 3), truth) < 1.3 * error(segment(even, 3), truth) + 0.003


@pytest.mark.parametrize("shape", [(96, 96), (32, 24, 24)])
def test_layers_of_rising_grey_are_phases(shape):
    truth = np.indices(shape)[0] * 4 // shape[0]
    result = segment(photograph(truth, (70, 95, 120, 145), 9), None)
    assert len(result.phases) == 4 and error(result, truth) < 0.01


@pytest.mark.parametrize("rates", [[[0.06], [0.6]], [[0.8, 0.05], [0.1, 0.7]]])
def test_under_one_count_a_pixel_does_as_well_as_the_best_filter(rates):
    truth = foam((128, 128), 0.3, 6)
    counts = np.random.default_rng(0).poisson(np.take(rates, truth, 0))
    signal = (counts - np.mean(rates, 0)) @ np.subtract(*rates[::-1])
    best = min(np.mean((ndimage.gaussian_filter(signal, width) > 0) != truth) for width in (1.5, 2, 3, 4))
    result = mottle.segment(counts, 2, channel_axis=-1, rng=0)
    assert min(error(result, truth), error(result, 1 - truth)) < 1.1 * best


@pytest.mark.parametrize("factor", [2, 3, 2.5])
def test_an_image_of_repeated_pixels_gives_the_originals_measurements(factor):
    image = photograph(foam((64, 64), size=2.5), (100, 150), 18)
    lines = (np.arange(int(64 * factor)) / factor).astype(int)
    small, large = segment(image), segment(image[np.ix_(lines, lines)])
    np.testing.assert_array_equal(large.labels, small.labels[np.ix_(lines, lines)])
    np.testing.assert_allclose(large.fractions.high, small.fractions.high)
    np.testing.assert_allclose(large.interface.value, factor * small.interface.value, rtol=0.01)
    np.testing.assert_allclose(large.particles.count.value, small.particles.count.value, rtol=0.01)
    assert "enlarged" in messages(large)


def test_rims_that_outshine_the_contrast_do_not_become_the_phases():
    truth = foam((192, 192), 0.5, 7)
    clean = truth + 2.5 * (truth - ndimage.gaussian_filter(truth.astype(float), 4))
    image = ndimage.gaussian_filter(clean, 1) + 0.3 * specimens.wavy(np.random.default_rng(0), truth.shape, 12)
    image += np.random.default_rng(1).normal(0, 0.3, truth.shape)
    threshold = np.mean((ndimage.gaussian_filter(image, 1) > 0.5) != truth)
    assert error(segment(image), truth) < 0.6 * threshold


@pytest.mark.parametrize("seed", range(3))
def test_a_glow_round_pores_takes_no_phase_and_moves_no_border(seed):
    truth = foam((128, 128), 0.2, 4, seed)
    glow = 1.5 * truth * np.exp((1 - ndimage.distance_transform_edt(truth)) / 2)
    result = segment(photograph(truth, (0, 1), 0.15, seed=seed) + ndimage.gaussian_filter(glow, 0.8))
    assert error(result, truth) < 0.02 and abs(result.fractions.value[0] - 0.2) < 0.02


@pytest.mark.parametrize("grey", [-2.5, 3.5])
def test_a_blurred_inclusion_of_two_per_cent_takes_no_phase(grey):
    truth = foam((192, 192), 0.45, 6)
    inclusion = np.hypot(*(np.indices(truth.shape) - 60)) < 15
    image = photograph(np.where(inclusion, 2, truth), (0, 1, grey), 0.15, 1)
    image += 0.12 * specimens.wavy(np.random.default_rng(2), truth.shape, 10)
    assert error(segment(image), truth, ~ndimage.binary_dilation(inclusion, iterations=3)) < 0.04


def test_gamma_is_decoded_and_levels_keep_the_images_units():
    truth = foam((128, 128), 0.2, 3)
    linear = photograph(truth, (0.05, 0.7), 0.014, 1.2).clip(0)
    plain, encoded = segment(linear), segment(255 * linear ** (1 / 2.2))
    assert plain.model["gamma"] == 1 and encoded.model["gamma"] == pytest.approx(2.2, abs=0.2)
    assert error(encoded, truth) < 0.01
    levels, noise = np.array([(phase.level[0], phase.noise_sd[0]) for phase in encoded.phases]).T
    np.testing.assert_allclose((levels / 255) ** 2.2, [0.05, 0.7], atol=0.02)
    assert noise[0] > 3 * noise[1]
    again = mottle.apply(mottle.Model.from_mapping(dict(encoded.model)), 255 * linear.T ** (1 / 2.2), rng=0)
    assert error(again, truth.T) < 0.01


def test_a_rough_dark_phase_is_not_taken_for_gamma():
    truth = foam((128, 128), 0.4, 5)
    noise = np.where(truth, 4, 12) * np.random.default_rng(0).standard_normal(truth.shape)
    assert segment(photograph(truth, (60, 180), 0, 1.2) + noise).model["gamma"] == 1


@pytest.mark.parametrize("flaw", ["scratches", "flashes", "pore backs"])
def test_what_the_model_does_not_know_is_right_or_not_called_sound(flaw):
    truth, rng = foam((128, 128), 0.2, 3), np.random.default_rng(0)
    image = photograph(truth, (0.05, 0.7), 0.02, 1.2)
    if flaw == "pore backs":
        image += 0.4 * (1 - truth) * np.roll(truth, 3, 0)
    else:
        for row, start in rng.integers(100, size=(14, 2)):
            image[row, start : start + 28] += 0.6 if flaw == "flashes" else -0.5
    result = segment(image)
    held = result.fractions.low[1] - 0.005 < truth.mean() < result.fractions.high[1] + 0.005
    assert (held and error(result, truth) < 0.06) or result.verdict != "sound"


def test_results_change_gradually_as_the_phases_grow_uneven():
    truth, wander = foam((128, 128), 0.3, 4), specimens.wavy(np.random.default_rng(3), (128, 128), 3)
    results = [segment(photograph(truth, (0, 1), 0.12, 1) + size * wander) for size in np.arange(0, 0.25, 0.04)]
    trusts, errors = [result.model["trust"] for result in results], [error(result, truth) for result in results]
    assert trusts[0] == 1 and trusts[-1] < 0.5
    assert np.abs(np.diff(np.log(errors))).max() < np.log(2)
    assert np.abs(np.diff([result.fractions.value[0] for result in results])).max() < 0.03
