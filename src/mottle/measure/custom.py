"""Intervals for the user's own functions of a label image."""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.records import Estimate
from mottle.core.validation import numeric
from mottle.measure.calibration import Z95, Measured, Trial, calibrated, widened
from mottle.measure.ensemble import Ensemble

# The relative sd that the phases' ambiguity brings, taken to be about that of an interface.
_SENSITIVITY = 0.3


def measure(function: Callable[[np.ndarray], ArrayLike], ensemble: Ensemble, rehearsed: bool) -> Estimate:
    if not callable(function):
        raise InputError(f"measure takes a function of a label image, not {type(function).__name__}.")
    shapes = set()

    def call(labels: np.ndarray) -> np.ndarray:
        value = numeric(function(labels.copy()), "What the function returns").astype(float)
        shapes.add(value.shape)
        if len(shapes) > 1:
            raise InputError(f"The function must return one shape for every label image, but gave {sorted(shapes)}.")
        return value

    def measured(labels: np.ndarray, draws: np.ndarray) -> Measured:
        best = call(labels)
        drawn = np.array([call(draw) for draw in draws]).reshape(len(draws), *best.shape)
        return Measured(best, drawn, int(np.count_nonzero(labels)))

    found = measured(ensemble.labels, ensemble.draws)
    rehearsals = ensemble.rehearsals if rehearsed else ()
    trials = [Trial(call(one.truth), measured(one.labels, one.draws)) for one in rehearsals]
    # Nothing says which way an unknown function errs, so the allowance falls on both sides.
    reach = Z95 * _SENSITIVITY * np.median(ensemble.ambiguity) * abs(found.best)
    return widened(calibrated(found, trials, 0), reach, reach)
