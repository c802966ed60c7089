import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats

from mottle import InputError, gmrf

PLANE = gmrf.GMRF({(0, 1): 0.25, (1, 0): 0.12, (1, 1): -0.06, (1, -1): 0.04}, variance=3, mean=10)
VOLUME = gmrf.GMRF({(0, 0, 1): 0.2, (0, 1, 0): -0.1, (1, 0, 0): 0.1, (1, 0, -1): 0.05}, variance=2)
COLOUR = gmrf.GMRF(PLANE.theta, variance=[[2, 0.8], [0.8, 1]], mean=[1, -1])


def dense_covariance(field, shape):
    sites = np.arange(np.prod(shape)).reshape(shape)
    precision = np.eye(sites.size)
    for offset, weight in field.theta.items():
        other = np.roll(sites, offset, range(len(shape))).ravel()
        precision[sites.ravel(), other] -= weight
        precision[other, sites.ravel()] -= weight
    return np.kron(np.atleast_2d(field.variance), np.linalg.inv(precision))


def test_orders_add_one_distance_at_a_time():
    assert gmrf.neighbours(2) == ((0, 1), (1, 0), (1, 1), (1, -1))
    assert [len(gmrf.neighbours(order)) for order in range(8)] == [0, 2, 4, 6, 10, 12, 14, 18]
    assert [len(gmrf.neighbours(order, 3)) for order in range(1, 5)] == [3, 9, 13, 16]


@pytest.mark.parametrize(("field", "shape"), [(PLANE, (5, 6)), (VOLUME, (3, 4, 5)), (COLOUR, (5, 4))])
def test_density_covariance_and_conditionals_match_dense_algebra(field, shape):
    image, covariance = field.sample(shape, rng=0), dense_covariance(field, shape)
    size = np.prod(shape)
    mean = np.repeat(field.mean, size)
    assert field.log_density(image) == pytest.approx(stats.multivariate_normal(mean, covariance).logpdf(image.ravel()))
    assert field.covariance(shape).ravel() == pytest.approx(covariance[::size].ravel())

    pixel = np.arange(len(mean)) % size == 7
    weights = np.linalg.solve(covariance[~pixel][:, ~pixel], covariance[~pixel][:, pixel])
    centre = mean[pixel] + (image.ravel() - mean)[~pixel] @ weights
    local = stats.multivariate_normal(centre, covariance[pixel][:, pixel] - covariance[pixel][:, ~pixel] @ weights)
    assert field.conditional_mean(image).ravel()[pixel] == pytest.approx(centre)
    assert field.log_conditionals(image).flat[7] == pytest.approx(local.logpdf(image.ravel()[pixel]))


@pytest.mark.parametrize(("field", "shape"), [(PLANE, (400, 300)), (VOLUME, (50, 49, 48))])
def test_innovations_follow_equation_2(field, shape):
    def worst_gap(image):
        residuals = field.innovations(image)
        expected = {(0,) * field.ndim: 1} | dict.fromkeys(gmrf.neighbours(4, field.ndim), 0)
        expected |= {offset: -weight for offset, weight in field.theta.items()}
        found = [np.mean(residuals * np.roll(residuals, lag, range(field.ndim))) for lag in expected]
        return np.abs(np.divide(found, field.variance) - list(expected.values())).max() / np.sqrt(2.5 / image.size)

    assert worst_gap(field.sample(shape, rng=1)) < 4
    assert worst_gap(field.twins()[1].sample(shape, rng=1)) > 20


def test_a_window_does_not_wrap_round():
    field, rng = gmrf.GMRF({(0, 1): 0.45}), np.random.default_rng(0)
    wrapped, window = (field.sample((3000, 12), rng, periodic=periodic) for periodic in (True, False))
    neighbour = field.covariance()[0, 1] / field.covariance()[0, 0]
    assert np.corrcoef(wrapped[:, 0], wrapped[:, -1])[0, 1] == pytest.approx(neighbour, abs=0.05)
    assert np.corrcoef(window[:, 0], window[:, 1])[0, 1] == pytest.approx(neighbour, abs=0.05)
    assert abs(np.corrcoef(window[:, 0], window[:, -1])[0, 1]) < 0.08


def test_infinite_lattice_covariance_of_a_chain_has_its_closed_form():
    rho = 0.97
    field = gmrf.GMRF({(0, 1): rho / (1 + rho**2)}, variance=(1 - rho**2) / (1 + rho**2))
    assert field.covariance()[0, :40] == pytest.approx(rho ** np.arange(40))


def test_half_spectrum_is_laid_out_as_rfftn():
    assert PLANE.spectrum((6, 9), half=True) == pytest.approx(np.fft.rfftn(PLANE.covariance((6, 9))).real)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.integers(0, 10**6), st.integers(1, 5))
def test_validity_turns_at_the_true_minimum_of_the_symbol(seed, order):
    offsets = gmrf.neighbours(order)
    weights = np.random.default_rng(seed).normal(size=len(offsets))
    u, v = np.ogrid[0 : np.pi : 300j, -np.pi : np.pi : 601j]
    peak = sum(2 * w * np.cos(a * u + b * v) for (a, b), w in zip(offsets, weights, strict=True)).max()
    assert gmrf.is_valid(dict(zip(offsets, 0.999 * weights / peak, strict=True)))
    assert not gmrf.is_valid(dict(zip(offsets, 1.00001 * weights / peak, strict=True)))


@pytest.mark.parametrize("field", [PLANE, COLOUR])
def test_a_field_survives_json(field):
    image = field.sample((8, 8), rng=0)
    copy = gmrf.GMRF.from_mapping(json.loads(json.dumps(field.to_mapping())))
    assert copy.log_density(image) == field.log_density(image)


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda: gmrf.GMRF({(0, 1): 0.25, (1, 0): 0.25}), "no valid field"),
        (lambda: gmrf.GMRF({(0, 1): np.nan}), "no valid field"),
        (lambda: gmrf.GMRF({(0, 1): 0.1, (0, -1): 0.1}), "± pair"),
        (lambda: gmrf.GMRF({(0, 0): 0.1}), "own neighbour"),
        (lambda: gmrf.GMRF({(0, 1): 0.1, (0, 0, 1): 0.1}), "lengths"),
        (lambda: gmrf.GMRF({}), "at least one"),
        (lambda: gmrf.GMRF({(0, 1): 0.1}, variance=0), "positive"),
        (lambda: gmrf.GMRF({(0, 1): 0.1}, variance=[[1, 2], [2, 1]]), "positive definite"),
        (lambda: gmrf.GMRF({(0, 1): 0.1}, mean=[1, 2]), "each channel"),
        (lambda: PLANE.sample((4, 4, 4)), "2 spatial axes"),
        (lambda: COLOUR.log_density(np.zeros((4, 4))), "2 channels"),
        (lambda: PLANE.coarsen(-1), "levels"),
        (lambda: PLANE.coarsen(1, method="best"), "'kl'"),
    ],
)
def test_refusals_name_the_cause(job, cause):
    with pytest.raises(InputError, match=cause):
        job()
