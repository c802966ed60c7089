"""Whether the image resolves a phase well enough for the measurements that depend on its finest parts."""

import numpy as np

from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import ratio
from mottle.measure.metrics.surfaces import SURFACES

# Set on generated films, cracks and grains; benchmarks/structure.py tests them.
_FEWEST_PIXELS_ACROSS = 2.5
_MOST_AMBIGUITY = 0.3


def too_thin(ensemble: Ensemble) -> np.ndarray:
    """For each phase, whether it is mostly within a pixel or two of its borders, or mostly in doubt."""
    # Twice the volume over the surface is the thickness of a film, and half that of a fibre.
    across = ratio(2 * ensemble.fractions.value, SURFACES.of(ensemble).specific.value, np.inf)
    return (across < _FEWEST_PIXELS_ACROSS * np.mean(ensemble.spacing)) | (ensemble.ambiguity > _MOST_AMBIGUITY)
