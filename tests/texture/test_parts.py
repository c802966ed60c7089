import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from mosaics import FIELDS, mosaic
from scipy import ndimage, stats

from mottle.core import pyramid
from mottle.core.filters import blurred, point_spread
from mottle.core.validation import as_image
from mottle.evidence.texture import descent, predictors
from mottle.evidence.texture.layers import Filters, Layer
from mottle.evidence.texture.minimiser import best_labels
from mottle.evidence.texture.plain import Fields
from mottle.evidence.texture.stack import Stack
from mottle.gmrf import GMRF

quick = settings(derandomize=True, max_examples=25, deadline=None)
shapes = st.lists(st.integers(1, 13), min_size=2, max_size=3).map(tuple)


@quick
@given(shapes, st.integers(0, 10**6))
def test_pooling_is_the_adjoint_of_spreading(shape, seed):
    rng = np.random.default_rng(seed)
    block, fine = tuple(2 ** rng.integers(3, size=len(shape))), rng.normal(size=(2, *shape))
    coarse = rng.normal(size=pyramid.binned(fine, block).shape)
    assert np.vdot(pyramid.binned(fine, block), coarse) == pytest.approx(
        np.vdot(fine, pyramid.spread(coarse, block, shape))
    )


@quick
@given(shapes, st.floats(0.1, 9), st.booleans())
def test_blur_matches_scipy(shape, variance, mirrored):
    values = expected = np.random.default_rng(0).normal(size=shape).astype(np.float32)
    for axis in np.flatnonzero(np.array(shape) > 1):
        expected = ndimage.correlate1d(
            expected, point_spread(variance), axis, mode="reflect" if mirrored else "constant"
        )
    assert blurred(values, [variance] * len(shape), mirrored=mirrored) == pytest.approx(expected, abs=1e-5)


def test_interpolation_keeps_a_ramp_in_place():
    ramp = np.add.outer(np.arange(32.0), 2 * np.arange(32.0))
    found = pyramid.interpolated(pyramid.binned(ramp, (4, 2)) / 8, (4, 2), ramp.shape)
    assert found[4:-4, 4:-4] == pytest.approx(ramp[4:-4, 4:-4])


def test_levels_tend_to_cubes_and_spare_thin_axes():
    assert pyramid.Pyramid.following((64, 256, 256), (4, 1, 1), 3).blocks[1:] == ((1, 2, 2), (1, 4, 4), (2, 8, 8))
    assert pyramid.Pyramid.following((3, 256, 256), (1, 1, 1), 2).blocks[2] == (1, 4, 4)


@pytest.mark.parametrize("squared", [True, False])
@pytest.mark.parametrize(("shape", "block"), [((9, 21), (2, 4)), ((5, 6, 7), (2, 1, 2))])
def test_filter_responses_match_a_plain_sum(shape, block, squared):
    rng = np.random.default_rng(0)
    layer = Layer(rng.normal(size=(2, *shape)), rng.uniform(0.1, 1, shape).astype(np.float32), 2)
    taps = np.column_stack([rng.integers(2, size=6), rng.integers(-2, 3, (6, len(shape)))])
    filters = Filters(taps, rng.normal(size=(3, 7)))
    padded = np.pad(layer.values, [(0, 0)] + [(2, 2)] * len(shape), "reflect")
    seen = [padded[c][tuple(slice(2 + r, 2 + r + n) for r, n in zip(at, shape, strict=True))] for c, *at in taps]
    seen = np.array([*seen, np.ones(shape)])
    expected = pyramid.binned(np.abs(np.tensordot(filters.weights, seen, 1)) ** (1 + squared) * layer.share, block)
    assert layer.responses(filters, block, squared=squared) == pytest.approx(expected, rel=1e-4, abs=1e-4)
    assert layer.design(taps, np.arange(seen[0].size)) == pytest.approx(seen.reshape(7, -1))


def test_predictors_recover_a_process_and_give_its_density():
    noise = stats.t(predictors.TAILS).rvs((70, 70), random_state=0)
    image = noise.copy()
    for column in range(1, 70):
        image[:, column] += 0.6 * image[:, column - 1]
    layer, taps = (
        Layer(2 * image[None], np.ones((70, 70), np.float32), 1),
        predictors.causal_taps(np.eye(2, dtype=int), 1),
    )
    design = layer.design(taps, np.flatnonzero(np.indices(image.shape).all(0)))
    fitted = predictors.fit_predictors(taps, [design], design @ design.T / design.shape[1])
    assert fitted.weights[0] == pytest.approx([0.5, 0, -0.3, 0], abs=0.025)
    exact = Filters(taps, np.array([[0.5, 0, -0.3, 0]]))
    gap = predictors.log_likelihoods(exact, layer, (1, 1))[0] - stats.t(predictors.TAILS).logpdf(noise)
    assert np.ptp(gap[:, 1:]) < 1e-4


def test_best_labels_reach_the_least_energy_of_full_enumeration():
    inside, free = np.ones((2, 3, 4), bool)
    inside[0, 0] = free[0, 0] = free[1, 2] = free[2, 3] = False
    betas, states = np.array([0.5, 0.9]), np.zeros((3**9, 3, 4), int)
    states[:, free], states[:, 1, 2] = list(itertools.product(range(3), repeat=9)), 2

    def energy(labels, costs):
        total = (costs[labels, *np.indices((3, 4))] * free).sum((-1, -2))
        total += betas[0] * ((labels[..., 1:, :] != labels[..., :-1, :]) & inside[1:] & inside[:-1]).sum((-1, -2))
        return total + betas[1] * ((labels[..., 1:] != labels[..., :-1]) & inside[:, 1:] & inside[:, :-1]).sum((-1, -2))

    excess, greedy = [], []
    for costs in np.random.default_rng(0).exponential(size=(20, 3, 3, 4)):
        least = energy(states, costs).min()
        excess.append(energy(best_labels(costs, betas, inside, free, states[0]), costs) - least)
        greedy.append(energy(np.where(free, costs.argmin(0), states[0]), costs) - least)
    assert np.mean(np.abs(excess) < 1e-5) >= 0.85
    assert np.mean(excess) < 0.03 * np.mean(greedy)


@pytest.mark.parametrize("level", [0, 1, 2])
def test_plain_costs_are_the_conditionals_of_the_derived_fields(level):
    fields = [GMRF(texture.theta, [[2 + k, 0.5], [0.5, 1]], [k, 3]) for k, texture in enumerate(FIELDS)]
    image = as_image(fields[0].sample((64, 64), rng=0), channel_axis=0)
    model = Fields(fields).suited_to([image])
    coarse = pyramid.binned(image.data, (2**level,) * 2) / 4**level
    derived = [texture.coarsen(level, 2, averaging=True) for texture in fields]
    expected = -np.array([texture.log_conditionals(coarse) for texture in derived]) / 2
    found = model.energy(Stack(image, model.view), level).costs
    assert found[:, 1:-1, 1:-1] == pytest.approx(np.minimum(expected - expected.min(0), 3)[:, 1:-1, 1:-1], abs=2e-3)


def test_only_doubtful_pixels_are_revisited():
    fields = [GMRF(texture.theta, texture.variance * 9**k) for k, texture in enumerate(FIELDS)]
    data, truth = mosaic((256, 256), fields)
    image = as_image(data)
    model = Fields(fields).suited_to([image])
    found = descent.descend(Stack(image, model.view), model, 2)
    assert found.free.mean() < 0.3
    assert np.mean(found.labels != truth) < 0.01
    wrong = found.labels != truth
    assert wrong[~found.free].mean() < 0.1 * wrong[found.free].mean()
