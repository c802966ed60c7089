"""The sampler against enumeration, and against its plain twin."""

import exact
import numpy as np
import pytest
from scipy import signal, stats

from mottle.core.lattice import neighbour_shells
from mottle.engine import Chain, Target, parameters_of, priors_of
from mottle.engine.counts import Conditionals, Visits

LIMIT = 5  # standard errors


def random_mask(shape, rng):
    mask = np.ones(shape, bool)
    mask.flat[rng.integers(mask.size)] = False
    return mask


def random_stencil(ndim, rng, side=3):
    spread = rng.uniform(0.2, 1, (side,) * ndim)
    return signal.correlate(spread, spread, method="direct") * 2 / np.sum(spread**2)


def apply(stencil, image):
    return signal.convolve(image, stencil, "full", "direct")[
        tuple(slice(n // 2, n // 2 + size) for n, size in zip(stencil.shape, image.shape, strict=True))
    ]


@pytest.mark.parametrize(
    ("shape", "phases", "channels", "reach"),
    [((3, 3), 3, 1, 1), ((3, 4), 2, 1, 10), ((2, 2, 2), 4, 2, 3), ((1, 4), 9, 1, 4)],
)
@pytest.mark.parametrize("counter", [Visits, Conditionals])
def test_independent_pixels_match_enumeration(shape, phases, channels, reach, counter):
    rng = np.random.default_rng(phases)
    mask, shells = random_mask(shape, rng), neighbour_shells(len(shape), reach)
    weights = np.append(0.8, rng.uniform(-0.4, 0.4, len(shells) - 1))
    levels, variances = rng.normal(size=(phases, channels)), rng.uniform(0.7, 2, (phases, channels))
    data, field, bias = rng.normal(size=(channels, *shape)), rng.normal(size=(phases, *shape)), rng.normal(size=phases)
    unary = stats.norm.logpdf(data[:, mask], levels[..., None], np.sqrt(variances)[..., None]).sum(1)
    unary += field[:, mask] + bias[:, None]
    states = exact.all_labellings(mask, phases)
    evidence = unary[states[:, mask], np.arange(mask.sum())].sum(1)

    target = Target([mask], shells, data=[data], field=[field])
    chain = Chain(target, [np.zeros(shape, np.uint8)], parameters_of(1, weights, levels, variances, bias), rng)
    found = exact.batches_of_probabilities(chain, counter=counter)

    def error(weights):
        return exact.worst_z_score(
            found, exact.marginals(states, evidence + exact.log_prior(states, shells, weights), phases)
        )

    assert error(weights) < LIMIT < error(0.8 * weights)


@pytest.mark.parametrize(("shape", "phases", "reach"), [((3, 3), 3, 5), ((2, 2, 3), 2, 3)])
@pytest.mark.parametrize("counter", [Visits, Conditionals])
def test_coupled_pixels_match_enumeration(shape, phases, reach, counter):
    rng = np.random.default_rng(phases)
    mask, shells = random_mask(shape, rng), neighbour_shells(len(shape), reach)
    weights, levels = rng.uniform(-0.2, 0.6, len(shells)), np.arange(phases)[:, None]
    stencil = random_stencil(len(shape), rng)
    linear = apply(stencil, rng.uniform(0, phases - 1, shape) * mask)
    states = exact.all_labellings(mask, phases)
    images = states[:, mask]
    matrix = np.array([apply(stencil, unit.reshape(shape))[mask] for unit in np.eye(mask.size)[mask.ravel()]])

    target = Target([mask], shells, support=stencil != 0)
    chain = Chain(target, [np.zeros(shape, np.uint8)], parameters_of(1, weights, levels), rng)
    exact.couple(chain, stencil, [linear[None]])
    found = exact.batches_of_probabilities(chain, counter=counter)

    def error(matrix):
        evidence = images @ linear[mask] - np.sum(images @ matrix * images, 1) / 2
        return exact.worst_z_score(
            found, exact.marginals(states, evidence + exact.log_prior(states, shells, weights), phases)
        )

    assert error(matrix) < LIMIT < error(0.95 * matrix)


@pytest.mark.parametrize("counter", [Visits, Conditionals])
def test_resting_sites_match_enumeration_once_their_choice_is_fixed(counter):
    rng = np.random.default_rng(0)
    mask, shells, stencil = np.ones((3, 3), bool), neighbour_shells(2, 2), random_stencil(2, rng)
    weights, linear = [0.6, 0.2], apply(stencil, rng.uniform(0, 1, mask.shape))
    states = exact.all_labellings(mask, 2)
    evidence = [np.sum(state * (linear - apply(stencil, state) / 2)) for state in states]
    expected = exact.marginals(states, evidence + exact.log_prior(states, shells, weights), 2)

    target = Target([mask], shells, support=stencil != 0)
    chain = Chain(target, [np.zeros(mask.shape, np.uint8)], parameters_of(1, weights, [[0], [1]]), rng)
    exact.couple(chain, stencil, [linear[None]])
    chain.find_calm(0.2)
    still_choosing = exact.batches_of_probabilities(chain, counter=counter)
    while not 3 <= np.count_nonzero(chain.state.resting) <= 6:
        chain.advance(1)
    chain.find_calm(0)
    fixed = exact.batches_of_probabilities(chain, counter=counter)
    assert exact.worst_z_score(fixed, expected) < LIMIT < exact.worst_z_score(still_choosing, expected)


def test_levels_and_noise_match_numerical_integration():
    rng = np.random.default_rng(3)
    mask, shells, data = np.ones((2, 3), bool), neighbour_shells(2, 1), rng.normal([0, 0, 2], 0.5, (2, 3))
    start = parameters_of(1, 0.5, [[0], [2]])
    priors = priors_of(start, level_mean=start.levels, level_sd=0.6, noise="pooled", noise_shape=4, noise_scale=1)
    chain = Chain(Target([mask], shells, data=[data[None]]), [np.zeros((2, 3), np.uint8)], start, rng, priors)
    traces = [chain.advance(2000) for _ in range(30)]
    found = [[*trace.levels.mean((0, 2)), trace.variances.mean()] for trace in traces]

    def posterior_means(noise_shape):
        grid = np.meshgrid(np.linspace(-3, 3, 41), np.linspace(-1, 5, 41), np.geomspace(0.02, 8, 50))
        density = stats.norm.pdf(grid[0], 0, 0.6) * stats.norm.pdf(grid[1], 2, 0.6)
        density *= stats.invgamma.pdf(grid[2], noise_shape) * grid[2]
        pixels = np.array([[stats.norm.pdf(x, level, np.sqrt(grid[2])) for x in data.flat] for level in grid[:2]])
        states = exact.all_labellings(mask, 2)
        chances = np.exp(exact.log_prior(states, shells, [0.5]))
        density *= sum(c * pixels[z.ravel(), range(6)].prod(0) for c, z in zip(chances, states, strict=True))
        return [np.average(axis, weights=density) for axis in grid]

    assert exact.worst_z_score(found, posterior_means(4)) < LIMIT < exact.worst_z_score(found, posterior_means(4.5))


@pytest.mark.parametrize(
    ("shape", "phases", "reach"), [((37, 29), 3, 1), ((21, 40), 32, 10), ((7, 9, 8), 4, 6), ((17,) * 3, 2, 1)]
)
def test_a_sweep_equals_its_plain_twin(shape, phases, reach, monkeypatch):
    monkeypatch.setattr("mottle.engine.layout._RUN_SITES", 256)  # so that a small plane has several strips
    rng = np.random.default_rng(phases)
    mask, shells = rng.random(shape) < 0.9, neighbour_shells(len(shape), reach)
    data, levels = rng.normal(size=shape), rng.normal(size=phases)
    parameters = parameters_of(1, rng.normal(0.3, 0.3, len(shells)), levels[:, None], 0.5, rng.normal(size=phases))
    target = Target([mask], shells, data=[data[None]], free=[rng.random(shape) < 0.9])
    chain = Chain(target, [rng.integers(phases, size=shape)], parameters, rng)
    chain.advance(3)
    expected = exact.plain_sweep(chain, lambda labels, pixel: -((data[pixel] - levels) ** 2))
    chain.advance(1)
    np.testing.assert_array_equal(chain.labels[0], expected)


@pytest.mark.parametrize(("shape", "side"), [((30, 26), 3), ((12, 40), 10), ((6, 9, 7), 2)])
def test_a_coupled_sweep_equals_its_plain_twin(shape, side):
    rng = np.random.default_rng(side)
    stencil, levels = random_stencil(len(shape), rng, side), np.array([0, 0.7, 2])
    start = rng.integers(3, size=shape)
    linear, centre = apply(stencil, levels[start]), stencil.max()
    target = Target([np.ones(shape, bool)], neighbour_shells(len(shape), 2), support=stencil != 0)
    chain = Chain(target, [start], parameters_of(1, [0.5, -0.1], levels[:, None]), rng)
    exact.couple(chain, stencil, [np.zeros((1, *shape))])
    chain.advance(3)

    def log_likelihoods(labels, pixel):
        padded = np.pad(levels[labels], side - 1)
        gradient = linear[pixel] - np.sum(stencil * padded[tuple(slice(n, n + 2 * side - 1) for n in pixel)])
        change = levels - levels[labels[pixel]]
        return change * gradient - centre * change**2 / 2

    before, expected = chain.labels[0], exact.plain_sweep(chain, log_likelihoods)
    chain.advance(1)
    assert np.mean(before != expected) > 0.1
    np.testing.assert_array_equal(chain.labels[0], expected)
