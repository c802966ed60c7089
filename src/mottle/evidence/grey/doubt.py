"""What the sampler does not know: that the model of an image is only roughly right.

The posterior's own spread fades as the image grows, but the error of the model does not. That error mostly moves
pixels that are in doubt or on a border. How many of them it moves, and which way, is a regression on traits of the
map, which was fitted to generated images.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from mottle.core.filters import blurred
from mottle.evidence.grey import constants
from mottle.evidence.grey.histogram import Mixture, contrast
from mottle.evidence.grey.map_traits import MapSample
from mottle.evidence.grey.mean_field import Appearance, level_scores, softmax
from mottle.evidence.grey.network import Network, fitted_network
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.scan import Scan
from mottle.evidence.protocol import Doubt

FRACTION_NETWORKS = "fractions_exact", "fractions_inexact"
_MOST_SOFTENING = 0.45  # under a half, so that a label of which the sampler is sure stays


def error_scales(traits: np.ndarray, misfit: float, networks: Iterable[Network]) -> np.ndarray:
    """Standard deviations over the movable share, (below or above, row). The networks are for misfits of 0 and 1."""
    exact, inexact = (network(traits).T for network in networks)
    return np.exp((1 - misfit) * exact + misfit * inexact)


@dataclass(frozen=True, eq=False)
class ModelError:
    """Of an even scan. `misfit`, from 0 to 1, is how far the model is from exact."""

    scan: Scan
    instrument: Instrument
    look: Appearance
    histogram: Mixture
    trust: float
    misfit: float

    def __call__(self, probabilities: np.ndarray) -> Doubt:
        movable, traits = self.traits(probabilities)
        self.soften(probabilities)
        return Doubt(probabilities, movable * error_scales(traits, self.misfit, map(fitted_network, FRACTION_NETWORKS)))

    def traits(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the share of the pixels that an error could easily move, and its traits: (row, trait)."""
        sample = MapSample(probabilities, self.scan, self.look)
        of_rows = sample.traits(self.histogram.means, self.instrument.owners)
        return sample.movable_overall, np.hstack([of_rows, np.tile(self._model_traits(), (len(of_rows), 1))])

    def _model_traits(self) -> list[float]:
        instrument, look, scale = self.instrument, self.look, contrast(self.histogram.means) or 1
        return [
            1 / look.edge_width,
            np.sqrt(np.mean(instrument.blur)).clip(0, 3),
            np.log(max(look.smoothing)),
            np.log(instrument.noise / scale + 0.03),
            np.log(look.noise / scale + 0.03),
            np.log(max(instrument.wander, 0) + 0.02),
            np.log(np.clip(instrument.tails, 0, 10) + 0.2),
            instrument.correlation is not None,
            self.trust,
            self.misfit,
            np.log(len(instrument.owners)),
            len(look.smoothing),
        ]

    def soften(self, probabilities: np.ndarray) -> None:
        """Mix in, in place, what a threshold or a border that lay a little elsewhere would give."""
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
