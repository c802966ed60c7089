"""Gaps between small particles that the blur has closed in the labels, but that still show in the grey values."""

import numpy as np
from scipy import ndimage

from mottle.core.filters import blurred
from mottle.measure.crofton import projections
from mottle.measure.distance import squared_depths
from mottle.measure.ensemble import Ensemble

# In pixels. Particles whose mean depth is greater show their necks in the labels, and their grey has other causes.
_GREATEST_DEPTH, _INTERIOR, _WINDOW, _SMOOTHING = 3.0, 4.0, 5, 0.7
# A gap goes this share of the way to the neighbouring phase, and further than all but this share of the interior.
# Set on generated packings of discs, and checked on a section through glass fibres.
_LEAST_DIP, _CHANCE = 0.3, 0.005
_FEWEST_INTERIOR, _NOISE_DIP = 300, 2.5  # with fewer pixels of interior, a dip is judged by the model's noise


def hidden_gaps(ensemble: Ensemble) -> np.ndarray:
    """Within the ensemble's box."""
    grid = ensemble.best
    gaps, contact = np.zeros(grid.labels.shape, bool), projections(grid).sum(-1)
    if ensemble.channels is None:
        return gaps
    depths = [np.sqrt(squared_depths(grid, row)) for row in range(grid.phases)]
    interiors = [depth >= _INTERIOR for depth in depths if np.count_nonzero(depth >= _INTERIOR) >= _FEWEST_INTERIOR]
    for row, phase in enumerate(ensemble.phases):
        inside, other = grid.labels == row + 1, ensemble.phases[contact[row].argmax()]
        contrast = np.subtract(phase.level, other.level)
        if not (contact[row].any() and contrast @ contrast > 0 and depths[row][inside].mean() <= _GREATEST_DEPTH):
            continue
        towards = contrast / (contrast @ contrast)
        parts = zip(towards, ensemble.channels[:, *ensemble.box], other.level, strict=True)
        purity = np.where(grid.labels != 0, sum(weight * (grey - level) for weight, grey, level in parts), 1)
        purity = blurred(purity.astype(np.float32), (_SMOOTHING**2,) * purity.ndim)
        dips = ndimage.black_tophat(purity, _WINDOW)
        by_model = _NOISE_DIP * np.linalg.norm(towards * phase.noise_sd)
        chance = min((np.quantile(dips[interior], 1 - _CHANCE) for interior in interiors), default=by_model)
        gaps |= inside & (dips > max(_LEAST_DIP, chance))
    return gaps
