"""What the sampler does not know: that the model of a real image is only roughly right.

The posterior's own spread fades as the image grows, but the error of the model does not. That error mostly moves
pixels that are in doubt, so it is allowed for in proportion to them.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from mottle.core.clustering import most_probable
from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels
from mottle.evidence.grey import constants
from mottle.evidence.grey.histogram import Mixture
from mottle.evidence.grey.mean_field import Appearance, level_scores, softmax
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.scan import Scan
from mottle.evidence.protocol import Doubt
from mottle.uncertainty.intervals import pixels_in_doubt

_MOST_SOFTENING = 0.45  # under a half, so that a label of which the sampler is sure stays
_SAMPLE, _FEWEST = 200_000, 200  # pixels
_CHANCE_SKEW = 0.003  # of the contrast: what noise and the tails of borders leave


@dataclass(frozen=True, eq=False)
class ModelError:
    """Of an even scan. `misfit`, from 0 to 1, is how far the model is from exact."""

    scan: Scan
    instrument: Instrument
    look: Appearance
    histogram: Mixture
    misfit: float

    def __call__(self, probabilities: np.ndarray) -> Doubt:
        sizes = self.sources(probabilities)
        return Doubt(probabilities, np.linalg.norm(sizes.T * constants.FRACTION_SD, axis=-1).T)

    def sources(self, probabilities: np.ndarray) -> np.ndarray:
        """Soften the probabilities in place, and give each source of error's size: (source, below or above, row)."""
        pixels, rows = np.count_nonzero(self.scan.mask), len(probabilities)
        shares = np.array([row.sum(dtype=float) for row in probabilities]) / pixels
        doubt, labels = pixels_in_doubt(probabilities) / pixels, most_probable(probabilities)
        # The prior wears away, or thickens, the phase that has more of itself in doubt than its neighbours have.
        relative = doubt / np.maximum(shares, 1e-30)
        imbalance = doubt * (relative - relative @ doubt / max(doubt.sum(), 1e-30))
        # Under blur, a feature with no inside may be thinner and stronger, or wider and fainter.
        edges = edge_pixels(labels) & self.scan.mask
        border = np.bincount(labels[edges], minlength=rows) / pixels
        width = np.sqrt(np.mean(self.instrument.blur))
        thin = shares * np.minimum(border * (1 + width) / np.maximum(shares, 1e-30) / 2, 1) ** 3 * min(width, 1)
        thin = np.maximum(thin, (thin / np.maximum(1 - shares, 1e-9)) @ (1 - np.eye(rows)) * shares)
        self._soften(probabilities)
        added = np.maximum(pixels_in_doubt(probabilities) / pixels - doubt, 0)
        # A person outlines an object round the foot of its edge, which takes from the commonest phase.
        common = np.arange(rows) == shares.argmax()
        grown = np.array([common, ~common]) * added
        return np.array(np.broadcast_arrays(doubt, imbalance, thin, added, grown, self._lost(labels, edges, shares)))

    def _lost(self, labels: np.ndarray, edges: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Features too fine to label still skew the grey inside the phase that took them.

        Gives (below or above, row). Uneven grey does the same, so this fades with the misfit.
        """
        scan, look, lost = self.scan, self.look, np.zeros((2, len(shares)))
        if self.misfit == 1:
            return lost
        inner = scan.mask & ~ndimage.maximum_filter(
            edges, 2 * np.ceil(1.5 * look.edge_width / look.steps).astype(int) + 1
        )
        stride = labels.size // _SAMPLE | 1
        smooth = blurred(scan.values, np.add(look.smoothing, 0.5), scan.mask).reshape(len(scan.values), -1)[:, ::stride]
        members = np.where(inner, labels, len(shares)).ravel()[::stride]
        greys = {row: smooth[:, members == row] for row in range(len(shares)) if np.sum(members == row) >= _FEWEST}
        levels = dict(zip(self.instrument.owners.tolist(), self.instrument.levels, strict=True))
        for row in greys.keys() & levels.keys() if len(levels) > 1 else ():
            near = min(levels.keys() - {row}, key=lambda other: float(np.linalg.norm(levels[other] - levels[row])))
            step = levels[near] - levels[row]
            toward = step / (step @ step + 1e-30) @ greys[row]
            amount = shares[row] * max(toward.mean() - np.median(toward), 0)
            lost[0, row] += amount
            lost[1, near] += amount
        return np.maximum(lost * (1 - self.misfit) - _CHANCE_SKEW, 0)

    def _soften(self, probabilities: np.ndarray) -> None:
        """Mix in what a threshold or a border that lay a little elsewhere would give."""
        levels, owners = self.histogram.means, self.instrument.owners
        if not self.misfit or len(levels) == 1:
            return
        (threshold, shift), scan, look = constants.SOFTNESS, self.scan, self.look
        free = scan.mask if scan.painted is None else scan.mask & (scan.painted == 0)
        share = np.float32(_MOST_SOFTENING * self.misfit / 2) * free
        for row in probabilities:
            shifted = blurred(row, np.square(shift * look.edge_width / look.steps), scan.mask)
            row *= 1 - 2 * share
            row += share * shifted
        scores = level_scores(blurred(scan.values, look.smoothing, scan.mask), levels)
        for owner, chances in zip(owners, softmax(scores / np.float32(threshold)), strict=True):
            probabilities[owner] += share * chances
