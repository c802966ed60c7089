"""Learning the instrument on patches, by alternating between the labels and everything else."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.core.clustering import most_probable
from mottle.engine import Workers
from mottle.evidence.grey.optics.estimation import fit_levels_and_blur, fit_noise
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.optics.smoothness import learn_prior
from mottle.evidence.grey.scan import Scan
from mottle.evidence.grey.search.starts import Start
from mottle.evidence.options import Options
from mottle.evidence.posterior import Labels, Posterior
from mottle.kernels.records import OUTSIDE
from mottle.prior.pseudolikelihood import prior_of_shapes

_FIRST_BLUR = 0.5
# By dimension; a volume settles sooner. On generated images, more change neither the fit nor the error.
_ANNEALING, _SWEEPS = {2: 32, 3: 16}, {2: 14, 3: 8}
# Noise over contrast, and the factor on the first prior, which in 3D would outweigh weak evidence and erode a phase.
_SOFTER_IN_NOISE = (0.35, 1.0), (1.0, 0.7)
_POLISHING_ROUNDS, _MOST_POLISH = 6, 0.1


@dataclass(frozen=True, eq=False)
class Deconvolution:
    """An instrument in the making, with its patches and their most probable labels."""

    scans: Sequence[Scan]
    instrument: Instrument
    labels: Labels
    options: Options
    rounds: int = 0

    @classmethod
    def blurred(
        cls,
        scans: Sequence[Scan],
        start: Start,
        labels: Labels,
        blank: Instrument,
        options: Options,
        rng: np.random.Generator,
    ) -> "Deconvolution":
        """From a slight blur, and the prior of the `blank`."""
        ndim = labels[0].ndim
        blur = options.blur_variances(ndim) or (_FIRST_BLUR * (len(start.levels) > 1),) * ndim
        instrument = fit_noise(scans, _blank(start, blank, blur), labels, options, rng, limit=2)
        if ndim == 3 and options.smoothness is None and instrument.contrast:
            softer = np.interp(instrument.noise / instrument.contrast, *_SOFTER_IN_NOISE)
            instrument = replace(instrument, prior=blank.prior.with_weights(softer * blank.prior.weights))
        return cls(scans, instrument, labels, options)

    @classmethod
    def sharp(
        cls,
        scans: Sequence[Scan],
        start: Start,
        labels: Labels,
        blank: Instrument,
        options: Options,
        rng: np.random.Generator,
    ) -> "Deconvolution":
        """From no blur and the labels' own shapes, for features of a pixel or two, which the other takes for noise."""
        ndim = labels[0].ndim
        instrument = _blank(start, blank, options.blur_variances(ndim) or (0.0,) * ndim)
        instrument = fit_noise(scans, instrument, labels, options, rng, limit=1)
        if options.smoothness is None:
            weights, bias = prior_of_shapes(labels, blank.prior.shells, len(start.levels), rng)
            instrument = replace(instrument, prior=blank.prior.with_weights(weights), bias=bias)
        return cls(scans, instrument, labels, options, rounds=3)

    @property
    def shares(self) -> np.ndarray:
        return class_shares(self.labels, len(self.instrument.levels))

    def improved(self, rounds: int, rng: np.random.Generator) -> "Deconvolution":
        """After up to `rounds` more rounds; fewer if it has settled.

        They use the most probable labels and not a draw. Under a poor prior a draw's speckle, which the
        image does not show, would pass for blur, and wider blur would then allow more speckle.
        """
        fit = self
        for _ in range(rounds):
            before, fit = fit.instrument, fit._round(rng)
            if fit.rounds > 3 and _settled(before, fit.instrument, 0.04):
                break
        return fit

    def finished(self, rng: np.random.Generator, workers: Workers) -> "Deconvolution":
        """With the prior that predicts best, and then levels and blur from its draws."""
        fit = self
        if self.options.smoothness is None and len(self.instrument.levels) > 1 and not self.instrument.counting:
            learned = learn_prior(self.scans, self.instrument, self.labels, self.shares.min(), rng, workers)
            fit = replace(self, instrument=learned).improved(1, rng)
        return fit._polished(rng)

    def without(self, lost: int) -> "Deconvolution":
        """With one class's pixels given to the class of the nearest level."""
        levels = self.instrument.levels
        kept, table = np.delete(np.arange(len(levels)), lost), np.full(OUTSIDE + 1, OUTSIDE, np.uint8)
        table[kept] = range(len(kept))
        table[lost] = np.linalg.norm(levels[kept] - levels[lost], axis=1).argmin()
        return replace(self, instrument=self.instrument.keeping(kept), labels=[table[found] for found in self.labels])

    def _posterior(self, instrument: Instrument) -> Posterior:
        pairs = zip(self.scans, self.labels, strict=True)
        return Posterior([instrument.observe(scan, found) for scan, found in pairs], len(instrument.levels))

    def _polished(self, rng: np.random.Generator) -> "Deconvolution":
        """The most probable labels follow the noise a little, and so understate the blur. Draws do not."""
        instrument, draw = self.instrument, self.labels
        for _ in range(_POLISHING_ROUNDS if any(instrument.blur) else 0):
            chain = self._posterior(instrument).chain(draw, rng)
            chain.advance(_SWEEPS[draw[0].ndim])
            before, draw = instrument, chain.labels
            instrument = fit_levels_and_blur(self.scans, instrument, draw, self.options, rng)
            if np.abs(instrument.levels - self.instrument.levels).max() > _MOST_POLISH * self.instrument.contrast:
                return self  # the draws are too speckled to be trusted
            if _settled(before, instrument, 0.01):
                break
        return replace(self, instrument=instrument, labels=draw)._round(rng, levels=False)

    def _round(self, rng: np.random.Generator, levels: bool = True) -> "Deconvolution":
        instrument, posterior = self.instrument, self._posterior(self.instrument)
        chain, ndim = posterior.chain(self.labels, rng), len(instrument.blur)
        if self.rounds in (0, 2):
            posterior.anneal(chain, _ANNEALING[ndim])
        visits = zip(posterior.visit(chain, _SWEEPS[ndim]), self.scans, strict=True)
        labels = [np.where(scan.mask, most_probable(counts), np.uint8(OUTSIDE)) for counts, scan in visits]
        if levels:
            instrument = fit_levels_and_blur(self.scans, instrument, labels, self.options, rng)
        # Noise that is granted too much power too early hides the phases for good, so its cap rises slowly.
        instrument = fit_noise(self.scans, instrument, labels, self.options, rng, 3.0 ** (self.rounds + 1))
        return replace(self, instrument=instrument, labels=labels, rounds=self.rounds + 1)


def class_shares(labels: Labels, classes: int) -> np.ndarray:
    counts = np.sum([np.bincount(found.ravel(), minlength=OUTSIDE + 1) for found in labels], axis=0)
    return counts[:classes] / max(counts[:OUTSIDE].sum(), 1)


def _blank(start: Start, blank: Instrument, blur: tuple[float, ...]) -> Instrument:
    variances = np.full(start.levels.shape, 0.01)
    return replace(
        blank,
        levels=start.levels,
        variances=variances,
        owners=start.owners,
        bias=np.zeros(len(start.owners)),
        blur=blur,
    )


def _settled(before: Instrument, after: Instrument, blur: float) -> bool:
    ceilings = [1.0 if fit.correlation is None else fit.correlation.ceiling for fit in (before, after)]
    return bool(
        np.abs(after.levels - before.levels).max() <= 0.006 * after.contrast
        and np.abs(np.sqrt(after.blur) - np.sqrt(before.blur)).max() < blur
        and ceilings[1] < 1.2 * ceilings[0]
    )
