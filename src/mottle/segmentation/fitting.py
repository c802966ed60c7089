"""Learning a model on patches, by alternating between labels and everything else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.evidence.options import Options
from mottle.kernels.records import OUTSIDE
from mottle.prior.pseudolikelihood import prior_of_shapes
from mottle.segmentation.imaging import fit_levels_and_blur, fit_noise
from mottle.segmentation.model import Model, Prior
from mottle.segmentation.posterior import Labels, Posterior, most_visited
from mottle.segmentation.scan import Scan
from mottle.segmentation.starts import Mixture

_FIRST_BLUR = 0.5
_SWEEPS = 20
# Noise over contrast, and the factor on the first prior, which in 3D would outweigh weak evidence and erode a phase.
_SOFTER_IN_NOISE = (0.35, 1.0), (1.0, 0.7)
_MOST_GROWTH = 1.15
_POLISHING_ROUNDS, _MOST_POLISH = 6, 0.1


@dataclass(frozen=True, eq=False)
class Fit:
    """A model in the making, with its most probable labels."""

    model: Model
    labels: Labels
    rounds: int = 0
    least_variance: float = np.inf  # of the noise, in any round so far

    def shares(self) -> np.ndarray:
        counts = np.sum([np.bincount(own.ravel(), minlength=OUTSIDE + 1) for own in self.labels], axis=0)
        return counts[: len(self.model.levels)] / counts[:OUTSIDE].sum()


def first_labels(scan: Scan, smooth: np.ndarray, mixture: Mixture, owners: np.ndarray) -> np.ndarray:
    """Each pixel's likeliest class in the smoothed image, among those that paint and prior allow."""
    scores = mixture.scores(smooth)
    if scan.log_prior is not None:
        scores += scan.log_prior[owners]
    if scan.painted is not None:
        for score, owner in zip(scores, owners, strict=True):
            score[(scan.painted > 0) & (scan.painted != owner + 1)] = -np.inf
    return most_visited(scores, scan.mask)


