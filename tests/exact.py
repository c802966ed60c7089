"""Slow, plain twins of the engine: full enumeration, and a sweep written site by site."""

from itertools import product
from types import SimpleNamespace

import numpy as np

from mottle.core.lattice import pair_slices
from mottle.engine import Plan, Workers, run
from mottle.engine.chain import Piece

WORD = 2**32 - 1


def all_labellings(mask, phases):
    """(state, *shape), with -1 outside the mask."""
    states = np.full((phases ** mask.sum(), *mask.shape), -1)
    states[:, mask] = list(product(range(phases), repeat=mask.sum()))
    return states


def log_prior(states, shells, weights):
    total = np.zeros(len(states))
    for shell, weight in zip(shells, weights, strict=True):
        for offset in shell:
            first, second = (states[:, *part] for part in pair_slices(offset))
            total += weight * ((first == second) & (first >= 0)).reshape(len(states), -1).sum(1)
    return total


def marginals(states, log_weights, phases):
    chances = np.exp(log_weights - log_weights.max())
    return np.array([np.tensordot(chances / chances.sum(), states == k, 1) for k in range(phases)])


def batches_of_probabilities(chain, batches=30, draws=1000):
    """Marginals from consecutive runs, which are as good as independent on a tiny lattice."""
    unjudged = SimpleNamespace(converged=True)
    return [run([chain], Plan(0, draws), Workers(), judge=lambda _: unjudged).probabilities[0] for _ in range(batches)]


def couple(chain, stencil, gradients):
    """Couple a chain of one channel, given b - Am for each whole image."""
    levels = np.append(chain.parameters.levels[:, 0], np.zeros(256))
    parts = enumerate(zip(chain.labels, gradients, strict=True))
    chain.couple(stencil, [Piece(image, (), levels[own][None], gradient) for image, (own, gradient) in parts])


def worst_z_score(batches, expected):
    """The largest error of the mean of independent batches, in units of its Monte Carlo error."""
    batches = np.asarray(batches, float)
    return np.max(np.abs(batches.mean(0) - expected) / (batches.std(0, ddof=1) / np.sqrt(len(batches)) + 1e-4))


def philox(counter, key):
    (a, b, c, d), (key_0, key_1) = counter, key
    for _ in range(10):
        first, second = 0xD2511F53 * a, 0xCD9E8D57 * c
        a, b, c, d = (second >> 32) ^ b ^ key_0, second & WORD, (first >> 32) ^ d ^ key_1, first & WORD
        key_0, key_1 = (key_0 + 0x9E3779B9) & WORD, (key_1 + 0xBB67AE85) & WORD
    return a, b, c, d


def uniform(address, step, key):
    word, lane = divmod(address % 64, 16)
    bits = philox((address // 64 * 16 + lane, 0, step, 0), (key & WORD, key >> 32))[word]
    return (bits >> 8 | 1) / 2**24


def visits(target):
    """(address, pixel) for each site of a one-image target, in the order of a sweep."""
    layout, run = target.layout, target.sites.run
    pixels = layout.pack([np.arange(target.masks[0].size).reshape(layout.shapes[0])], np.int64, -1)
    for _, start, end in [*layout.bands[::2], *layout.bands[1::2]]:
        for first, colour in product(range(start, end, run), range(layout.colours)):
            for address in range(colour * layout.slots + first, colour * layout.slots + min(first + run, end)):
                if target.sites.free[address]:
                    yield address, np.unravel_index(pixels[address], layout.shapes[0])


def plain_sweep(chain, log_likelihoods):
    """What `chain`'s next sweep should give. `log_likelihoods(labels, pixel)` has an entry for each phase."""
    labels, (weights, bias, _, _) = chain.labels[0], chain.parameters
    for address, pixel in visits(chain.target):
        scores = bias[0] + log_likelihoods(labels, pixel)
        for shell, weight in zip(chain.target.layout.shells, weights, strict=True):
            for other in np.concatenate([np.add(pixel, shell), np.subtract(pixel, shell)]):
                if (other >= 0).all() and (other < labels.shape).all() and labels[*other] < len(scores):
                    scores[labels[*other]] += weight
        cumulative = np.cumsum(np.exp(scores - scores.max()))
        labels[pixel] = np.sum(uniform(address, chain.steps, int(chain.state.key)) * cumulative[-1] > cumulative)
    return labels
