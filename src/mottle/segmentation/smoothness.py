"""The prior over labels: the one that learning starts from, and the one that predicts the image best."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy import ndimage

from mottle.core.filters import blurred
from mottle.core.lattice import Shell, nearest_neighbours, neighbour_shells
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.prior.pseudolikelihood import fit_weights, prior_of_shapes, sample_neighbourhoods
from mottle.segmentation.fitting import Fit
from mottle.segmentation.model import Model, Prior
from mottle.segmentation.posterior import Labels, Posterior, completed
from mottle.segmentation.scan import Scan

_REACH = {2: 10, 3: 6}
_MOST_TRIALS = 8
_MOST_REFUND = 0.77
_MOST_SPECKLE = 0.02
_RARE = 0.1


@dataclass(frozen=True)
class _Trial:
    error: float
    model: Model
    draw: Labels


def first_prior(ndim: int, spacing: Sequence[float] | None, options: Options) -> Prior:
    """The prior of rounded shapes a few pixels across, unless the options fix another."""
    if options.smoothness is not None:
        return Prior(nearest_neighbours(ndim), np.array([options.smoothness]))
    return _rounded_prior((1.0,) * ndim if spacing is None else tuple(np.round(np.divide(spacing, min(spacing)), 1)))


@lru_cache
def _rounded_prior(steps: tuple[float, ...]) -> Prior:
    ndim, rng = len(steps), np.random.default_rng(0)
    shells = neighbour_shells(ndim, _REACH[ndim], steps)
    noise = rng.standard_normal((3, *[{2: 160, 3: 36}[ndim]] * ndim), np.float32)
    shapes = ndimage.gaussian_filter(noise, (0, *np.divide(3.5, steps)), mode="wrap").argmax(0).astype(np.uint8)
    return Prior(shells, prior_of_shapes([shapes], shells, 3, rng)[0])


def learn_prior(
    scans: Sequence[Scan], model: Model, labels: Labels, rng: np.random.Generator, workers: Workers
) -> Model:
    """The weights of the labels' own shapes, then softer, stiffer or tauter ones, while they predict better.

    A prior learned from labels that follow the noise would let them follow it further. The first prior
    stays unless it is beaten.
    """
    shells, classes, seed = model.prior.shells, len(model.levels), rng.integers(2**32)

    rarest = max(Fit(model, labels).shares().min(), 1e-5)

    def trial(weights: np.ndarray, bias: np.ndarray) -> _Trial:
        return _try(
            scans,
            replace(model, prior=_without_speckle(taut(Prior(shells, weights), _MOST_REFUND), rarest), bias=bias),
            labels,
            np.random.default_rng(seed),
            workers,
        )

    def of_own_draw(last: _Trial) -> _Trial:
        return trial(*fit_weights(sample_neighbourhoods(last.draw, shells, classes, rng)))

    def moved(tension: float, factor: float) -> Callable[[_Trial], _Trial]:
        return lambda last: trial(factor * last.model.prior.weights + tension * _tension(shells), last.model.bias)

    best = min(
        trial(model.prior.weights, model.bias),
        trial(*prior_of_shapes(labels, shells, classes, rng)),
        key=lambda own: own.error,
    )
    if np.isfinite(model.most_power):  # with the noise understated, the criterion would reward following it
        return best.model
    margin, trials = 1e-3 * sum(int(scan.mask.sum()) for scan in scans), 2
    for alternatives in [of_own_draw], [moved(0.35, 1), moved(-0.35, 1)], [moved(0, 0.8)]:
        start = best
        for move in alternatives:
            while trials < _MOST_TRIALS:
                trials += 1
                if (candidate := move(best)).error > best.error - margin:
                    break
                best = candidate
            if best is not start:
                break
    return best.model


def taut(prior: Prior, refund: float) -> Prior:
    """The prior with its negative weights held to a share of what a boundary costs, so that it cannot meander."""
    charges = prior.weights * [np.linalg.norm(shell, axis=1).sum() for shell in prior.shells]
    limit = refund * charges[charges > 0].sum() / max(-charges[charges < 0].sum(), 1e-9)
    return Prior(prior.shells, np.where(charges < 0, min(limit, 1), 1) * prior.weights)


def _without_speckle(prior: Prior, rarest: float) -> Prior:
    """A prior stiff enough that lone pixels add little to a rare phase. They cost a prediction next to nothing."""
    if rarest > _RARE:
        return prior
    lone_cost = 2 * prior.weights @ [len(shell) for shell in prior.shells]
    return Prior(prior.shells, prior.weights * np.clip(-np.log(_MOST_SPECKLE * rarest) / max(lone_cost, 1e-9), 1, 1.8))


def _tension(shells: Sequence[Shell]) -> np.ndarray:
    """Equal weights that charge a flat boundary about what a nearest-neighbour weight of 1 does."""
    lengths = np.linalg.norm([offset for shell in shells for offset in shell], axis=1)
    return np.full(len(shells), len(shells[0][0]) / lengths.sum())


def _try(scans: Sequence[Scan], model: Model, labels: Labels, rng: np.random.Generator, workers: Workers) -> _Trial:
    """The deviance information criterion, which is Stein's estimate of the error in predicting a second exposure.

    It is the deviance of the mean image plus twice the images' spread about it, here measured between two chains.
    """
    posterior, sweeps = Posterior(scans, model), 30

    def run(stream: np.random.Generator) -> tuple[list[np.ndarray], Labels]:
        chain = posterior.chain(labels, stream)
        posterior.anneal(chain, 40)
        shares = model.levels.T.astype(np.float32) / sweeps
        return [np.tensordot(shares, own, 1) for own in posterior.visit(chain, sweeps)], chain.labels

    means, draws = zip(*workers.map(run, rng.spawn(2)), strict=True)
    total = 0.0
    for scan, own, first, second, one, other in zip(scans, labels, *means, *draws, strict=True):
        mean = blurred((first + second) / 2, model.blur, scan.mask)
        total += model.coupling.deviance((completed(scan, model, own, mean, rng) - mean) * scan.mask)
        total += model.coupling.deviance(
            blurred(model.painting(one) - model.painting(other), model.blur, scan.mask) * scan.mask
        )
    return _Trial(total, model, draws[0])
