"""Shading, and each image's gain and offset: a first guess that needs no labels, and a fit that uses them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage
from scipy.sparse import csgraph

from mottle.evidence.options import Options
from mottle.observation.shading import Shading, basis, exponents, fit_shading, gain_terms
from mottle.segmentation import starts
from mottle.segmentation.sketch import Points

_BINS = 160
_STEPS = 12
_FIRST_DEGREE = 2
_RIDGE = 0.02
_WIDEST_GAIN = 4
_LEAST_GAIN = 0.06  # nats a pixel; milder shading is left to the fit that has labels
_PIXELS_TO_A_FEATURE = {2: 150, 3: 600}


def guess_shading(
    points: Sequence[Points], masks: Sequence[np.ndarray], phases: int, options: Options, rng: np.random.Generator
) -> list[Shading]:
    """The shading that makes the histogram sharpest, if it is clearly sharper than with none."""
    channels, ndim = len(points[0].values), masks[0].ndim
    best = [Shading.none(channels)] * len(points)
    degree = _FIRST_DEGREE if options.shading is None else min(options.shading, _FIRST_DEGREE)
    apart = len(points) > 1 and options.gains is not False
    if degree == 0 and not apart:
        return best
    features = np.mean([mask.sum() for mask in masks]) / _PIXELS_TO_A_FEATURE[ndim]
    plain = _sharpness([own.values for own in points], points, phases, rng)
    forced = apart and (options.gains or _strangers(plain.shares))
    height, contrast = (-np.inf, -np.inf) if forced else (plain.height, plain.contrast)
    trials = [(own, level_first) for own in [0] * apart + [degree] * (degree > 0) for level_first in (True, False)]
    for own_degree, level_first in trials[:: 2 if forced else 1]:
        terms = [basis(mask.shape, own.pixels, own_degree) for own, mask in zip(points, masks, strict=True)]
        found = [_sharpen(terms, points, c, apart, level_first) for c in range(channels)]
        gain, offset = (np.stack(part, axis=1) for part in zip(*found, strict=True))
        gains = [1 + own @ t.T for own, t in zip(gain, terms, strict=True)]
        if any(np.any(own.min(1) <= own.max(1) / _WIDEST_GAIN) for own in gains):
            continue
        even = [(p.values - o @ t.T) / g for p, o, t, g in zip(points, offset, terms, gains, strict=True)]
        stretch = np.mean([np.average(np.log(g).sum(0), weights=p.weights) for g, p in zip(gains, points, strict=True)])
        sharpness = _sharpness(even, points, phases, rng)
        # Where the phases overlap, a chance excess of one of them looks like shading, hence the price of each term.
        reached = sharpness.height - stretch - _LEAST_GAIN - channels * terms[0].shape[1] / features
        if reached > height and sharpness.contrast > contrast:
            best = [Shading(own_degree, *own) for own in zip(gain, offset, strict=True)]
            height, contrast = reached + _LEAST_GAIN / 2, min(sharpness.contrast, plain.contrast)
    return best


class _Sharpness(NamedTuple):
    height: float  # the mean log density
    contrast: float  # the variance within a region over that within a peak; removing real structure lowers it
    shares: np.ndarray  # (image, K)


def _sharpness(
    values: Sequence[np.ndarray], points: Sequence[Points], phases: int, rng: np.random.Generator
) -> _Sharpness:
    """How well a mixture fits whose levels all images share.

    Each region has shares of its own, or a phase that gathers in one place would pass for shading.
    """
    cells = starts.gather(np.concatenate(values, axis=1)[:3], np.concatenate([own.weights for own in points]))
    mixture = starts.propose(cells, phases, rng)[0]
    heights, all_shares, spreads, classes = [], [], [], len(mixture.levels)
    for own, source in zip(values, points, strict=True):
        scores = mixture.scores(own[:3]) - mixture.log_shares[:, None]
        top = scores.max(0)
        densities, shares = np.exp(scores - top), np.exp(mixture.log_shares)[:, None]
        for _ in range(4):
            chances = shares * densities
            chances *= source.weights / chances.sum(0)
            sums = np.array([np.bincount(source.regions, row) for row in chances]) + 0.1 / classes
            shares = (sums / sums.sum(0))[:, source.regions]
        pointwise = top + np.log(np.sum(shares * densities, 0)) - np.square(own[:3]).sum(0) / (2 * mixture.variance)
        heights.append(np.average(pointwise, weights=source.weights))
        all_shares.append(shares.mean(1))
        means = np.bincount(source.regions, own[0]) / np.maximum(np.bincount(source.regions), 1)
        spreads.append(np.var(own[0] - means[source.regions]))
    height = np.mean(heights) - cells.centres.shape[1] * np.log(mixture.variance) / 2
    return _Sharpness(float(height), float(np.mean(spreads) / mixture.variance), np.array(all_shares))


def _strangers(shares: np.ndarray) -> bool:
    """Whether the images fall into groups with no grey level in common, which only their exposure can explain."""
    held = (shares > 0.03).astype(int)
    return bool(csgraph.connected_components(held @ held.T)[0] > 1)


def _sharpen(
    terms: Sequence[np.ndarray], points: Sequence[Points], channel: int, apart: bool, level_first: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Gains and offsets, (image, term), by Fisher scoring on the entropy of one channel's histogram.

    Strong shading hides the peaks, so with `level_first` it starts by evening out the values' mean and spread.
    """
    count = terms[0].shape[1]
    gain, offset = np.zeros((2, len(points), count))
    weights = [own.weights for own in points]
    means = np.array([np.average(t, axis=0, weights=w) for t, w in zip(terms, weights, strict=True)])
    for step in range(_STEPS):
        even = [
            (p.values[channel] - t @ o) / np.maximum(1 + t @ g, 0.25)
            for p, t, g, o in zip(points, terms, gain, offset, strict=True)
        ]
        if level_first and step == 0:
            moves = [(np.zeros(0), _trend(t, y)) for t, y in zip(terms, even, strict=True)]
        elif level_first and step == 1:
            centre = np.mean([y.mean() for y in even])
            spreads = [np.abs(y - centre) for y in even]
            usual = np.mean([spread.mean() for spread in spreads]) + 1e-9
            stretches = [_trend(t, np.minimum(spread / usual, 4) - 1) for t, spread in zip(terms, spreads, strict=True)]
            moves = [(stretch, -centre * stretch) for stretch in stretches]
        else:
            pulls = _pulls(even, weights)
            moves = [
                fit_shading(t, count, y - pull, pull, w, _RIDGE)
                for t, y, pull, w in zip(terms, even, pulls, weights, strict=True)
            ]
        for coefficients, move in zip((gain, offset), zip(*moves, strict=True), strict=True):
            coefficients[:, : len(move[0])] += move
            level = np.sum(coefficients * means, axis=1)
            coefficients[:, 0] -= level.mean() if apart else level
    return gain, offset


