import shutil
from dataclasses import replace

import dask.array as da
import numpy as np
import pytest
from cores import QUICK, SMALL, core, in_blocks, radius
from hypothesis import given, settings
from hypothesis import strategies as st

import mottle
from mottle.blocks import blocks
from mottle.pipeline import survey


@pytest.fixture(scope="module")
def both(tmp_path_factory):
    image, truth = core(noise=40, bowl=0.3)
    options = replace(QUICK, sweeps=30, chains=2)
    whole = mottle.segment(image, 2, options=options, spacing=(2, 1, 1), rng=0, threads=1)
    lazy = da.from_array(image, (20, 50, 30))
    return whole, in_blocks(lazy, tmp_path_factory.mktemp("work"), options=options, spacing=(2, 1, 1)), truth


def seam(result, truth):
    """The error beside the blocks' faces over that elsewhere."""
    wrong, beside = np.asarray(result.labels) != truth, np.isin(np.arange(96), [31, 32, 63, 64])
    return wrong[beside].mean() / wrong[~beside].mean()


def test_blocks_are_as_accurate_as_the_whole_run(both):
    whole, cut, truth = both
    assert (whole.whole, cut.whole, cut.settings["block_side"]) == (True, False, 32)
    assert np.mean(np.asarray(cut.labels) != truth) < 1.05 * np.mean(whole.labels != truth)
    np.testing.assert_allclose(cut.probabilities.sum(0), 1, atol=3e-5)


def test_there_is_no_seam_though_there_is_without_margins(both, tmp_path, monkeypatch):
    whole, cut, truth = both
    assert seam(cut, truth) < 1.1 * seam(whole, truth)
    monkeypatch.setattr(blocks.BlockSampler, "margin", [0, 0, 0])
    bare = mottle.apply(cut, whole.image, options=mottle.Options(sweeps=12), memory=SMALL, workspace=tmp_path, rng=0)
    assert seam(bare, truth) > 1.1 * seam(whole, truth)


@pytest.mark.parametrize("name", ["fractions", "material_fractions", "interface", "specific_surface", "chord_lengths"])
def test_measurements_match_the_whole_run_and_shared_error_does_not_average_away(both, name):
    whole, cut = (getattr(result, name) for result in both[:2])
    width = whole.high - whole.low
    assert np.all(abs(cut.value - whole.value) <= width / 2)
    # Taking the 12 blocks' errors as independent would give 0.29 of the width.
    assert np.all((cut.high - cut.low >= 0.75 * width) & (cut.high - cut.low <= 1.6 * width))


def test_particles_are_joined_across_the_faces_of_blocks(both):
    whole, cut, _ = both
    labels = np.asarray(cut.labels)
    same = replace(whole, labels=labels).particles
    for row in range(2):
        np.testing.assert_allclose(cut.particles.diameters[row], same.diameters[row])
    assert np.all((cut.particles.count.low <= same.count.high) & (same.count.low <= cut.particles.count.high))
    np.testing.assert_allclose(cut.percolation.connected.value, whole.percolation.connected.value, atol=0.03)


def test_the_table_of_particles_is_saved(both, tmp_path):
    cut = both[1]
    table = cut.particle_table(1)
    np.testing.assert_allclose(np.sort(table["diameter"][~table["touches_edge"]]), cut.particles.diameters[0])
    cut.save(tmp_path, measurements="all")
    assert [path.name for path in tmp_path.glob("image_*.csv")] == ["image_particle_shapes.csv"]


def test_profiles_match_the_whole_run(both):
    for axis in range(3):
        whole, cut = (result.profile(axis, 5) for result in both[:2])
        np.testing.assert_array_equal(cut.position, whole.position)
        np.testing.assert_allclose(cut.value, whole.value, atol=0.01)
        assert np.all((cut.low < cut.value) & (cut.value < cut.high))


def test_the_mean_and_variance_are_those_of_the_probabilities(both):
    cut = both[1]
    levels, chances = np.array([phase.level[0] for phase in cut.phases]), np.asarray(cut.probabilities[:, 40])
    np.testing.assert_allclose(cut.mean[40], np.tensordot(levels, chances, 1), rtol=1e-5)
    np.testing.assert_allclose(cut.variance[40], chances.prod(0) * np.ptp(levels) ** 2, atol=1)


def test_what_needs_the_whole_volume_says_so(both, tmp_path):
    cut = both[1]
    assert "in-blocks" in [notice.code for notice in cut.warnings]
    for ask in (
        lambda: cut.thickness,
        lambda: cut.particle_table(1, split=True),
        lambda: cut.two_point(0),
        lambda: cut.chord_distribution(0),
        lambda: cut.measure(np.mean),
        lambda: cut.export_draws(tmp_path),
    ):
        with pytest.raises(mottle.InputError, match="whole volume in memory"):
            ask()
    assert mottle.apply(cut, cut.image.data[:24, :24, :24], rng=0).particles.count.value[0] > 0


