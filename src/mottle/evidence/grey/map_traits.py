"""Numbers that say how far, and which way, a map's fractions may be off."""

import numpy as np

from mottle.core.clustering import most_probable, squared_distances
from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels
from mottle.evidence.grey.mean_field import Appearance
from mottle.evidence.grey.scan import Scan
from mottle.evidence.patches import choose_patches
from mottle.kernels.records import OUTSIDE

_PATCHES = {2: (256, 200_000), 3: (48, 200_000)}  # their side, and their pixels in all
_BORDER_WEIGHT = 0.05  # of a pixel on a border, beside one that is wholly in doubt
_SLIGHT = 0.1, 0.05, 0.05, 0.1, 0.02, 0.05, 0.02  # about what chance leaves of each difference
_DEEP = 0.97  # the least share of its surroundings that a pixel's phase has


class MapSample:
    """The pixels of some patches of a map. `nearby` is each row's share of a pixel's surroundings."""

    def __init__(self, probabilities: np.ndarray, scan: Scan, look: Appearance) -> None:
        labels, parts = np.where(scan.mask, most_probable(probabilities), np.uint8(OUTSIDE)), []
        reach = np.square(max(look.edge_width, np.sqrt(max(look.smoothing) + 1)) / look.steps)
        for _, window in choose_patches([labels], *_PATCHES[labels.ndim]):
            mask, chances = scan.mask[window], probabilities[:, *window]
            smooth = blurred(scan.values[:, *window], np.add(look.smoothing, 0.5), mask)
            edges = edge_pixels(labels[window]) & ~edge_pixels(mask)
            maps = chances, blurred(chances, reach, mask), smooth, labels[window], edges
            parts.append([found.reshape(*found.shape[: -mask.ndim], -1).compress(mask.ravel(), -1) for found in maps])
        chances, self.nearby, self.values, self.labels, self.edges = (
            np.concatenate(part, -1) for part in zip(*parts, strict=True)
        )
        self.members = np.equal.outer(np.arange(len(chances)), self.labels)
        self.shares, self.border = chances.mean(1, dtype=float), (self.members & self.edges).mean(1)
        self.doubt = np.mean(chances * (1 - chances), 1, dtype=float)
        self.movable = self.doubt + _BORDER_WEIGHT * self.border + 1 / len(self.labels)
        # The patches seek out a rare phase, so they hold more of it than the whole map does.
        overall = probabilities.reshape(len(chances), -1)[:, :: labels.size // 10**6 | 1].sum(1, dtype=float)
        overall /= max(overall.sum(), 1e-30)
        scarcity = (overall * (1 - overall) + 1e-6) / (self.shares * (1 - self.shares) + 1e-6)
        # A phase that seems absent may hide in the blur of the others' borders.
        self.movable_overall = np.where(overall > 0, self.movable * scarcity, np.max(self.movable * scarcity))

    def traits(self, levels: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """(row, trait), given each class's grey level and the row that owns it."""
        rows, distances = len(self.shares), squared_distances(levels, self.values.T)
        of_row = np.array([*self._shapes(), *self._greys(self._toward_next(levels, owners, distances))])
        of_neighbours = of_row @ ((1 - np.eye(rows)) * self.border[:, None]) / (self.border.sum() - self.border + 1e-9)
        other_maps = self.labels, most_probable(self.nearby), owners[distances.argmin(0)]
        gains = [(np.bincount(found, minlength=rows) / found.size - self.shares) / self.movable for found in other_maps]
        convex = _mean(np.sign(0.5 - self.nearby), self.edges & (self.nearby > 0.1) & (self.nearby < 0.9))
        between = np.isin(range(rows), owners[np.argsort(levels[:, 0])[1:-1]])
        size, lacking = np.log(self.movable * len(self.labels)), np.full(rows, len(set(owners)) < rows)
        signed = np.vstack([of_row, of_neighbours, np.arcsinh(gains), convex, between, size, lacking])
        # Between phases that are alike the errors cancel, whichever way a difference would point.
        differences = np.vstack([of_row[:3] - of_neighbours[:3], of_row[3], np.arcsinh(gains[:2]), convex])
        return np.vstack([signed, np.log(np.abs(differences).T + _SLIGHT).T]).T

    def _shapes(self) -> list[np.ndarray]:
        thinness = self.border / (self.shares + 1e-4)
        return [np.log(self.shares + 1e-4), np.log(thinness + 0.003), np.log(self.doubt / self.movable + 0.01)]

    def _toward_next(self, levels: np.ndarray, owners: np.ndarray, distances: np.ndarray) -> np.ndarray:
        """Each pixel's grey, from 0 at the level of its class to 1 at the nearest other level."""
        classes = np.where(np.equal.outer(owners, self.labels), distances, np.inf).argmin(0)
        steps = levels[np.argsort(squared_distances(levels, levels), 1)[:, min(1, len(levels) - 1)]] - levels
        onward = (steps / (np.square(steps).sum(1, keepdims=True) + 1e-30))[classes].T
        return np.sum((self.values - levels[classes].T) * onward, 0).clip(-1, 1)

    def _greys(self, toward: np.ndarray) -> list[np.ndarray]:
        deep = self.members & (self.nearby > _DEEP)
        middle = np.array([np.median(toward[where]) if where.any() else 0 for where in deep])
        centred, shallow = toward - middle[self.labels], self.members & ~deep
        # Features too fine to label still skew the grey inside the phase that took them.
        skew, spread = _mean(centred, deep), np.sqrt(_mean(centred**2, deep))
        tail = _mean(centred**2 * centred, deep) / (spread**2 + 1e-4)
        # An edge that fades slowly into one phase leaves its outline in doubt on that side.
        foot = _mean(centred, shallow) * shallow.mean(1) / (self.border + 1 / len(self.labels))
        hidden = self.shares / self.movable
        return [*np.arcsinh([skew * hidden, tail * hidden, 30 * tail, 3 * foot]), np.log(spread + 0.01), middle]


def _mean(values: np.ndarray, where: np.ndarray) -> np.ndarray:
    """For each row of `where`; shrunk to 0 if it has few pixels."""
    return np.sum(values * where, 1) / (where.sum(1) + 10)
