"""Slow, plain twins of the engine: full enumeration, and a sweep written site by site."""

from itertools import cycle, product
from types import SimpleNamespace

import numpy as np

from mottle.core.lattice import pair_slices
from mottle.engine import Plan, Workers, run
from mottle.engine.chain import Piece
from mottle.engine.counts import Visits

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


def batches_of_probabilities(chain, batches=30, draws=1000, counter=Visits):
    """Marginals from consecutive runs, which are as good as independent on a tiny lattice."""
    unjudged = SimpleNamespace(converged=True)
    plan = Plan(0, draws, counter=counter)
    return [run([chain], plan, Workers(), judge=lambda _: unjudged).probabilities[0] for _ in range(batches)]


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


def xoshiro(a, b, c, d):
    """xoshiro128+, as its authors wrote it."""
    while True:
        yield (a + d) & WORD
        shifted = (b << 9) & WORD
        c ^= a
        d ^= b
        b ^= c
        a ^= d
        c ^= shifted
        d = (d << 11 | d >> 21) & WORD


def band_uniforms(band, step, key):
    lanes = [xoshiro(*philox((band * 16 + lane, 0, step, 0), (key & WORD, key >> 32))) for lane in range(16)]
    return ((next(lane) >> 8 | 1) / 2**24 for lane in cycle(lanes))


def visits(target, step, key):
    """(pixel, uniform) for each free site of a one-image target, in the order of a sweep."""
    layout, run, plane = target.layout, target.sites.run, target.sites.planes[0]
    pixels = layout.pack([np.arange(target.masks[0].size).reshape(layout.shapes[0])], np.int64, -1)
    inside, bands = layout.pack(target.masks, bool), list(enumerate(layout.bands))
    for band, (_, start, end) in bands[::2] + bands[1::2]:
        uniforms = band_uniforms(band, step, key)
        slots = np.arange(start, end).reshape(-1, 64)
        depth, across = np.divmod(slots[:, 0] - start, plane)
        for strip, layer, colour in product(np.unique(across // run), np.unique(depth), range(layout.colours)):
            for vector in colour * layout.slots + slots[(across // run == strip) & (depth == layer)]:
                for address, uniform in zip(vector, uniforms, strict=False) if inside[vector].any() else ():
                    if target.sites.free[address]:
                        yield np.unravel_index(pixels[address], layout.shapes[0]), uniform


def rounded(weights, shells):
    """The weights as whole numbers of votes."""
    greatest, total = np.abs(weights).max(), np.abs(weights) @ [2 * len(shell) for shell in shells]
    vote = greatest / np.floor(32_000 * greatest / total)
    return np.round(weights / vote) * vote


def plain_sweep(chain, log_likelihoods):
    """What `chain`'s next sweep should give. `log_likelihoods(labels, pixel)` has an entry for each phase."""
    labels, (weights, bias, _, _) = chain.labels[0], chain.parameters
    weights = rounded(weights, chain.target.layout.shells)
    for pixel, uniform in visits(chain.target, chain.steps, int(chain.state.key)):
        scores = bias[0] + log_likelihoods(labels, pixel)
        for shell, weight in zip(chain.target.layout.shells, weights, strict=True):
            for other in np.concatenate([np.add(pixel, shell), np.subtract(pixel, shell)]):
                if (other >= 0).all() and (other < labels.shape).all() and labels[*other] < len(scores):
                    scores[labels[*other]] += weight
        cumulative = np.cumsum(np.exp(scores - scores.max()))
        labels[pixel] = np.sum(uniform * cumulative[-1] > cumulative)
    return labels
