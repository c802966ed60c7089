"""The choice among starting points, kinds of model and numbers of phases."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.inputs import MAX_PHASES
from mottle.segmentation import starts
from mottle.segmentation.evidence import weigh
from mottle.segmentation.fitting import Fit, Learner, without
from mottle.segmentation.model import Model

# Starting levels, with the row of the phase that owns each.
Start = tuple[starts.Mixture, np.ndarray]

_TRIAL_ROUNDS, _MOST_ROUNDS = 2, 10
_LEAST_WANDER = 0.025
_MILD_WANDER = 0.1
_LEAST_VARIATION = 0.04
_LEAST_GAIN = 0.003  # nats a pixel, for one more phase
_GAIN_FROM_WANDER = 0.2


def unguided_starts(cells: starts.Cells, phases: int, rng: np.random.Generator) -> list[Start]:
    return [(mixture, np.arange(phases)) for mixture in starts.propose(cells, phases, rng)]


def varies_within_phases(model: Model) -> bool:
    """Whether grey drifts within the phases by enough to be mistaken for their edges."""
    return model.wander > _LEAST_WANDER and model.variation() > _LEAST_VARIATION * model.contrast()


@dataclass(frozen=True, eq=False)
class Selector:
    learner: Learner
    rng: np.random.Generator

    def race(self, candidates: Sequence[Start]) -> tuple[Fit, list[float]]:
        """The fit from the best start, and the length that each start reached in a short trial."""
        fits = [
            self.learner.improve(self.learner.start(*start, self.rng), _TRIAL_ROUNDS, self.rng) for start in candidates
        ]
        lengths = [self.length(fit) for fit in fits] if len(fits) > 1 else [0.0]
        return self.learner.improve(fits[int(np.argmin(lengths))], 2, self.rng), lengths

    def settled(self, fit: Fit, protected: np.ndarray) -> Fit:
        return self.pruned(self.learner.improve(fit, _MOST_ROUNDS, self.rng), protected)

    def length(self, fit: Fit) -> float:
        return weigh(self.learner.scans, fit, self.rng).length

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
            too_many = uneven and phases > peaks + (fit.model.wander < _MILD_WANDER)
            if phases == 1:
                must_grow = uneven
            elif must_grow or (lengths[phases] < lengths[chosen] - gain and not too_many):
                chosen, must_grow = phases, False
            elif phases >= max(chosen + 2, peaks):
                break
        return chosen, lengths
