"""One shading for the whole volume, fitted to tiles that know their places in it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.lattice import at_pixels
from mottle.observation.shading import Shading
from mottle.segmentation import sketch
from mottle.segmentation.flattening import Comparison, guess_shading, refit_shading
from mottle.segmentation.imaging import interiors
from mottle.segmentation.learning import Study
from mottle.segmentation.model import Model
from mottle.segmentation.options import Options
from mottle.segmentation.posterior import Labels, completed
from mottle.segmentation.scan import Scan
from mottle.volumes.tiles import Tiles
from mottle.volumes.treatment import shading_within

_POINTS = 48_000


def even_study(
    scans: Sequence[Scan], spacing: Sequence[float] | None, options: Options, rng: np.random.Generator
) -> Study:
    """A study of scans whose shading has been removed, so that none gets a shading or an exposure of its own."""
    return Study(scans, spacing, replace(options, shading=0, gains=False), rng)


@dataclass(frozen=True, eq=False)
class Evening:
    """The tiles, with their scans as recorded."""

    tiles: Tiles
    scans: Sequence[Scan]
    spacing: Sequence[float] | None
    options: Options
    rng: np.random.Generator

    def study(self, shading: Shading) -> Study:
        scans = [scan.evened(own) for scan, own in zip(self.scans, self._local(shading), strict=True)]
        return even_study(scans, self.spacing, self.options, self.rng)

    def guess(self, phases: int) -> Shading:
        """Without labels. The tiles' points are moved to a cube with as many voxels as the tiles have."""
        variances = sketch.smoothing_variances(self.scans, self.spacing, self.rng)
        count = _POINTS // (2 * len(self.scans))
        found = [sketch.sample_points(sketch.smoothed(s, variances), s.mask, count, self.rng) for s in self.scans]
        side = max(4, round(self._voxels ** (1 / 3)))
        placed = zip(self._placed([own.pixels for own in found]), self.tiles.shape, strict=True)
        pixels = tuple((2 * at + 1) * side // (2 * size) for at, size in placed)
        points = sketch.Points(
            pixels,
            np.concatenate([own.values for own in found], 1),
            np.concatenate([own.weights for own in found]),
            np.ravel_multi_index([4 * at // side for at in pixels], (4,) * 3),
        )
        return guess_shading([points], [np.ones((side,) * 3, bool)], phases, self.options, self.rng)[0]

    def refit(self, model: Model, labels: Labels, shading: Shading) -> Shading:
        """From labels that were found with `shading` removed."""
        pixels, recorded, predicted = [], [], []
        for scan, own, local in zip(self.scans, labels, self._local(shading), strict=True):
            expected, inner = model.expected(own, scan.mask), interiors(own, scan.mask, model)
            pixels.append(sketch.sample_pixels(inner if inner.any() else scan.mask, _POINTS // len(labels), self.rng))
            recorded.append(at_pixels(completed(scan, model, own, local.apply(expected), self.rng), pixels[-1]))
            predicted.append(at_pixels(expected, pixels[-1]))
        placed, variance = self._placed(pixels), float(model.variances.mean())
        power = model.correlation.ceiling if model.correlation else model.tempering or 1
        chance = variance * (power / self._voxels + 1 / len(placed[0]))
        sample = Comparison(self.tiles.shape, placed, np.concatenate(recorded, 1), np.concatenate(predicted, 1), chance)
        return refit_shading(sample, model.contrast() or 4 * variance**0.5, True, self.options)

    def change(self, before: Shading, after: Shading, model: Model) -> float:
        """The root mean square by which the mean level moves at the tiles, as a share of the contrast."""
        level = model.levels.mean(0)
        pairs = zip(self._local(before), self._local(after), strict=True)
        moves = [one.probe(level, 3) - other.probe(level, 3) for one, other in pairs]
        return float(np.sqrt(np.mean(np.square(moves)))) / (model.contrast() or np.inf)

    @property
    def _voxels(self) -> int:
        return sum(int(np.count_nonzero(scan.mask)) for scan in self.scans)

    def _local(self, shading: Shading) -> list[Shading]:
        return [shading_within(shading, window, self.tiles.shape) for window in self.tiles.windows]

    def _placed(self, pixels: Sequence[tuple[np.ndarray, ...]]) -> tuple[np.ndarray, ...]:
        """The voxels of each tile as indices of the volume."""
        pairs = list(zip(pixels, self.tiles.windows, strict=True))
        return tuple(np.concatenate([own[axis] + window[axis].start for own, window in pairs]) for axis in range(3))
