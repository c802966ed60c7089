"""Windows of the painted images, laid end to end: a small stand-in on which a whole map is soon tried."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import product

import numpy as np

from mottle.core.clustering import most_probable, one_hot
from mottle.core.lattice import pair_slices, sample_pixels
from mottle.core.pyramid import binned
from mottle.evidence.painted.committee import Committee
from mottle.evidence.painted.experts import Samples
from mottle.evidence.painted.features import Features
from mottle.evidence.painted.field import cell_chances
from mottle.evidence.painted.grid import CELLS, PATCHES, PIXELS

_SIDE, _WINDOWS = {2: 72, 3: 20}, {2: 25, 3: 30}  # the side is in pixels
_POINTS = 3000


@dataclass(frozen=True, eq=False)
class Montage:
    """`inside` numbers the windows' cells from 1, or is 0 outside the mask. `samples` are the features at `cells`."""

    features: Features
    inside: np.ndarray
    cells: tuple[np.ndarray, ...]
    samples: Samples

    @classmethod
    def of(cls, features: Sequence[Features], masks: Sequence[np.ndarray]) -> "Montage":
        grid, ndim, rng = features[0].grid, masks[0].ndim, np.random.default_rng(0)
        block, windows = np.array(grid.pyramid.blocks[PATCHES]), []
        sides = np.min([np.ceil(_SIDE[ndim] / grid.steps(PIXELS)), *(mask.shape for mask in masks)], 0).astype(int)
        sides = sides // block * block
        for found, mask in zip(features, masks, strict=True):
            spans = zip(mask.shape, sides, block, strict=True)
            starts = [np.linspace(0, n - side, -(-n // side), dtype=int) // step * step for n, side, step in spans]
            boxes = (tuple(map(slice, corner, corner + sides)) for corner in product(*starts))
            windows += [(found.part(box), mask[box]) for box in boxes]
        windows = [(part, mask) for part, mask in windows if mask.any()] or [(windows[0][0], np.ones(sides, bool))]
        parts, within = zip(*(windows[n] for n in rng.permutation(len(windows))[: _WINDOWS[ndim]]), strict=True)
        sets = {name: np.hstack([part.sets[name] for part in parts]) for name in parts[0].sets}
        links = np.array([part.links for part in parts])
        links[:, 0, -1] = 0  # from one window to the next
        joined = Features(grid, np.hstack([part.grey for part in parts]), np.hstack(list(links)), sets)
        cell = grid.pyramid.blocks[CELLS]
        inside = np.concatenate([binned(mask, cell, np.maximum) * n for n, mask in enumerate(within, 1)])
        cells = sample_pixels(inside > 0, _POINTS, rng)
        return cls(joined, inside, cells, joined.at(np.array(cells) * np.array(cell)[:, None]))

    def map(self, committee: Committee) -> tuple[np.ndarray, float]:
        """The classes of the samples as chances, (K, n), and the map's flatness.

        That runs from 0, if its borders all lie on edges of the image, to 1, if they cut through flat regions.
        """
        labels, crossed = most_probable(cell_chances(committee, self.features)), [np.ones(1)]
        for offset, links in zip(np.eye(labels.ndim, dtype=int).tolist(), self.features.links, strict=True):
            first, second = pair_slices(offset)
            together = (self.inside[first] == self.inside[second]) & (self.inside[first] > 0)
            crossed.append(links[first][together & (labels[first] != labels[second])])
        return one_hot(labels[self.cells], len(committee.shares)), float(np.mean(np.concatenate(crossed) ** 3))