@dataclass(frozen=True, eq=False)
class Learner:
    """The patches, and the steps that improve a fit to them."""

    scans: Sequence[Scan]
    smooth: Sequence[np.ndarray]
    prior: Prior
    options: Options

    def thresholded(self, mixture: Mixture, owners: np.ndarray) -> Labels:
        return [first_labels(*own, mixture, owners) for own in zip(self.scans, self.smooth, strict=True)]

    def start(self, mixture: Mixture, owners: np.ndarray, rng: np.random.Generator, width: float = _FIRST_BLUR) -> Fit:
        ndim = self.scans[0].mask.ndim
        blur = self.options.blur_variances(ndim) or (width * (len(owners) > 1),) * ndim
        variances = np.full(mixture.levels.shape, mixture.variance)
        model = Model(mixture.levels, variances, owners, np.zeros(len(owners)), self.prior, blur)
        labels = self.thresholded(mixture, owners)
        model = fit_noise(self.scans, model, labels, self.options, rng, limit=2)
        if ndim == 3 and self.options.smoothness is None and model.contrast():
            softer = np.interp(np.sqrt(model.variances.mean()) / model.contrast(), *_SOFTER_IN_NOISE)
            model = replace(model, prior=Prior(self.prior.shells, softer * self.prior.weights))
        return Fit(model, labels)

    def sharp_start(self, mixture: Mixture, owners: np.ndarray, rng: np.random.Generator) -> Fit:
        """A start that reads each pixel alone, with no blur."""
        fit = replace(self, smooth=[scan.values for scan in self.scans]).start(mixture, owners, rng, 0)
        model = fit_levels_and_blur(
            self.scans, fit.model, fit.labels, replace(self.options, blur=np.sqrt(fit.model.blur).tolist()), rng
        )
        return replace(fit, model=fit_noise(self.scans, model, fit.labels, self.options, rng, limit=1))

    def with_own_prior(self, fit: Fit, rng: np.random.Generator) -> Fit:
        if self.options.smoothness is not None:
            return fit
        weights, bias = prior_of_shapes(fit.labels, self.prior.shells, len(fit.model.levels), rng)
        return replace(fit, model=replace(fit.model, prior=Prior(self.prior.shells, weights), bias=bias))

    def improve(self, fit: Fit, rounds: int, rng: np.random.Generator) -> Fit:
        """Up to `rounds` more rounds; fewer if the model has settled.

        They use the most probable labels and not a draw. Under a poor prior a draw's speckle, which the
        image does not show, would pass for blur, and wider blur would then allow more speckle.
        """
        for _ in range(rounds):
            before, fit = fit.model, self._round(fit, rng)
            if fit.rounds > 3 and _settled(before, fit.model):
                break
        return fit

    def polish(self, fit: Fit, rng: np.random.Generator) -> Fit:
        """Levels and blur from draws, now that the prior is fit to make them.

        The most probable labels follow the noise a little, and so understate the blur.
        """
        model, draw = fit.model, fit.labels
        for _ in range(_POLISHING_ROUNDS if any(model.blur) else 0):
            posterior = Posterior(self.scans, model)
            chain = posterior.chain(draw, rng)
            chain.advance(_SWEEPS)
            before, draw = model, chain.labels
            model = fit_levels_and_blur(self.scans, model, draw, self.options, rng)
            if np.abs(model.levels - fit.model.levels).max() > _MOST_POLISH * fit.model.contrast():
                return fit  # the draws are too speckled to be trusted
            if _settled(before, model, 0.01):
                break
        return self._round(replace(fit, model=model, labels=draw), rng, levels=False)

    def _round(self, fit: Fit, rng: np.random.Generator, levels: bool = True) -> Fit:
        posterior = Posterior(self.scans, fit.model)
        chain = posterior.chain(fit.labels, rng)
        if fit.rounds in (0, 2):
            posterior.anneal(chain, 2 * _SWEEPS)
        counts = posterior.visit(chain, _SWEEPS)
        labels = [most_visited(own, scan.mask) for own, scan in zip(counts, self.scans, strict=True)]
        model = fit_levels_and_blur(self.scans, fit.model, labels, self.options, rng) if levels else fit.model
        # Noise that is granted too much power too early hides the phases for good, so its cap rises slowly.
        model = fit_noise(self.scans, model, labels, self.options, rng, min(3.0 ** (fit.rounds + 1), model.most_power))
        variance, before = float(model.variances.mean()), fit.model.correlation
        if before and before.ceiling > 2 and variance > _MOST_GROWTH * fit.least_variance:
            # The prior is wearing real features away, and the noise that inherits them weakens the image further.
            cap = max(before.ceiling / 3, 2.0)
            held = replace(fit.model, correlation=replace(before, ceiling=cap), most_power=cap)
            return replace(fit, model=held, rounds=fit.rounds + 1)
        return Fit(model, labels, fit.rounds + 1, min(variance, fit.least_variance))


def _settled(before: Model, after: Model, blur: float = 0.04) -> bool:
    ceilings = [1.0 if model.correlation is None else model.correlation.ceiling for model in (before, after)]
    return bool(
        np.abs(after.levels - before.levels).max() <= 0.006 * after.contrast()
        and np.abs(np.sqrt(after.blur) - np.sqrt(before.blur)).max() < blur
        and ceilings[1] < 1.2 * ceilings[0]
    )


def without(fit: Fit, lost: int) -> Fit:
    """The fit with one class's pixels given to the class of the nearest level."""
    kept = np.delete(np.arange(len(fit.model.levels)), lost)
    table = np.full(OUTSIDE + 1, OUTSIDE, np.uint8)
    table[kept] = range(len(kept))
    table[lost] = np.linalg.norm(fit.model.levels[kept] - fit.model.levels[lost], axis=1).argmin()
    return Fit(fit.model.keeping(kept), [table[own] for own in fit.labels], fit.rounds)
