"""Whole scans under one guess at their shading: what learning needs to see beyond its patches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mottle.core.lattice import Window, at_pixels
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.observation.shading import Shading
from mottle.segmentation import sketch, starts
from mottle.segmentation.fitting import first_labels
from mottle.segmentation.flattening import Comparison, refit_shading
from mottle.segmentation.imaging import interiors
from mottle.segmentation.model import Model
from mottle.segmentation.patches import choose_patches
from mottle.segmentation.posterior import Labels, Posterior, completed, most_visited
from mottle.segmentation.scan import Scan


@dataclass(frozen=True, eq=False)
class Survey:
    """`recorded` scans, with `shadings` removed in all that the methods return."""

    recorded: Sequence[Scan]
    shadings: Sequence[Shading]
    smoothing: np.ndarray  # a variance for each axis
    rng: np.random.Generator

    @classmethod
    def of(
        cls, scans: Sequence[Scan], spacing: Sequence[float] | None, rng: np.random.Generator, phases: int = 2
    ) -> "Survey":
        none = [Shading.none(len(scans[0].values))] * len(scans)
        return cls(scans, none, sketch.smoothing_variances(scans, spacing, rng, phases), rng)

    def under(self, shadings: Sequence[Shading]) -> "Survey":
        return replace(self, shadings=shadings) if any(shadings) or any(self.shadings) else self

    @cached_property
    def scans(self) -> list[Scan]:
        return [scan.evened(shading) for scan, shading in zip(self.recorded, self.shadings, strict=True)]

    @cached_property
    def smooth(self) -> list[np.ndarray]:
        return [sketch.smoothed(scan, self.smoothing) for scan in self.scans]

    @cached_property
    def points(self) -> list[sketch.Points]:
        count = sketch.points_for(len(self.scans))
        return [
            sketch.sample_points(own, s.mask, count, self.rng) for own, s in zip(self.smooth, self.scans, strict=True)
        ]

    @cached_property
    def cells(self) -> starts.Cells:
        return starts.gather(self._values, np.concatenate([own.weights for own in self.points]))

    def peaks(self) -> int:
        """The histogram's peaks, but for those that clipping has made of a tail."""
        weights = [
            own.weights if scan.clipped is None else own.weights * (scan.clipped[own.pixels] == 0)
            for scan, own in zip(self.scans, self.points, strict=True)
        ]
        return starts.count_peaks(self._values, np.concatenate(weights))

    @property
    def _values(self) -> np.ndarray:
        return np.concatenate([own.values for own in self.points], axis=1)

    def windows(self, levels: np.ndarray) -> list[tuple[int, Window]]:
        """(image, window) for patches that hold all of these levels."""
        return choose_patches([scan.mask.shape for scan in self.scans], self.points, levels, self.rng)

    def thresholded(self, mixture: starts.Mixture, owners: np.ndarray) -> Labels:
        return [first_labels(*own, mixture, owners) for own in zip(self.scans, self.smooth, strict=True)]

    def rough_labels(self, model: Model, workers: Workers | None) -> Labels:
        """The most visited classes in a short run."""
        nearest = starts.Mixture(model.levels, np.zeros(len(model.levels)), float(model.variances.mean()) / 4)
        posterior = Posterior(self.scans, model)
        chain = posterior.chain(self.thresholded(nearest, model.owners), self.rng)
        posterior.anneal(chain, 24, workers)
        counts = posterior.visit(chain, 9, workers)
        return [most_visited(own, scan.mask) for own, scan in zip(counts, self.scans, strict=True)]

    def refitted(self, model: Model, labels: Labels, options: Options, alone: Sequence[bool]) -> list[Shading]:
        """The shadings that these labels show. An image that is `alone` keeps its mean exposure."""
        found, variance = [], model.variances.mean()
        power = model.correlation.ceiling if model.correlation else 1
        for scan, own, shading, kept in zip(self.recorded, labels, self.shadings, alone, strict=True):
            expected, inner = model.expected(own, scan.mask), interiors(own, scan.mask, model)
            recorded = (
                scan.values if scan.clipped is None else completed(scan, model, own, shading.apply(expected), self.rng)
            )
            pixels = sketch.sample_pixels(inner if inner.any() else scan.mask, sketch.points_for(len(labels)), self.rng)
            chance = variance * (power / scan.mask.sum() + 1 / len(pixels[0]))
            sample = Comparison(
                scan.mask.shape, pixels, at_pixels(recorded, pixels), at_pixels(expected, pixels), chance
            )
            found.append(refit_shading(sample, model.contrast() or 4 * variance**0.5, kept, options))
        return found

    def shift(self, shadings: Sequence[Shading], model: Model) -> float:
        """By how much other shadings would move the model's mean level, as a share of its contrast."""
        probe = model.levels.mean(0), len(model.blur)
        moves = [a.probe(*probe) - b.probe(*probe) for a, b in zip(self.shadings, shadings, strict=True)]
        return float(np.sqrt(np.mean(np.square(moves))) / (model.contrast() or np.inf))