def test_padding_clipping_and_gaps_are_judged_for_the_whole_volume(tmp_path):
    image, truth = core((140, 72, 40), seed=1)
    image[60:100] = np.random.default_rng(0).normal(160, 22, image[60:100].shape)  # blocks of one phase
    truth[60:100] = 2
    image, outside = image.clip(1, 190).round(), radius(image.shape) > 0.9
    image[outside], image[70, 30, 20], image[5, 30:33, 20] = 0, 60000, np.nan
    mask = np.ones(image.shape, np.uint8)
    mask[100:] = 0
    result = in_blocks(image, tmp_path, mask=da.from_array(mask, 25))
    labels, used = np.asarray(result.labels), ~outside & (mask > 0) & np.isfinite(image)
    np.testing.assert_array_equal(labels > 0, used)
    assert np.mean(labels[used] != truth[used]) < 0.015
    assert np.mean(labels[64:96] == 1) < 0.005  # the weak prior leaves a little speckle
    messages = {notice.code: notice.message for notice in result.warnings}
    assert messages["padding"].startswith(f"{outside[:100].sum()} pixels ")
    assert messages["not-finite"].startswith("3 ") and "clipped" in messages and "outliers" in messages
    assert result.phases[1].level[0] == pytest.approx(160, abs=2)
    assert result.fractions.value[0] == pytest.approx(np.mean(truth[used] == 1), abs=0.005)


def test_pores_that_are_clipped_to_the_value_of_the_padding_are_kept(tmp_path, monkeypatch):
    monkeypatch.setitem(survey.OVERVIEW_SIDE, 3, 24)
    image, outside = core((100, 70, 70))[0].clip(1), radius((100, 70, 70)) > 0.9
    image[outside] = image[40:44, 8:12, 33:37] = 0
    np.testing.assert_array_equal(in_blocks(image, tmp_path).labels == 0, outside)


def test_a_result_whose_folder_is_gone_refuses_to_be_read(tmp_path):
    result = in_blocks(core()[0], tmp_path / "work")
    shutil.rmtree(tmp_path / "work")
    with pytest.raises(mottle.InputError, match="deleted or replaced"):
        result.labels[0].compute()


def test_scattered_voxels_of_a_mask_do_not_mislead_the_fit(tmp_path):
    image, truth = core(noise=15)
    mask = np.zeros(image.shape, bool)
    mask[:30, :30, :30] = mask[90, 60, 60] = mask[50, :, 3] = True
    mask[70] = np.random.default_rng(0).random((64, 64)) < 0.3
    result = in_blocks(image, tmp_path, mask=mask, options=mottle.Options(sweeps=10))
    assert np.mean(np.asarray(result.labels)[mask] != truth[mask]) < 0.003
    assert np.isfinite(result.interface.high).all() and np.isfinite(result.chord_lengths.high).all()


def test_a_stored_model_meets_the_shading_and_exposure_of_a_new_volume(both, tmp_path):
    image, truth = core(seed=5, noise=25, bowl=-0.3)
    options = mottle.Options(sweeps=10)
    result = mottle.apply(both[1], 1.4 * image + 90, options=options, memory=SMALL, workspace=tmp_path, rng=0)
    assert np.mean(np.asarray(result.labels) != truth) < 0.02
    assert "not-converged" in [notice.code for notice in result.warnings]


def test_channels_keep_their_axis(tmp_path):
    image, truth = core(seed=2)
    pair = np.stack([image, np.random.default_rng(0).normal(-30.0 * truth, 20)], -1)
    result = in_blocks(pair, tmp_path, channel_axis=-1, names=["pore", "rock"])
    assert np.mean(np.asarray(result.labels) != truth) < 0.015
    assert result.mean.shape == pair.shape and result.phases[0].name == "pore"
    np.testing.assert_array_equal(result.image.data, pair)


def test_a_volume_without_noise_gets_exact_labels(tmp_path):
    truth = core(seed=3)[1]
    result = in_blocks(truth == 2, tmp_path, phases=None, options=mottle.Options(sweeps=8))
    np.testing.assert_array_equal(result.labels, truth)
    again = mottle.apply(result, truth[::-1] == 2, options=mottle.Options(sweeps=8), memory=SMALL, workspace=tmp_path)
    np.testing.assert_array_equal(again.labels, truth[::-1])


@settings(derandomize=True, max_examples=25, deadline=None)
@given(st.tuples(*[st.integers(1, 150)] * 3))
def test_cores_cover_the_volume_once(shape):
    found = np.zeros(shape, int)
    for window in blocks.cores(shape, (64, 32, 64)):
        assert not np.any([span.start for span in window] % np.array([64, 32, 64]))
        found[window] += 1
    assert np.all(found == 1)


def test_air_flicker_and_a_dense_speck_are_handled_in_blocks_as_in_memory(tmp_path):
    image, truth = core((96, 72, 72), noise=12, bowl=0)
    rng, outside = np.random.default_rng(0), radius(image.shape) > 0.85
    image = np.where(outside, rng.normal(image[truth == 1].mean(), 12, image.shape), image)
    image += rng.normal(0, 8, (96, 1, 1))
    image[30:34, 30:34, 30:34] = 2000
    result = in_blocks(image, tmp_path)
    labels = np.asarray(result.labels)
    assert np.mean((labels == 0) != outside) < 0.02 and not labels[30:34, 30:34, 30:34].any()
    assert np.mean((labels != truth)[labels > 0]) < 0.02
    assert {"surroundings", "stray-matter"} <= {notice.code for notice in result.warnings}
