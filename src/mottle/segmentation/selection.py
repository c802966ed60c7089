"""The choice among starting points, kinds of model and numbers of phases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.core.validation import MAX_PHASES
from mottle.segmentation import starts
from mottle.segmentation.evidence import FINEST, weigh
from mottle.segmentation.fitting import Fit, Learner, without
from mottle.segmentation.model import Model
from mottle.segmentation.regimes import has_structure, may_hide_a_phase, varies_within_phases

# Starting levels, with the row of the phase that owns each.
Start = tuple[starts.Mixture, np.ndarray]

_TRIAL_ROUNDS, _MOST_ROUNDS = 2, 10
_SHARP_LEAD, _SHARP_SEPARATION = 0.02, 3.2
_SMOOTH_NOISE, _LEAST_GAP = 0.35, 3
_MILD_WANDER = 0.1
_LEAST_GAIN = 0.003  # nats a pixel, for one more phase
_GAIN_FROM_WANDER = 0.2
_GAIN_FROM_CUTTING_NOISE = 0.05  # what slicing smooth noise into levels can seem to gain


def unguided_starts(cells: starts.Cells, phases: int, rng: np.random.Generator) -> list[Start]:
    return [(mixture, np.arange(phases)) for mixture in starts.propose(cells, phases, rng)]


def _slices_noise(model: Model) -> bool:
    """Whether two levels are so close that smooth noise alone would wander between them."""
    smooth = model.correlation is not None and model.correlation.between_neighbours() > _SMOOTH_NOISE
    return smooth and model.gaps().min() < _LEAST_GAP * np.sqrt(model.variances.mean())


@dataclass(frozen=True, eq=False)
class Selector:
    learner: Learner
    rng: np.random.Generator

    def race(self, candidates: Sequence[Start]) -> tuple[Fit, list[float]]:
        """The fit from the best start, and the length that each start reached in a short trial."""
        fits = [self._trial(start) for start in candidates]
        lengths = [self.length(fit) for fit in fits]
        best = self.learner.improve(fits[int(np.argmin(lengths))], 2, self.rng)
        # Features of a pixel or two are lost to the usual start, whose prior and blur take them for noise.
        sharp = self.learner.sharp_start(*candidates[0], self.rng)
        clear = sharp.model.gaps().min() > _SHARP_SEPARATION * np.sqrt(sharp.model.variances.mean())
        if clear and self._full_length(sharp) < self._full_length(best) - _SHARP_LEAD:
            sharp = self.learner.improve(self.learner.with_own_prior(sharp, self.rng), 4, self.rng)
            best = min(best, sharp, key=self._full_length)
        return best, lengths

    def _trial(self, start: Start) -> Fit:
        fits = [self.learner.start(*start, self.rng)]
        if len(start[1]) > starts.FEW_PHASES:  # the false rims of high edges would keep a blur that is not there
            fits.append(self.learner.start(*start, self.rng, width=0))
        fits = [self.learner.improve(fit, _TRIAL_ROUNDS, self.rng) for fit in fits]
        return min(fits, key=self.length) if len(fits) > 1 else fits[0]

    def settled(self, fit: Fit, protected: np.ndarray) -> Fit:
        return self.pruned(self.learner.improve(fit, _MOST_ROUNDS, self.rng), protected)

    def length(self, fit: Fit) -> float:
        return weigh(self.learner.scans, fit, self.rng).length

    def _full_length(self, fit: Fit) -> float:
        """With no refund, which would pay for labels that follow the noise pixel by pixel."""
        evidence = weigh(self.learner.scans, fit, self.rng)
        return evidence.labels + evidence.image

    def pruned(self, fit: Fit, protected: np.ndarray) -> Fit:
        """The fit without the phases that the image does as well without. Rows in `protected` stay."""
        while len(fit.model.levels) > 1:
            shares = fit.shares()
            needs = np.where(np.isin(fit.model.owners, protected), np.inf, shares * fit.model.gaps() ** 2)
            if not np.isfinite(needs).any():
                break
            simpler, empty = without(fit, int(needs.argmin())), shares[needs.argmin()] == 0
            if not empty and self.length(simpler) > (length := self.length(fit)) + 0.25:
                break
            simpler = self.learner.improve(simpler, 3, self.rng)
            if not empty and (varies_within_phases(simpler.model) or self.length(simpler) > length + _LEAST_GAIN / 3):
                break
            if not empty and may_hide_a_phase(simpler, self.learner.scans, self.rng):
                break
            fit = simpler
        return fit

    def count_phases(self, cells: starts.Cells, peaks: int) -> tuple[int, dict[int, float]]:
        """The number of phases with the shortest message, and each tried number's length in nats a pixel.

        Uneven grey can be cut ever finer, and each cut shortens the message a little. So while the phases
        stay uneven a cut must gain more, and their number is held near that of the histogram's `peaks`.
        """
        lengths: dict[int, float] = {}
        chosen, must_grow = 1, False
        for phases in range(1, MAX_PHASES + 1):
            fit = self.race(unguided_starts(cells, phases, self.rng))[0]
            lengths[phases], uneven = self.length(fit), varies_within_phases(fit.model)
            gain = (phases - chosen) * (_LEAST_GAIN + _GAIN_FROM_WANDER * fit.model.wander * uneven)
            gain += _GAIN_FROM_CUTTING_NOISE * (chosen == 1)
            too_many = uneven and phases > peaks + (fit.model.wander < _MILD_WANDER)
            too_many |= phases > peaks and _slices_noise(fit.model)
            if phases == 1:
                must_grow = uneven or has_structure(self.learner.scans)
            elif must_grow or (lengths[phases] < lengths[chosen] - gain and not too_many):
                chosen, must_grow = phases, False
                if fit.model.variances.mean() < FINEST**2:
                    break
            elif phases >= max(chosen + 2, peaks):
                break
        return chosen, lengths
