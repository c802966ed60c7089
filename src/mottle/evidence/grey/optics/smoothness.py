"""The prior over labels that predicts the image best."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from mottle.core.filters import blurred
from mottle.engine import Workers
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.scan import Scan
from mottle.evidence.posterior import Labels, Posterior
from mottle.prior.pseudolikelihood import fit_weights, prior_of_shapes, sample_neighbourhoods

_MOST_TRIALS = 8
_SWEEPS = {2: (32, 16), 3: (16, 8)}  # to anneal and then to average, by dimension
_LEAST_GAIN = 1e-3  # in deviance a pixel


class _Trial(NamedTuple):
    error: float
    instrument: Instrument
    draw: Labels


def learn_prior(
    scans: Sequence[Scan],
    instrument: Instrument,
    labels: Labels,
    rarest: float,
    rng: np.random.Generator,
    workers: Workers,
) -> Instrument:
    """The weights of the labels' own shapes, then softer or stiffer ones, while they predict better.

    A prior learned from labels that follow the noise would let them follow it further. The first prior
    stays unless it is beaten. `rarest` is the share of the rarest class.
    """
    prior, classes, seed = instrument.prior, len(instrument.levels), rng.integers(2**32)

    def trial(weights: np.ndarray, bias: np.ndarray) -> _Trial:
        tried = replace(instrument, prior=prior.with_weights(weights).regularised(rarest), bias=bias)
        return _try(scans, tried, labels, np.random.default_rng(seed), workers)

    def of_draw(last: _Trial) -> _Trial:
        return trial(*fit_weights(sample_neighbourhoods(last.draw, prior.shells, classes, rng)))

    def moved(tension: float, factor: float) -> Callable[[_Trial], _Trial]:
        return lambda last: trial(
            factor * last.instrument.prior.weights + tension * prior.unit_tension, last.instrument.bias
        )

    firsts = trial(prior.weights, instrument.bias), trial(*prior_of_shapes(labels, prior.shells, classes, rng))
    best, trials = min(firsts, key=lambda tried: tried.error), 2
    margin = _LEAST_GAIN * sum(int(scan.mask.sum()) for scan in scans)
    for alternatives in [of_draw], [moved(0.35, 1), moved(-0.35, 1)], [moved(0, 0.8)]:
        start = best
        for move in alternatives:
            while trials < _MOST_TRIALS:
                trials += 1
                if (candidate := move(best)).error > best.error - margin:
                    break
                best = candidate
            if best is not start:
                break
    return best.instrument


def _try(
    scans: Sequence[Scan], instrument: Instrument, labels: Labels, rng: np.random.Generator, workers: Workers
) -> _Trial:
    """The deviance information criterion, which is Stein's estimate of the error in predicting a second exposure.

    It is the deviance of the mean image plus twice the images' spread about it, here measured between two chains.
    """
    observations = [instrument.observe(*pair) for pair in zip(scans, labels, strict=True)]
    annealing, sweeps = _SWEEPS[labels[0].ndim]
    posterior = Posterior(observations, len(instrument.levels))

    def run(stream: np.random.Generator) -> tuple[list[np.ndarray], Labels]:
        chain = posterior.chain(labels, stream)
        posterior.anneal(chain, annealing)
        shares = instrument.levels.T.astype(np.float32) / sweeps
        return [np.tensordot(shares, counts, 1) for counts in posterior.visit(chain, sweeps)], chain.labels

    means, draws = zip(*workers.map(run, rng.spawn(2)), strict=True)
    total = 0.0
    for scan, found, first, second, one, other in zip(scans, labels, *means, *draws, strict=True):
        mean = blurred((first + second) / 2, instrument.blur, scan.mask)
        spread = blurred(instrument.painting(one) - instrument.painting(other), instrument.blur, scan.mask)
        for left in instrument.completed(scan, found, mean, rng) - mean, spread:
            total += instrument.coupling.deviance(left * scan.mask)
    return _Trial(total, instrument, draws[0])
