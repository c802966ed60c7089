"""The model as users call it."""

import numpy as np
import pytest
import xarray
from exact import all_labellings, log_prior, marginals
from scipy import ndimage

from mottle import InputError, potts
from mottle.core.lattice import nearest_neighbours

QUICK = {"draws": 300, "warmup": 200, "chains": 2, "rng": 0}


def grains(shape=(48, 48), noise=0.4, seed=0):
    rng = np.random.default_rng(seed)
    truth = np.argmax([ndimage.gaussian_filter(rng.standard_normal(shape), 4) for _ in range(3)], axis=0)
    return truth, rng.normal(truth, noise)


def codes(posterior):
    return {notice.code for notice in posterior.warnings}


def enumerated(image, levels, beta, variances):
    states = all_labellings(np.ones(image.shape, bool), len(levels))
    fit = -((image - levels[states]) ** 2 / variances[states] + np.log(variances[states])).sum((1, 2)) / 2
    return states, fit + log_prior(states, nearest_neighbours(2), [beta])


@pytest.mark.parametrize("cluster_every", [0, 50])
def test_fixed_parameters_give_the_exact_mean_variance_and_modes(cluster_every):
    levels, variances = np.array([10.0, 30.0, 20.0]), np.array([40.0, 90.0, 60.0])
    image = np.random.default_rng(2).normal(20, 9, (3, 3))
    model = potts.HierarchicalPotts(levels, 0.7, variances)
    posterior = model.sample(image, draws=20_000, cluster_every=cluster_every, rng=0)
    chances = marginals(*enumerated(image, levels, 0.7, variances), 3)
    mean = np.tensordot(levels, chances, 1)
    np.testing.assert_allclose(posterior.mean[0], mean, atol=0.15)
    np.testing.assert_allclose(posterior.variance[0], np.tensordot(levels**2, chances, 1) - mean**2, atol=1.5)
    assert np.array_equal(posterior.mode[0], levels[chances.argmax(0)])
    assert np.array_equal(posterior.labels[0], chances.argmax(0) + 1)
    assert set(posterior.traces) == {"fractions_1_1", "fractions_1_2", "fractions_1_3"}


@pytest.mark.parametrize("seed", range(4))
def test_annealing_finds_the_mode_and_icm_a_local_one(seed):
    levels, variances, image = (
        np.arange(3.0),
        np.array([0.3, 0.6, 1.5]),
        np.random.default_rng(seed).normal(1, 1, (3, 3)),
    )
    states, density = enumerated(image, levels, 0.6, variances)
    # One run in twenty ends in another mode, and the last temperature cannot part modes that are closer than this.
    annealed = [(states == potts.map_estimate(image, 3, 0.6, variances, rng=n)).all((1, 2)) for n in range(5)]
    assert np.median([density[found] for found in annealed]) > density.max() - 0.1
    changes = (states != potts.map_estimate(image, 3, 0.6, variances, method="icm", rng=0)).sum((1, 2))
    assert density[changes == 0] > density[changes == 1].max()


def test_the_parameters_of_potts_draws_are_recovered():
    rng = np.random.default_rng(0)
    shapes = (60, 60), (60, 60), (30, 50)
    images = [rng.normal(100 + 40.0 * potts.simulate(shape, 3, 0.9, rng=rng), 16) for shape in shapes]
    posterior = potts.HierarchicalPotts(potts.LearnedLevels(3), effort=0.05).sample(images, rng=0)
    summary = posterior.summary()
    for name, true in {"beta": 0.9, "noise_variance": 256, "levels_1": 100, "levels_2": 140, "levels_3": 180}.items():
        assert abs(summary[name].mean - true) < 3.5 * summary[name].sd < 0.12 * true
    assert [mean.shape for mean in posterior.mean] == list(shapes)
    assert posterior.convergence.converged
    assert 0 < posterior.table_error < 0.02


def test_the_mesh_gives_the_papers_lambda_and_integration_does_not():
    image = grains((64, 64), 0.8)[1]
    priors = 3, potts.ConjugatePrior(n0=1, u0=5890), potts.InverseGamma(10, 1)
    mesh, accurate = (
        potts.HierarchicalPotts(*priors, name, 0.1).sample(image, **QUICK) for name in ("mesh", "integration")
    )
    assert 0.8 < mesh.draws["lambda"].mean() < 0.95
    assert 0.51 < accurate.draws["lambda"].mean() < 0.55
    assert "mesh-degenerate" in codes(mesh) - codes(accurate)


def test_agreement_is_another_way_to_state_u0():
    image = grains((5, 6))[1]  # 49 pairs
    priors = potts.ConjugatePrior(2, u0=24.5), potts.ConjugatePrior(2, agreement=0.75), potts.ConjugatePrior(2, u0=9)
    first, same, other = (
        potts.HierarchicalPotts(3, prior, partition="exact").sample(image, **QUICK) for prior in priors
    )
    assert np.array_equal(first.draws["beta"], same.draws["beta"])
    assert other.draws["beta"].mean() < first.draws["beta"].mean()


def test_a_uniform_prior_bounds_beta():
    beta = (
        potts.HierarchicalPotts(3, potts.UniformPrior(0.2, 0.6), effort=0.02).sample(grains()[1], **QUICK).draws["beta"]
    )
    assert 0.55 < beta.min() < beta.max() <= 0.6


def test_neither_threads_nor_the_cache_change_a_result():
    model, image = potts.HierarchicalPotts(potts.LearnedLevels(3), effort=0.011), grains()[1]
    cold, warm = (model.sample(image, **QUICK, cluster_every=40, threads=n) for n in (1, 2))
    assert np.array_equal(cold.draws["beta"], warm.draws["beta"])
    assert np.array_equal(cold.mean[0], warm.mean[0])


