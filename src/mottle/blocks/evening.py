"""One shading for the whole volume, fitted to tiles that know their places in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.blocks.tiles import Tiles
from mottle.blocks.treatment import shading_within
from mottle.core.lattice import at_pixels
from mottle.evidence.options import Options
from mottle.observation.shading import Shading
from mottle.segmentation import sketch
from mottle.segmentation.flattening import Comparison, guess_shading, refit_shading
from mottle.segmentation.imaging import interiors
from mottle.segmentation.learning import Study
from mottle.segmentation.model import Model
from mottle.segmentation.posterior import Labels, completed
from mottle.segmentation.scan import Scan
from mottle.segmentation.survey import Survey

_POINTS = 48_000


@dataclass(frozen=True, eq=False)
class Evening:
    """The tiles, with their scans as recorded."""

    tiles: Tiles
    scans: Sequence[Scan]
    spacing: Sequence[float] | None
    options: Options
    rng: np.random.Generator

    def even(self, shading: Shading) -> list[Scan]:
        return [scan.evened(own) for scan, own in zip(self.scans, self._local(shading), strict=True)]

    def study(self, shading: Shading) -> Study:
        """In which no tile gets a shading or an exposure of its own."""
        return Study(self.even(shading), self.spacing, replace(self.options, shading=0, gains=False), self.rng)

    def guess(self, phases: int) -> Shading:
        """Without labels."""
        points = self.points(Shading.none(len(self.scans[0].values)))
        return guess_shading([points], [np.ones((self._side,) * 3, bool)], phases, self.options, self.rng)[0]

    def points(self, shading: Shading) -> sketch.Points:
        """Those of all the tiles, placed in a cube that stands for the volume and has as many voxels as they do."""
        found, side = Survey.of(self.even(shading), self.spacing, self.rng).points, self._side
        placed = zip(self._placed([own.pixels for own in found]), self.tiles.shape, strict=True)
        pixels = tuple((2 * at + 1) * side // (2 * size) for at, size in placed)
        return sketch.Points(
            pixels,
            np.concatenate([own.values for own in found], 1),
            np.concatenate([own.weights for own in found]),
            np.ravel_multi_index([4 * at // side for at in pixels], (4,) * 3),
        )

    def refit(self, model: Model, labels: Labels, shading: Shading, alone: bool = True) -> Shading:
        """From labels that were found with `shading` removed. If `alone`, the mean exposure stays."""
        pixels, recorded, predicted = [], [], []
        for scan, own, local in zip(self.scans, labels, self._local(shading), strict=True):
            expected, inner = model.expected(own, scan.mask), interiors(own, scan.mask, model)
            pixels.append(sketch.sample_pixels(inner if inner.any() else scan.mask, _POINTS // len(labels), self.rng))
            recorded.append(at_pixels(completed(scan, model, own, local.apply(expected), self.rng), pixels[-1]))
            predicted.append(at_pixels(expected, pixels[-1]))
        placed, variance = self._placed(pixels), float(model.variances.mean())
        power = model.correlation.ceiling if model.correlation else 1
        chance = variance * (power / self._voxels + 1 / len(placed[0]))
        sample = Comparison(self.tiles.shape, placed, np.concatenate(recorded, 1), np.concatenate(predicted, 1), chance)
        return refit_shading(sample, model.contrast() or 4 * variance**0.5, alone, self.options)

    def change(self, before: Shading, after: Shading, model: Model) -> float:
        """The root mean square by which the mean level moves at the tiles, as a share of the contrast."""
        level = model.levels.mean(0)
        pairs = zip(self._local(before), self._local(after), strict=True)
        moves = [one.probe(level, 3) - other.probe(level, 3) for one, other in pairs]
        return float(np.sqrt(np.mean(np.square(moves)))) / (model.contrast() or np.inf)

    @property
    def _voxels(self) -> int:
        return sum(int(np.count_nonzero(scan.mask)) for scan in self.scans)

    @property
    def _side(self) -> int:
        return max(4, round(self._voxels ** (1 / 3)))

    def _local(self, shading: Shading) -> list[Shading]:
        return [shading_within(shading, window, self.tiles.shape) for window in self.tiles.windows]

    def _placed(self, pixels: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
        """The voxels of each tile as indices of the volume."""
        pairs = list(zip(pixels, self.tiles.windows, strict=True))
        return tuple(np.concatenate([own[axis] + window[axis].start for own, window in pairs]) for axis in range(3))