def _trend(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    return fit_shading(terms, 0, values, values, np.ones(len(values)), 0)[1]


def _pulls(values: Sequence[np.ndarray], weights: Sequence[np.ndarray]) -> list[np.ndarray]:
    """How far each value lies from the peak that it belongs to: the density's score over its information."""
    pooled = np.concatenate(values)
    low, high = np.quantile(pooled, [1e-3, 1 - 1e-3])
    masses, edges = np.histogram(pooled, _BINS, (low - 0.2, high + 0.2), weights=np.concatenate(weights))
    density = ndimage.gaussian_filter1d(masses, 2.5, mode="constant") + 1e-3 * masses.max()
    score = -np.gradient(np.log(density), edges[1] - edges[0])
    score /= np.average(score**2, weights=density)
    return [score[np.clip(((own - edges[0]) / (edges[1] - edges[0])).astype(int), 0, _BINS - 1)] for own in values]


@dataclass(frozen=True)
class Comparison:
    """Sampled pixels of one image, as recorded and as the labels predict them without shading."""

    shape: tuple[int, ...]
    pixels: tuple[np.ndarray, ...]
    recorded: np.ndarray  # (C, n)
    predicted: np.ndarray  # (C, n)
    chance: float  # the mean square that one useless term would explain


def refit_shading(sample: Comparison, contrast: float, alone: bool, options: Options) -> Shading:
    """The simplest shading that explains the difference, by the Bayesian information criterion."""
    channels, ndim = len(sample.recorded), len(sample.shape)
    change, weights = sample.recorded - sample.predicted, np.ones(sample.recorded.shape[1])
    constant = not alone and options.gains is not False
    degrees = [0, 2, 4] if options.shading is None else sorted({0, options.shading})
    all_terms = basis(sample.shape, sample.pixels, degrees[-1])
    if not constant:
        change = change - change.mean(1, keepdims=True)
    forced = options.shading or (options.gains and constant)
    best, lowest = Shading.none(channels), np.inf if forced else np.square(change).sum(0).mean()
    for degree in degrees:
        terms, gains = all_terms[:, : len(exponents(ndim, degree))], gain_terms(ndim, degree)
        fits = [
            fit_shading(terms, gains, *own, weights, _RIDGE * contrast**2 / 4)
            for own in zip(sample.predicted, change, strict=True)
        ]
        gain, offset = (np.array(part) for part in zip(*fits, strict=True))
        left = change - gain @ terms[:, :gains].T * sample.predicted - offset @ terms.T
        cost = np.square(left).sum(0).mean() + 6 * sample.chance * channels * (gains + terms.shape[1])
        if degree == 0 and (options.shading or not constant):
            # What a uniform gain would explain is the levels' error, and no evidence of shading.
            lowest = min(lowest, np.inf if forced else cost)
        elif (cost := cost + (0.015 * contrast) ** 2 * (1 + degree / 2)) < lowest:
            best, lowest = Shading(degree, gain, offset), cost
    return best
