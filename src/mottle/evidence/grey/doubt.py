"""What the sampler does not know: that the model of a real image is only roughly right.

The posterior's own spread fades as the image grows, but the error of the model does not. That error can only move
pixels that are in doubt or lie on a border, so it is allowed for in proportion to them.
"""

from dataclasses import dataclass

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels
from mottle.evidence.grey import constants
from mottle.evidence.grey.instrument import Instrument
from mottle.evidence.grey.mean_field import Appearance, level_scores, softmax
from mottle.evidence.grey.scan import Scan
from mottle.evidence.protocol import Doubt
from mottle.uncertainty.intervals import pixels_in_doubt

_MOST_SOFTENING = 0.45  # under a half, so that a label of which the sampler is sure stays


@dataclass(frozen=True, eq=False)
class ModelError:
    """Of an even scan. `levels` are the classes', and `misfit`, from 0 to 1, is how far the model is from exact."""

    scan: Scan
    instrument: Instrument
    look: Appearance
    levels: np.ndarray
    misfit: float

    def __call__(self, probabilities: np.ndarray) -> Doubt:
        sizes = self.sources(probabilities)
        return Doubt(probabilities, np.linalg.norm(sizes.T * constants.FRACTION_SD, axis=1))

    def sources(self, probabilities: np.ndarray) -> np.ndarray:
        """Soften the probabilities in place, and give the size of each source of error in each row's fraction."""
        pixels, rows = np.count_nonzero(self.scan.mask), len(probabilities)
        shares = np.array([row.sum(dtype=float) for row in probabilities]) / pixels
        doubt, labels = pixels_in_doubt(probabilities) / pixels, most_probable(probabilities)
        # The prior wears away, or thickens, the phase that has more of itself in doubt than its neighbours have.
        relative = doubt / np.maximum(shares, 1e-30)
        imbalance = doubt * (relative - relative @ doubt / max(doubt.sum(), 1e-30))
        # Under blur, a feature with no inside may be thinner and stronger, or wider and fainter.
        border = np.bincount(labels[edge_pixels(labels) & self.scan.mask], minlength=rows) / pixels
        width = np.sqrt(np.mean(self.instrument.blur))
        thin = shares * np.minimum(border * (1 + width) / np.maximum(shares, 1e-30) / 2, 1) ** 3 * min(width, 1)
        thin = np.maximum(thin, (thin / np.maximum(1 - shares, 1e-9)) @ (1 - np.eye(rows)) * shares)
        self._soften(probabilities)
        added = np.maximum(pixels_in_doubt(probabilities) / pixels - doubt, 0)
        return np.array([doubt, imbalance, thin, border, added])

    def _soften(self, probabilities: np.ndarray) -> None:
        """Mix in what a threshold or a border that lay a little elsewhere would give."""
        if not self.misfit or len(self.levels) == 1:
            return
        (threshold, shift), scan, look = constants.SOFTNESS, self.scan, self.look
        free = scan.mask if scan.painted is None else scan.mask & (scan.painted == 0)
        share = np.float32(_MOST_SOFTENING * self.misfit / 2) * free
        for row in probabilities:
            shifted = blurred(row, np.square(shift * look.edge_width / look.steps), scan.mask)
            row *= 1 - 2 * share
            row += share * shifted
        smooth = blurred(scan.values, look.smoothing, scan.mask)
        scores = level_scores(smooth, self.levels) / np.float32(threshold)
        for owner, chances in zip(self.instrument.owners, softmax(scores), strict=True):
            probabilities[owner] += share * chances
