"""Probabilities and intervals that allow for the model being wrong.

The chains know how a border wobbles, but not that a whole region may have the wrong class or that the textures were
learned from the image itself. A multinomial regression, fitted once to images with known labels, adds that.
"""

from dataclasses import dataclass

import numpy as np

from mottle.core.filters import LocalMean
from mottle.core.pyramid import Block, binned, interpolated
from mottle.core.records import Estimate
from mottle.evidence.texture.model import Energy, Model, smoothness_for
from mottle.evidence.texture.scene import Scene

_PIXEL_SD = 1.5
_MOST_COST = 20
# The logs of the weights, so that no clue can ever count against its own class.
# A row for each of `Clues.traits`; a column for `Clues.pixels`, then for each of `Clues.cells`.
_COEFFICIENTS = np.array(
    [
        [-0.21, -0.73, 0.83, -0.94, -0.59],
        [-0.62, 0.4, -0.28, -0.7, -0.18],
        [0.33, -0.83, -0.44, 0.22, 0.25],
        [0.56, 0.82, 0.47, 0.17, 0.14],
        [-0.18, -0.33, 0.41, -0.41, -0.29],
    ]
)
# An interval reaches this many times the share that a class is expected to have gained or lost by mistake.
# The more of an image is in doubt, the more its mistakes lean one way, and the further the interval reaches.
_REACH, _REACH_PER_DOUBT = 2.0, 15.0
# Regions of about this many cells can be missed without a trace.
_UNSEEN_CELLS = 2


@dataclass(frozen=True, eq=False)
class Clues:
    """What the regression reads: `pixels` is (K, *shape), `cells` (4, K, *cells), and `traits` describe the image."""

    pixels: np.ndarray
    cells: np.ndarray
    traits: np.ndarray
    cell: Block

    @classmethod
    def of(cls, scene: Scene, model: Model, energy: Energy, visits: np.ndarray) -> "Clues":
        """`visits` is the share of the draws in which each pixel had each class."""
        cell, share = model.cell, scene.share(0)
        counts = binned(share, cell)
        per_pixel = 1 / np.maximum(counts, 1)
        shares, costs = binned(visits, cell) * per_pixel, binned(energy.costs, cell) * per_pixel
        costs = np.log1p(np.minimum((costs - costs.min(0)) * np.float32(max(cell) / energy.smoothness), _MOST_COST))
        near, far = (LocalMean(counts, (sd * (1 if share.ndim == 2 else 0.66)) ** 2) for sd in (1, 3))
        nearby = near(costs)
        cells = np.array([-nearby, far(costs) - nearby, np.log(near(shares) + 0.01), np.log(far(shares) + 0.01)])
        overruled = np.average(nearby.argmin(0) != shares.argmax(0), weights=counts)
        contrast = energy.smoothness / smoothness_for(np.inf, counts.shape)
        scarcity = min(1, np.sqrt(256 * np.prod(cell) / counts.sum()))
        traits = [1, np.log1p(overruled / 0.02), np.log(contrast), model.rechecks * max(0, 1 - contrast), scarcity]
        return cls(np.log(LocalMean(share, _PIXEL_SD**2)(visits) + np.float32(0.03)), cells, np.array(traits), cell)

    def probabilities(self) -> np.ndarray:
        weights = np.exp(self.traits @ _COEFFICIENTS).astype(np.float32)
        odds = self.pixels * weights[0]
        odds += interpolated(np.tensordot(weights[1:], self.cells, 1), self.cell, odds.shape[1:])
        odds -= odds.max(0)
        np.exp(odds, out=odds)
        odds /= odds.sum(0)
        return odds


def fractions_of(probabilities: np.ndarray, rows: np.ndarray, mask: np.ndarray, cell: Block) -> Estimate:
    """The share of the most probable class, `rows`, with limits for the pixels that it may have wrongly or lack."""
    pixels, classes = np.count_nonzero(mask), len(probabilities)
    owners = rows[mask]
    value = np.bincount(owners, minlength=classes) / pixels
    kept = np.bincount(owners, probabilities.max(0)[mask], classes) / pixels
    expected = probabilities.reshape(classes, -1).sum(1, dtype=float) / pixels
    unseen = _UNSEEN_CELLS * np.prod(cell) / pixels
    reach = _REACH + _REACH_PER_DOUBT * (1 - kept.sum())
    below, above = (reach * np.maximum(share - kept, 0) + unseen for share in (value, expected))
    return Estimate(value, np.maximum(value - below, 0), np.minimum(value + above, 1))
