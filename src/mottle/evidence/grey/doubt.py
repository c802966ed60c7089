"""What the sampler does not know: that the model of an image is only roughly right.

The posterior's own spread fades as the image grows, but the error of the model does not. That error mostly moves
pixels that are in doubt or on a border. How many of them it moves, and which way, is a regression on traits of the
map, which was fitted to generated images.
"""

from dataclasses import dataclass

import numpy as np

from mottle.core.clustering import most_probable, squared_distances
from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels
from mottle.evidence.grey import constants
from mottle.evidence.grey.histogram import Mixture, contrast
from mottle.evidence.grey.mean_field import Appearance, level_scores, softmax
from mottle.evidence.grey.network import fitted_network
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.scan import Scan
from mottle.evidence.patches import choose_patches
from mottle.evidence.protocol import Doubt
from mottle.kernels.records import OUTSIDE

_MOST_SOFTENING = 0.45  # under a half, so that a label of which the sampler is sure stays
_PATCHES = {2: (256, 200_000), 3: (48, 200_000)}  # their side, and their pixels in all
_BORDER_WEIGHT = 0.05  # of a pixel on a border, beside one that is wholly in doubt
_DEEP = 0.97  # the least share of its surroundings that a pixel's own phase has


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
        return Doubt(probabilities, movable * np.exp(fitted_network("fractions")(traits).T))

    def traits(self, probabilities: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For each row, the share of the pixels that an error could easily move, and its traits: (row, trait)."""
        rows, instrument, look = len(probabilities), self.instrument, self.look
        chances, nearby, values, labels, edges = self._sample(probabilities)
        members, pixels = np.equal.outer(np.arange(rows), labels), len(labels)
        shares, border = chances.mean(1), (members & edges).mean(1)
        doubt = np.mean(chances * (1 - chances), 1)
        movable = doubt + _BORDER_WEIGHT * border + 1 / pixels

        def gain(other: np.ndarray) -> np.ndarray:
            """How much more of each row other labels have."""
            return np.arcsinh((np.bincount(other, minlength=rows) / pixels - shares) / movable)

        def mean(over: np.ndarray, where: np.ndarray) -> np.ndarray:
            return np.sum(over * where, 1) / (where.sum(1) + 10)

        # From 0 at the level of a pixel's class to 1 at the nearest other level.
        levels, owners = self.histogram.means, instrument.owners
        distances = squared_distances(levels, values.T)
        classes = np.where(np.equal.outer(owners, labels), distances, np.inf).argmin(0)
        steps = levels[np.argsort(squared_distances(levels, levels), 1)[:, min(1, len(levels) - 1)]] - levels
        onward = (steps / (np.square(steps).sum(1, keepdims=True) + 1e-30))[classes].T
        toward = np.sum((values - levels[classes].T) * onward, 0).clip(-1, 1)
        deep = members & (nearby > _DEEP)
        middle = np.array([np.median(toward[where]) if where.any() else 0 for where in deep])
        centred = toward - middle[labels]
        # Features too fine to label still skew the grey inside the phase that took them.
        skew, spread = mean(centred, deep), np.sqrt(mean(centred**2, deep))
        tail = mean(centred**3, deep) / (spread**2 + 1e-4)
        # An edge that fades slowly into one phase leaves its outline in doubt on that side.
        foot = mean(centred, members & ~deep) * (members & ~deep).mean(1) / (border + 1 / pixels)
        convex = mean(np.sign(0.5 - (nearby * edges)), edges & (nearby > 0.1) & (nearby < 0.9))
        own = np.array(
            [
                np.log(shares + 1e-4),
                np.log(border / (shares + 1e-4) + 0.003),
                np.log(doubt / movable + 0.01),
                np.arcsinh(skew * shares / movable),
                np.arcsinh(tail * shares / movable),
                np.arcsinh(tail * 30),
                np.log(spread + 0.01),
                np.arcsinh(foot * 3),
                middle,
            ]
        )
        others = own @ ((1 - np.eye(rows)) * border[:, None]) / (border.sum() - border + 1e-9)
        order = np.array([levels[owners == row, 0].mean() if row in owners else np.nan for row in range(rows)])
        between = (np.nanmin(order) < order) & (order < np.nanmax(order))
        scale = contrast(levels) or 1
        whole = [
            look.edge_width**-1,
            np.sqrt(np.mean(instrument.blur)).clip(0, 3),
            np.log(max(look.smoothing)),
            np.log(instrument.noise / scale + 0.03),
            np.log(look.noise / scale + 0.03),
            np.log(max(instrument.wander, 0) + 0.02),
            np.log(np.clip(instrument.tails, 0, 10) + 0.2),
            instrument.correlation is not None,
            self.trust,
            self.misfit,
            np.log(len(levels)),
            labels.ndim if False else len(look.smoothing),
        ]
        gains = gain(labels), gain(most_probable(nearby)), gain(owners[distances.argmin(0)])
        traits = np.vstack(
            [own, others, *gains, convex, between, np.log(movable * pixels), np.outer(whole, np.ones(rows))]
        )
        overall = probabilities.reshape(rows, -1)[:, :: probabilities[0].size // 10**6 | 1].sum(1, dtype=float)
        overall /= overall.sum()
        return movable * (overall * (1 - overall) + 1e-6) / (shares * (1 - shares) + 1e-6), traits.T

    def _sample(self, probabilities: np.ndarray) -> list[np.ndarray]:
        """In patches: the probabilities, their local means, the smoothed values, the labels, and their edges."""
        scan, look, parts = self.scan, self.look, []
        labels = np.where(scan.mask, most_probable(probabilities), np.uint8(OUTSIDE))
        reach = np.square(max(look.edge_width, np.sqrt(max(look.smoothing) + 1)) / look.steps)
        for _, window in choose_patches([labels], *_PATCHES[labels.ndim]):
            mask, chances = scan.mask[window], probabilities[:, *window]
            smooth = blurred(scan.values[:, *window], np.add(look.smoothing, 0.5), mask)
            edges = edge_pixels(labels[window]) & ~edge_pixels(mask)
            parts.append(
                [a[..., mask] for a in (chances, blurred(chances, reach, mask), smooth, labels[window], edges)]
            )
        return [np.concatenate(part, -1) for part in zip(*parts, strict=True)]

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
