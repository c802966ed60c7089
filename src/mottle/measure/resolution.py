"""Whether the image resolves a phase well enough for the measurements that depend on its finest parts."""

import itertools

import numpy as np

from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import ratio
from mottle.measure.metrics.surfaces import SURFACES

# Set on generated films, cracks and grains; benchmarks/structure.py tests them.
_FEWEST_PIXELS_ACROSS = 2.5
_MOST_AMBIGUITY = 0.3
_HIDDEN_FILM = 1.0  # pixels


def pixels_across(ensemble: Ensemble) -> np.ndarray:
    """Twice each phase's volume over its surface: the thickness of a film, and half that of a fibre."""
    return ratio(2 * ensemble.fractions.value, SURFACES.of(ensemble).specific.value, np.inf) / np.mean(ensemble.spacing)


def too_thin(ensemble: Ensemble) -> np.ndarray:
    """For each phase, whether it is mostly within a pixel or two of its borders, in doubt, or perhaps hidden."""
    thin = (pixels_across(ensemble) < _FEWEST_PIXELS_ACROSS) | (ensemble.ambiguity > _MOST_AMBIGUITY)
    return thin | (_room_to_hide(ensemble) >= ensemble.fractions.value)


def _room_to_hide(ensemble: Ensemble) -> np.ndarray:
    """The share that each phase could have as a film between two others, where its grey would pass for their blur."""
    room = np.zeros(len(ensemble.values))
    films = _HIDDEN_FILM * np.mean(ensemble.spacing) * SURFACES.of(ensemble).interface.value / ensemble.best.extent
    levels = np.array([phase.level for phase in ensemble.phases])
    for first, second in itertools.combinations(range(len(levels)), 2):
        between = ((levels - levels[first]) * (levels - levels[second])).sum(1) < 0
        room += between * films[first, second]
    return room
