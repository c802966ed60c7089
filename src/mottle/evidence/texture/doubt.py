"""Probabilities and intervals that allow for the model being wrong.

The chains know how a border wobbles, but not that a whole region may have the wrong class or that the textures were
learned from the image itself. A multinomial regression, fitted to generated images, adds that.
"""

from dataclasses import dataclass

import numpy as np

from mottle.core.clustering import most_probable, softmax
from mottle.core.filters import LocalMean
from mottle.core.pyramid import Block, binned, interpolated
from mottle.evidence.protocol import Doubt
from mottle.evidence.texture.descent import TextureModel
from mottle.evidence.texture.energy import Energy, smoothness_for
from mottle.evidence.texture.stack import Stack
from mottle.uncertainty.intervals import pixels_in_doubt

_PIXEL_VARIANCE = 2.25
_MOST_COST = 20
# Both come from `python -m benchmarks.fits.texture_doubt`. The first has the logs of the weights, so that no clue can
# count against its own class: a row for each trait of the image, and a column for each clue.
_COEFFICIENTS = np.array(
    [
        [-0.33, -0.64, 1.94, -1.41, -0.69],
        [-0.38, 0.1, -0.42, -1.08, -0.99],
        [0.39, -0.9, 0.13, 0.34, -0.26],
        [0.95, 0.13, 0.61, -0.04, -0.45],
    ]
)
# A fraction's sd over its share of doubtful pixels; and the rise of that with the doubt, as mistakes then lean one way.
_REACH = 0.4, 1.94


@dataclass(frozen=True, eq=False)
class Clues:
    """What the regression reads of the evidence. `costs` is (class, *cells), and `counts` has the cells' pixels."""

    costs: np.ndarray
    counts: np.ndarray
    cell: Block
    contrast: float
    rechecks: bool
    mask: np.ndarray
    painted: np.ndarray
    owners: np.ndarray

    @classmethod
    def of(cls, stack: Stack, model: TextureModel, energy: Energy, owners: np.ndarray) -> "Clues":
        cell, counts = model.cell, binned(stack.share(0), model.cell)
        costs = binned(energy.costs, cell) / np.maximum(counts, 1)
        costs = np.log1p(np.minimum((costs - costs.min(0)) * np.float32(max(cell) / energy.smoothness), _MOST_COST))
        contrast = energy.smoothness / smoothness_for(np.inf, counts.shape)
        return cls(costs, counts, cell, contrast, model.rechecks, stack.mask, stack.pins(0) > 0, owners)

    def regressors(self, visits: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """From the chains' visits, (class, *shape): a clue at the pixels, four at the cells, and the image's traits."""
        shares = binned(visits, self.cell) / np.maximum(self.counts, 1)
        near, far = (LocalMean(self.counts, (sd if len(self.cell) == 2 else 0.66 * sd) ** 2) for sd in (1, 3))
        nearby = near(self.costs)
        cells = [-nearby, far(self.costs) - nearby, np.log(near(shares) + 0.01), np.log(far(shares) + 0.01)]
        overruled = np.average(most_probable(-nearby) != most_probable(shares), weights=self.counts)
        traits = [1, np.log1p(overruled / 0.02), np.log(self.contrast), self.rechecks * max(0, 1 - self.contrast)]
        return (
            np.log(LocalMean(self.mask, _PIXEL_VARIANCE)(visits) + np.float32(0.03)),
            np.array(cells),
            np.array(traits),
        )

    def __call__(self, sampled: np.ndarray) -> Doubt:
        visits = sampled[self.owners]
        odds, cells, traits = self.regressors(visits)
        weights = np.exp(traits @ _COEFFICIENTS).astype(np.float32)
        odds *= weights[0]
        odds += interpolated(np.tensordot(weights[1:], cells, 1), self.cell, odds.shape[1:])
        sampled[self.owners] = np.where(self.painted, visits, softmax(odds)) * self.mask
        doubtful = pixels_in_doubt(sampled) / self.counts.sum()
        # A region of about a cell can be missed without a trace.
        return Doubt(
            sampled, np.polyval(_REACH[::-1], doubtful.sum()) * doubtful + np.prod(self.cell) / self.counts.sum()
        )
