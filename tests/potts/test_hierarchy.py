"""The whole hierarchy against forward simulation by enumeration. Each test has a control that must fail."""

from dataclasses import replace

import numpy as np
import pytest
from exact import all_labellings, log_prior
from scipy import special, stats

from mottle import potts
from mottle.core.lattice import nearest_neighbours
from mottle.engine import Workers
from mottle.potts.clusters import move_clusters
from mottle.potts.graph import Graph
from mottle.potts.observations import Observations

MASKS = [np.ones((2, 3), bool), np.array([[1, 1], [1, 1], [0, 1]], bool)]
MODEL = potts.HierarchicalPotts(
    potts.LearnedLevels(mean=[0, 1, 2], sd=0.4),
    potts.ConjugatePrior(n0=2, u0=2),
    potts.InverseGamma(shape=6, scale=5, per_level=True),
    partition="exact",
)


class Forward:
    """Draws from the joint distribution that `MODEL` stands for, written straight from the paper."""

    def __init__(self, rng):
        self.rng, self.beta = rng, np.linspace(0.002, 5.998, 1500)
        self.states = [all_labellings(mask, 3) for mask in MASKS]
        self.pairs = [log_prior(states, nearest_neighbours(2), [1]) for states in self.states]
        energy, half = 2 * self.pairs[0] - 7, self.beta / 2
        self.chances = special.softmax(2 * (2 * half - special.logsumexp(np.outer(half, energy), axis=1)))

    def truth(self):
        beta = self.rng.choice(self.beta, p=self.chances)
        weights = [np.cumsum(np.exp(beta * pairs)) for pairs in self.pairs]
        labels = [s[np.searchsorted(w, self.rng.random() * w[-1])] for s, w in zip(self.states, weights, strict=True)]
        return beta, labels, self.rng.normal([0, 1, 2], 0.4), 5 / self.rng.gamma(6, size=3)

    def images(self, labels, levels, variances):
        return [self.rng.normal(levels[own % 3], np.sqrt(variances[own % 3])) for own in labels]


GRAPHS = [Graph.of(mask.shape, mask) for mask in MASKS]


def statistics(beta, labels, levels, variances):
    pairs = [graph.agreeing(own) for graph, own in zip(GRAPHS, labels, strict=True)]
    return [beta, beta**2, *pairs, beta * pairs[1], np.mean(labels[0] == 0), *levels, *levels**2, *np.log(variances)]


def geweke_score(forward, expected, spoil, steps):
    """Alternating the sampler with fresh data must leave the prior as it is."""
    observed = Observations(forward.images(*forward.truth()[1:]), MASKS, None)
    (chain,) = MODEL.chains(observed, spoil(MODEL.conditional(observed, Workers())), forward.rng, 1)
    seen = []
    for step in range(steps):
        levels, variances = (part.ravel() for part in chain.parameters[2:])
        state = chain.labels, observed.grey(levels), variances * observed.scale**2
        seen.append(statistics(chain.parameters.weights[0], *state))
        pixels = [observed.standard(image) for image in forward.images(*state)]
        chain.evidence.data[0] = chain.target.layout.pack(pixels, np.float32)
        if step % 4 == 0:
            move_clusters(chain, pixels)
        chain.advance(1)
    batches = np.reshape(seen, (30, -1, len(seen[0]))).mean(1)
    errors = np.hypot(stats.sem(batches), stats.sem(expected))
    return np.max(np.abs(batches.mean(0) - np.mean(expected, 0)) / errors)


def test_geweke():
    forward = Forward(np.random.default_rng(0))
    expected = [statistics(*forward.truth()) for _ in range(6000)]
    assert geweke_score(forward, expected, lambda right: right, 12_000) < 3.5
    # The control counts one agreeing pair too many, of some twenty-five.
    assert geweke_score(forward, expected, lambda right: replace(right, pull=right.pull + 1), 3000) > 3.5


def calibration_p_values(model, repeats):
    """Among the posterior's draws, the truth's rank must be uniform."""
    forward, ranks = Forward(np.random.default_rng(1)), []
    for _ in range(repeats):
        beta, labels, levels, variances = forward.truth()
        images = forward.images(labels, levels, variances)
        draws = model.sample(images, mask=MASKS, draws=980, warmup=50, chains=1, threads=1, rng=forward.rng).draws
        kept = {name: values[0, ::20] for name, values in draws.items()}
        total = sum(2 * graph.agreeing(own) - graph.pairs for graph, own in zip(GRAPHS, labels, strict=True))
        pairs = [
            (kept["beta"], beta),
            (kept["levels"][:, 0], levels[0]),
            (kept["noise_variance"][:, 1], variances[1]),
            (kept["energy"] + forward.rng.random(49), total + forward.rng.random()),
            (
                kept["fractions"][:, 0, 2] + forward.rng.random(49) / 7,
                np.mean(labels[0] == 2) + forward.rng.random() / 7,
            ),
        ]
        ranks.append([np.sum(drawn < true) + forward.rng.random() for drawn, true in pairs])
    return stats.kstest(np.divide(ranks, 50), "uniform").pvalue


def test_simulation_based_calibration():
    model = replace(MODEL, levels=replace(MODEL.levels, start=[0, 1, 2]))
    assert calibration_p_values(model, 400).min() > 0.005
    assert calibration_p_values(replace(model, noise=replace(model.noise, scale=7)), 100).min() < 0.005


@pytest.mark.parametrize(("n0", "u0"), [(1, 5), (3, -2), (2, 0)])
def test_proposition_2_1(n0, u0):
    """The prior mean of U is u0 when λ runs over all reals, and is not when λ >= 0."""
    half = np.linspace(-12, 12, 481)
    q = np.array([potts.log_partition((3, 2), 3, 2 * own, method="exact") for own in half]) - 7 * half
    energy = 2 * log_prior(all_labellings(np.ones((3, 2), bool), 3), nearest_neighbours(2), [1]) - 7
    given_half = np.exp(np.outer(half, energy) - q[:, None]) @ energy
    density = special.softmax(n0 * (u0 * half - q))
    assert density @ given_half == pytest.approx(u0, abs=1e-6)
    assert np.average(given_half, weights=density * (half >= 0)) > u0 + 0.02