@pytest.mark.parametrize(("gain", "offset"), [(1e-9, 0), (1, 1e9), (1e30, 0)])
def test_units_do_not_matter(gain, offset):
    model, image = potts.HierarchicalPotts(potts.LearnedLevels(3), 1.2), grains()[1]
    plain, moved = model.sample(image, **QUICK), model.sample(image * gain + offset, **QUICK)
    np.testing.assert_allclose((moved.mean[0] - offset) / gain, plain.mean[0], atol=0.05)
    np.testing.assert_allclose(moved.variance[0] / gain**2, plain.variance[0], atol=0.05)


def test_a_volume_with_a_mask_and_missing_pixels():
    truth, image = grains((14, 16, 18))
    mask = np.ones(image.shape, bool)
    mask[:3], image[5, 5] = False, np.nan
    used = mask & np.isfinite(image)
    posterior = potts.HierarchicalPotts(3, effort=0.02).sample(image, mask=mask, **QUICK)
    for estimate in posterior.mean[0], posterior.variance[0], posterior.mode[0], posterior.map_estimate(sweeps=50)[0]:
        assert np.array_equal(np.isfinite(estimate), used)
    assert np.mean(posterior.mode[0][used] != truth[used]) < 0.05
    assert "not-finite" in codes(posterior)


def test_prior_means_far_from_the_pixels_do_not_strand_a_level():
    truth, image = grains(noise=0.25)
    model = potts.HierarchicalPotts(potts.LearnedLevels(mean=[0, 5, 10], sd=3), 1.2)
    assert np.mean(model.sample(image, **QUICK).labels[0] != truth + 1) < 0.02


def test_an_absent_level_splits_no_phase():
    truth = grains()[0] > 0
    model = potts.HierarchicalPotts(potts.LearnedLevels(mean=[0, 1, 2], sd=0.1), 1.2)
    posterior = model.sample(np.random.default_rng(0).normal(truth, 0.25), **QUICK)
    assert np.mean(posterior.labels[0] != truth + 1) < 0.02


def test_an_image_without_noise_is_returned_as_it_is():
    truth = grains()[0]
    assert np.array_equal(potts.HierarchicalPotts(3, effort=0.02).sample(truth, **QUICK).mean[0], truth)


def test_warnings():
    model, image = potts.HierarchicalPotts(3, effort=0.02), grains()[1]
    assert codes(potts.HierarchicalPotts(3, 1.2).sample(image, rng=0)) == set()
    assert "not-converged" in codes(model.sample(image, draws=10, warmup=0, rng=0))
    assert "levels-misfit" in codes(model.sample(60 * image + 60, **QUICK))
    assert "beta-at-limit" in codes(model.sample(np.ones((48, 48)), **QUICK))
    assert "table-error" in codes(potts.HierarchicalPotts(3, effort=0.003).sample([image] * 40, **QUICK))


def test_export_and_trace_plots(tmp_path):
    model = potts.HierarchicalPotts(3, 1.2, potts.InverseGamma(per_level=True))
    posterior, path = model.sample([grains()[1]] * 2, **QUICK), tmp_path / "posterior.nc"
    posterior.to_netcdf(path)
    with xarray.open_dataset(path, group="posterior", engine="h5netcdf") as stored:
        assert stored["fractions"].dims == ("chain", "draw", "image", "level")
        assert all(np.array_equal(stored[name], values) for name, values in posterior.draws.items())
    with pytest.raises(InputError, match="already exists"):
        posterior.to_netcdf(path)
    rows = posterior.plot_traces().axes[::2]
    assert [(row.get_ylabel(), len(row.lines)) for row in rows] == [(f"noise_variance_{k}", 2) for k in (1, 2, 3)]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: potts.HierarchicalPotts(1), "levels"),
        (lambda: potts.HierarchicalPotts([0, np.nan]), "levels"),
        (lambda: potts.HierarchicalPotts(3, -1), "smoothness"),
        (lambda: potts.HierarchicalPotts(3, noise=[1, 2]), "3 levels"),
        (lambda: potts.HierarchicalPotts(3, noise=0), "above 0"),
        (lambda: potts.HierarchicalPotts(3, partition="guess"), "partition"),
        (lambda: potts.ConjugatePrior(n0=0, u0=1), "n0"),
        (lambda: potts.ConjugatePrior(), "one of u0 and agreement"),
        (lambda: potts.ConjugatePrior(agreement=1), "agreement"),
        (lambda: potts.UniformPrior(2, 1), "below"),
        (lambda: potts.InverseGamma(scale=-1), "scale"),
        (lambda: potts.LearnedLevels(), "count"),
        (lambda: potts.LearnedLevels(3, mean=[0, 1]), "3 levels"),
        (lambda: potts.HierarchicalPotts(3, potts.ConjugatePrior(u0=5890)).sample(np.eye(8)), "-112 and 112"),
        (lambda: potts.HierarchicalPotts(potts.LearnedLevels(2)).sample(np.ones((8, 8))), "one value"),
        (lambda: potts.HierarchicalPotts(3).sample([]), "at least one"),
        (lambda: potts.HierarchicalPotts(3).sample(np.eye(8), draws=0), "draws"),
        (lambda: potts.HierarchicalPotts(3).sample(np.eye(8), draws=10**12), "memory"),
    ],
)
def test_refusals_name_their_cause(call, cause):
    with pytest.raises(InputError, match=cause):
        call()
