"""Images with their features at hand, on which strokes are tried."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.progress import Progress
from mottle.core.records import Notice
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.evidence.painted.committee import Committee, Samples
from mottle.evidence.painted.evidence import PaintedEvidence, observation
from mottle.evidence.painted.features import Features
from mottle.evidence.painted.space import Extra, FeatureSpace, gathered
from mottle.evidence.painted.strokes import Strokes
from mottle.evidence.protocol import Observation, Survey, Tile


@dataclass(frozen=True, eq=False)
class Easel:
    space: FeatureSpace
    features: Sequence[Features]
    everywhere: Samples
    extra: Extra | None

    @classmethod
    def of(
        cls, surveys: Sequence[Survey], tiles: Sequence[Tile], extra: Extra | None, options: Options, progress: Progress
    ) -> "Easel":
        parts = [[tile.image for tile in survey.tiles] for survey in surveys]
        return cls(*FeatureSpace.learn(parts, tiles, extra, options.gains is not False, progress), extra)

    def committee(
        self, painted: Sequence[np.ndarray | None], classes: int, corrections: ArrayLike, *, portable: bool = False
    ) -> Committee:
        """From each image's classes, counted from 1. A `portable` one does not ask where a pixel lies."""
        strokes = Strokes.of(painted, classes, corrections)
        samples = gathered(self.features, [strokes.pixels[:, strokes.images == n] for n in range(len(painted))])
        kept = {name: values for name, values in samples.items() if not (portable and name == "place")}
        return Committee.fit(kept, strokes, self.everywhere)

    def evidence(
        self, tiles: Sequence[Tile], classes: int, corrections: ArrayLike, workers: Workers
    ) -> tuple[PaintedEvidence, "AtEasel"]:
        """What is stored for other images, and what observes these, which are now painted."""
        painted = [tile.painted for tile in tiles]
        stored = PaintedEvidence(self.space, self.committee(painted, classes, corrections, portable=True))
        if self.extra is not None:
            stored = replace(stored, extra=Extra(self.extra.folder))
        features = {id(tile): found for tile, found in zip(tiles, self.features, strict=True)}
        # Several images are observed side by side, so only a lone one may use the threads itself.
        threads = workers if len(tiles) == 1 else Workers()
        return stored, AtEasel(
            self.space, self.committee(painted, classes, corrections), features=features, workers=threads
        )


@dataclass(frozen=True, eq=False, kw_only=True)
class AtEasel(PaintedEvidence):
    """The evidence for the painted images themselves. `features` has those of each tile, by its id."""

    features: dict[int, Features]
    workers: Workers
    options: Options | None = None
    notices: tuple[Notice, ...] = ()
    margin: tuple[int, ...] = ()

    def calibrate(self, survey: Survey, options: Options, rng: np.random.Generator) -> "AtEasel":  # type: ignore[override]
        return replace(self, options=options)

    def observe(self, tile: Tile, rng: np.random.Generator) -> Observation:
        return observation(self.committee, self.features[id(tile)], tile, self.options or Options(), self.workers)
