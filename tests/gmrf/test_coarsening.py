import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from mottle import gmrf

FIELD = gmrf.GMRF({(0, 1): 0.27, (1, 0): 0.17, (1, 1): -0.03, (1, -1): 0.06}, variance=2.5, mean=4)
VOLUME = gmrf.GMRF({(0, 0, 1): 0.2, (0, 1, 0): 0.15, (1, 0, 0): 0.1})


def vector(field):
    return np.append(list(field.theta.values()), field.variance)


def halved(image, averaging):
    corners = [image[tuple(slice(i, None, 2) for i in corner)] for corner in np.ndindex((2,) * image.ndim)]
    return np.mean(corners, 0) if averaging else corners[0]


@pytest.mark.parametrize("averaging", [False, True])
@pytest.mark.parametrize(("method", "fitted_by"), [("conditional", "least-squares"), ("kl", "likelihood")])
@pytest.mark.parametrize(("field", "shape", "levels"), [(FIELD, (1024, 1024), 2), (VOLUME, (80, 80, 80), 1)])
def test_coarse_parameters_are_those_of_a_coarsened_sample(field, shape, levels, method, fitted_by, averaging):
    image = field.sample(shape, rng=0)
    for _ in range(levels):
        image = halved(image, averaging)
    found = gmrf.fit(image, list(field.theta), method=fitted_by)

    def gap(derived):
        scale = np.append(np.ones(len(field.theta)), derived.variance * 1.5)
        return np.abs((vector(found) - vector(derived)) / scale).max() * np.sqrt(image.size)

    assert gap(field.coarsen(levels, averaging=averaging, method=method)) < 4
    assert gap(field.coarsen(levels, averaging=not averaging, method=method)) > 10


@pytest.mark.parametrize("method", ["conditional", "kl"])
@pytest.mark.parametrize("levels", [0, 1, 3, 12])
def test_a_subsampled_chain_stays_markov(levels, method):
    def chain(rho):
        return gmrf.GMRF({(0, 1): rho / (1 + rho**2)}, variance=(1 - rho**2) / (1 + rho**2))

    expected = vector(chain(0.9 ** (2**levels)))
    assert vector(chain(0.9).coarsen(levels, method=method)) == pytest.approx(expected, abs=1e-6)


def test_divergence_fit_matches_the_covariance_at_neighbour_lags():
    fine, coarse = FIELD.covariance(), FIELD.coarsen(1, order=3, method="kl").covariance()
    for row, column in (0, 0), *gmrf.neighbours(3):
        assert coarse[row, column] == pytest.approx(fine[2 * row, 2 * column], rel=1e-6)


@pytest.mark.parametrize("averaging", [False, True])
def test_coarse_spectrum_is_the_sum_of_aliases(averaging):
    fine = FIELD.spectrum((20, 28))
    if averaging:
        u, v = np.meshgrid(*(np.pi * np.fft.fftfreq(side) for side in fine.shape), indexing="ij")
        fine *= (np.cos(u) * np.cos(v) * np.cos(2 * u) * np.cos(2 * v)) ** 2
    assert FIELD.coarse_spectrum((5, 7), 2, averaging) == pytest.approx(fine.reshape(4, 5, 4, 7).mean((0, 2)))


def test_spectral_distance_is_zero_at_full_resolution_and_falls_with_order():
    distances = [FIELD.spectral_distance(1, order) for order in (1, 2, 4, 7)]
    assert FIELD.spectral_distance(0, 2) < 1e-6
    assert distances == sorted(distances, reverse=True)
    assert 0 < distances[-1] < 0.01 * FIELD.covariance()[0, 0]


@pytest.mark.parametrize("weights", [(0.3, 0.15), (0.25, 0.15, -0.05, 0.03)])
def test_the_papers_families_coarsen_alike(weights):
    signs = [(a, b, a * b, a * b)[: len(weights)] for a, b in itertools.product((1, -1), repeat=2)]
    family = [gmrf.GMRF(dict(zip(gmrf.neighbours(2), np.multiply(weights, s), strict=False))) for s in signs]
    assert sorted(tuple(vector(field)) for field in family) == sorted(tuple(vector(f)) for f in family[0].twins())
    for twin in family[1:]:
        assert twin.coarse_spectrum((8, 8)) == pytest.approx(family[0].coarse_spectrum((8, 8)))
        assert vector(twin.coarsen(1, order=2)) == pytest.approx(vector(family[0].coarsen(1, order=2)))
        assert abs(twin.coarsen(1, averaging=True).variance - family[0].coarsen(1, averaging=True).variance) > 0.05


def test_twins_of_a_volume_coarsen_alike_and_other_signs_do_not():
    assert np.ptp([vector(twin.coarsen(1)) for twin in VOLUME.twins()], axis=0).max() < 1e-9
    stranger = gmrf.GMRF({**FIELD.theta, (1, -1): -0.06}, FIELD.variance)
    assert np.abs(vector(stranger.coarsen(1)) - vector(FIELD.coarsen(1))).max() > 0.01


@settings(derandomize=True, max_examples=15, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 3), st.booleans(), st.sampled_from(["conditional", "kl"]))
def test_nearly_singular_fields_coarsen_to_valid_fields(seed, order, averaging, method):
    weights = np.random.default_rng(seed).dirichlet(np.ones(4)) * 0.499
    coarse = gmrf.GMRF(dict(zip(gmrf.neighbours(2), weights, strict=True))).coarsen(1, order, averaging, method)
    assert coarse.spectrum((101, 103)).min() > 0


def test_channels_keep_their_correlation_and_mean():
    coarse = gmrf.GMRF(FIELD.theta, [[2.5, 1], [1, 5]], [1, 2]).coarsen(2)
    assert coarse.variance == pytest.approx(FIELD.coarsen(2).variance * np.array([[1, 0.4], [0.4, 2]]))
    assert coarse.mean.tolist() == [1, 2]
