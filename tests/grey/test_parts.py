import exact
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import fft, linalg, stats

from mottle import gmrf
from mottle.core.diffusion import Diffusion
from mottle.core.filters import blurred, point_spread, transfer
from mottle.core.lattice import neighbour_shells
from mottle.engine import Chain, Target, parameters_of
from mottle.evidence.grey.artefacts.detector import draw_beyond
from mottle.evidence.grey.artefacts.flat_field import FlatField
from mottle.evidence.grey.artefacts.points import Points
from mottle.evidence.grey.optics.coupling import Coupling
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.optics.noise import Correlation, Correlogram
from mottle.evidence.grey.scan import Scan
from mottle.evidence.posterior import Posterior
from mottle.prior.shells import Prior

quick = settings(derandomize=True, deadline=None, max_examples=25)


@quick
@given(st.floats(0.02, 36))
def test_a_point_spread_has_the_variance_asked_for(variance):
    taps = point_spread(variance)
    assert taps @ (np.arange(len(taps)) - len(taps) // 2) ** 2 == pytest.approx(variance, rel=0.02)


def test_the_transfer_function_is_that_of_the_blur():
    spot = np.zeros((24, 20), np.float32)
    spot[12, 10] = 1
    spread = np.roll(blurred(spot, (2.0, 0.2)), (-12, -10), (0, 1))
    np.testing.assert_allclose(fft.rfftn(spread), transfer((2.0, 0.2), spot.shape), atol=1e-6)


def test_blur_takes_nothing_from_beyond_a_mask():
    mask = np.random.default_rng(0).random((20, 20)) < 0.6
    np.testing.assert_allclose(blurred(np.where(mask, 3, 99).astype(np.float32), (1, 1), mask)[mask], 3, rtol=1e-5)


@pytest.mark.parametrize(("shape", "side", "phases"), [((3, 3), 20, 3), ((2, 2, 3), 10, 2)])
def test_the_sampler_matches_enumeration_with_shells_blur_and_correlated_noise(shape, side, phases):
    """The exact answer comes from the dense Gaussian density of a whole image, in which a few labels are unknown."""
    rng, ndim = np.random.default_rng(1), len(shape)
    torus, blur = (side,) * ndim, (0.6, 0.3, 0.4)[:ndim]
    field = gmrf.GMRF(dict.fromkeys(neighbour_shells(ndim, 1)[0], 0.3 / ndim))
    inner = tuple(slice(side // 2 - 1, side // 2 - 1 + n) for n in shape)
    units = np.zeros((np.prod(shape), *torus), np.float32)
    units[:, *inner] = np.eye(len(units)).reshape(-1, *shape)
    spread = blurred(units, blur).reshape(len(units), -1)
    image = (rng.integers(phases, size=len(units)) @ spread).reshape(torus) + 0.3 * field.sample(torus, rng)
    points = np.indices(torus).reshape(ndim, -1)
    covariance = 0.09 * field.covariance(torus)[tuple(points[:, :, None] - points[:, None])]

    shells, mask = neighbour_shells(ndim, 5), np.ones(shape, bool)
    weights, states = rng.uniform(-0.2, 0.5, len(shells)), exact.all_labellings(mask, phases)
    coupling = Coupling(blur, 0.09, Correlation(field, np.inf))
    target = Target([mask], shells, support=coupling.stencil != 0)
    chain = Chain(target, [np.zeros(shape, np.uint8)], parameters_of(1, weights, np.arange(phases)[:, None]), rng)
    exact.couple(chain, coupling.stencil, [coupling.gradient(image[None].astype(np.float32), inner)])
    found = exact.batches_of_probabilities(chain)

    def error(covariance):
        weighted, levels = linalg.solve(covariance, spread.T, assume_a="pos"), states.reshape(len(states), -1)
        likelihood = levels @ (image.ravel() @ weighted) - np.sum(levels @ (spread @ weighted) * levels, 1) / 2
        return exact.worst_z_score(
            found, exact.marginals(states, likelihood + exact.log_prior(states, shells, weights), phases)
        )

    assert error(covariance) < 5 < error(np.diag(covariance.diagonal()))


def test_correlated_noise_is_recovered_under_a_mask_and_white_noise_is_called_white():
    rng = np.random.default_rng(0)
    field, mask = gmrf.GMRF({(0, 1): 0.3, (1, 0): 0.1}), rng.random((200, 200)) < 0.7
    found = Correlogram.of([field.sample(mask.shape, rng)[None]], [mask]).fit()
    expected = field.spectrum((16, 16), half=True) / field.covariance()[0, 0]
    np.testing.assert_allclose(found.spectrum((16, 16)), expected, rtol=0.2)
    assert Correlogram.of([rng.standard_normal((1, 200, 200))], [mask]).fit() is None


@pytest.mark.parametrize(("side", "limit"), [(1, 0.5), (-1, 0.5), (1, 40)])
def test_clipped_values_are_drawn_from_the_tail(side, limit):
    draws = draw_beyond(np.full(4000, limit), side, 0.0, 2.0, np.random.default_rng(0))
    bounds = (limit / 2, np.inf) if side > 0 else (-np.inf, limit / 2)
    assert stats.kstest(draws, stats.truncnorm(*bounds, scale=2).cdf).pvalue > 0.01
    assert stats.kstest(draws, stats.truncnorm(*np.multiply(bounds, 2 / 2.4), scale=2.4).cdf).pvalue < 0.01


def test_clipped_pixels_and_a_tempered_instrument_match_enumeration():
    rng, mask, prior = np.random.default_rng(0), np.ones((3, 3), bool), Prior.nearest(2, 0.4)
    levels, sds = np.array([[0.0], [1]]), np.array([[0.3], [0.6]])
    values = rng.uniform(0, 0.6, (1, 3, 3)).astype(np.float32)
    sides = np.array([[1, 0, 0], [0, -1, 0], [1, 0, 0]], np.int8)
    instrument = Instrument(levels, sds**2 / 2, np.arange(2), np.zeros(2), prior, (0.0, 0.0)).tempered(0.5)
    seen = instrument.observe(Scan(values, mask, clipped=sides), np.zeros((3, 3), np.uint8))
    found = exact.batches_of_probabilities(Posterior([seen], 2).chain([seen.start], rng))
    states, normal = exact.all_labellings(mask, 2), stats.norm(levels[..., None], sds[..., None])

    def error(logs):
        likelihood = np.where(states, logs[1], logs[0]).sum((1, 2))
        weights = likelihood + exact.log_prior(states, prior.shells, prior.weights)
        return exact.worst_z_score(found, exact.marginals(states, weights, 2))

    censored = np.choose(sides + 1, [normal.logcdf(values), normal.logpdf(values), normal.logsf(values)])
    assert error(censored) < 5 < error(normal.logpdf(values))


@quick
@given(st.integers(2, 3), st.integers(0, 99))
def test_a_flat_field_is_the_same_at_points_in_a_tile_and_in_the_whole(ndim, seed):
    rng, terms, shape = np.random.default_rng(seed), {2: 15, 3: 35}[ndim], (5, 7, 6)[:ndim]
    field = FlatField(np.eye(1, terms) + rng.normal(0, 0.02, (1, terms)), rng.normal(0, 1, (1, terms)))
    scan = Scan(rng.normal(size=(1, *shape)).astype(np.float32), np.ones(shape, bool), (0,) * ndim, shape)
    whole, window = field.even(scan).values, tuple(slice(rng.integers(3), 5) for _ in shape)
    np.testing.assert_allclose(field.even(scan.crop(window)).values, whole[:, *window], atol=1e-4)
    points = Points(shape, np.indices(shape).reshape(ndim, -1), scan.values.reshape(1, -1), np.ones(whole.size))
    np.testing.assert_allclose(field.even_points(points).values.ravel(), whole.ravel(), atol=1e-4)


@quick
@given(st.lists(st.integers(1, 9), min_size=2, max_size=3), st.integers(0, 99))
def test_diffusion_keeps_the_sum_and_crosses_no_edge(shape, seed):
    rng = np.random.default_rng(seed)
    regions, values = rng.integers(2, size=shape), rng.random((2, *shape))
    links = [rng.random(shape) * (regions == np.roll(regions, -1, axis)) for axis in range(len(shape))]
    spread = Diffusion(links)(values, 3)
    np.testing.assert_allclose(spread[:, regions == 1].sum(1), values[:, regions == 1].sum(1), rtol=1e-4)
    assert np.square(spread).sum() < np.square(values).sum() or not any(np.diff(regions, axis=0).ravel() == 0)


def test_diffusion_reaches_as_far_as_it_is_asked_to():
    spot = np.zeros((1, 81, 81))
    spot[0, 40, 40] = 1
    spread = Diffusion([np.ones((81, 81))] * 2)(spot, 5)[0]
    assert [spread.sum(axis) @ (np.arange(81) - 40) ** 2 for axis in (0, 1)] == pytest.approx([25, 25], rel=0.01)
