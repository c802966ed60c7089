"""Images with their features at hand, on which strokes are tried."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.progress import Progress
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.evidence.painted.committee import Committee
from mottle.evidence.painted.evidence import PaintedEvidence, observation
from mottle.evidence.painted.experts import Samples
from mottle.evidence.painted.features import Features
from mottle.evidence.painted.montage import Montage
from mottle.evidence.painted.space import Extra, FeatureSpace, gathered
from mottle.evidence.painted.strokes import Strokes
from mottle.evidence.painted.weighting import Weighting
from mottle.evidence.protocol import Calibration, Observation, Survey, Tile


@dataclass(frozen=True, eq=False)
class TrainingSet:
    space: FeatureSpace
    features: Sequence[Features]
    montage: Montage
    extra: Extra | None

    @classmethod
    def of(
        cls, surveys: Sequence[Survey], tiles: Sequence[Tile], extra: Extra | None, options: Options, progress: Progress
    ) -> "TrainingSet":
        parts = [[tile.image for tile in survey.tiles] for survey in surveys]
        space, features = FeatureSpace.learn(parts, tiles, extra, options.gains is not False, progress)
        return cls(space, features, Montage.of(features, [tile.mask for tile in tiles]), extra)

    def weighting(self, painted: Sequence[np.ndarray | None], classes: int, corrections: ArrayLike | None) -> Weighting:
        """From each image's classes, counted from 1. Unless the `corrections` are known, they are inferred."""
        strokes = Strokes.of(painted, classes, () if corrections is None else corrections)
        return (Weighting.inferred if corrections is None else Weighting.told)(
            strokes, self._samples(strokes), self.montage
        )

    def committee(self, weighting: Weighting, *, portable: bool = False) -> Committee:
        """A `portable` one does not ask where a pixel lies."""
        samples = self._samples(weighting.strokes).items()
        return weighting.committee(
            {name: part for name, part in samples if not (portable and name == "place")}, self.montage
        )

    def _samples(self, strokes: Strokes) -> Samples:
        return gathered(self.features, [strokes.pixels[:, strokes.images == n] for n in range(len(self.features))])

    def evidence(
        self, surveys: Sequence[Survey], weighting: Weighting, workers: Workers
    ) -> tuple[PaintedEvidence, PaintedEvidence]:
        """What is stored for other images, and what observes those of these `surveys`, which are now painted."""
        extra = Extra(self.extra.folder if self.extra else None)
        stored = PaintedEvidence(self.space, self.committee(weighting, portable=True), extra=extra)
        features = dict(zip(surveys, self.features, strict=True))
        # Several images are observed side by side, so only a lone one may use the threads itself.
        threads = workers if len(surveys) == 1 else Workers()
        return stored, _OnTrainingSet(self.space, self.committee(weighting), features=features, workers=threads)


@dataclass(frozen=True, eq=False, kw_only=True)
class _OnTrainingSet(PaintedEvidence):
    """The evidence for the painted images themselves, whose features are at hand."""

    features: Mapping[Survey, Features]
    workers: Workers

    def _calibrated_committee(self, survey: Survey, options: Options) -> Calibration:
        return _Featured(self.committee, self.features[survey], options, self.workers)


@dataclass(frozen=True, eq=False)
class _Featured:
    """The calibration for one of those."""

    committee: Committee
    features: Features
    options: Options
    workers: Workers
    notices = ()
    margin = ()

    def observe(self, tile: Tile, rng: np.random.Generator) -> Observation:
        return observation(self.committee, self.features, tile, self.options, self.workers)
