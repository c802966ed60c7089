"""What was learned from strokes, as a kind of evidence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Self

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.records import Notice
from mottle.core.units import Units
from mottle.core.validation import MAX_CHANNELS, whole_number
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.evidence.painted.committee import Committee
from mottle.evidence.painted.dinov2 import display_of, load_network
from mottle.evidence.painted.doubt import Opinion, doubt_of
from mottle.evidence.painted.features import Features
from mottle.evidence.painted.field import field_within
from mottle.evidence.painted.grid import PIXELS
from mottle.evidence.painted.likeness import exposed_alike
from mottle.evidence.painted.optics import Blend, Optics
from mottle.evidence.painted.space import Extra, FeatureSpace
from mottle.evidence.protocol import Calibration, Observation, Survey, Tile
from mottle.prior.shells import Prior

_LONE_COST = 1.75  # the field holds the wide smoothing already, and this prior only tidies single pixels
_MARGIN = 32
_TITLES = {
    "grey": "grey level",
    "optics": "grey level with the blur undone",
    "detail": "local filters",
    "texture": "texture",
    "direction": "the direction of the texture",
    "place": "nearness to the strokes",
    "dinov2": "DINOv2 features",
    "given": "the given features",
}
_CAVEAT = Notice("doubtful-pixels", "Check the outlines, and paint where they are wrong.")
_MISMATCH = Notice("model-mismatch", "This image is unlike those that were painted. Paint on it too.")


@dataclass(frozen=True, eq=False)
class PaintedEvidence:
    """`extra` says where one run gets its further features, and is not stored."""

    space: FeatureSpace
    committee: Committee
    optics: Optics | None = None
    extra: Extra = field(default_factory=Extra)
    kind = "painted"

    @property
    def ndim(self) -> int:
        return len(self.space.grid.pyramid.spacing)

    @property
    def channels(self) -> int:
        return len(self.space.standard.centre)

    @property
    def owners(self) -> np.ndarray:
        return self.optics.grey.owners if self.optics else np.arange(len(self.committee.shares))

    @property
    def committee_weight(self) -> float:
        return 1 - self.optics.weight if self.optics else 1

    def description(self, of_optics: Sequence[str]) -> tuple[str, ...]:
        weights = {name: weight * self.committee_weight for name, weight in self.committee.weights.items()}
        ranked = sorted([*weights.items(), ("optics", 1 - self.committee_weight)], key=lambda entry: -entry[1])
        shares = ", ".join(f"{_TITLES[name]} {weight:.0%}" for name, weight in ranked if weight >= 0.005)
        borders = "Borders lie halfway between the local grey levels, under a Potts prior that is weak across edges."
        return (
            "The phases were learned from painted strokes.",
            f"Each kind of evidence counts by how well it predicted strokes that were left out: {shares}.",
            *([borders] if self.committee_weight > 0.5 else of_optics),
        )

    def with_features(self, features: Any, image: Image) -> "PaintedEvidence":
        """Told where to get the further features of one image. `features` is the keyword of a joint run."""
        if (extra := Extra.of(features, [image])) is None:
            return self
        if extra.name != self.space.extra:
            raise InputError(f"The model was not learned with {_TITLES[extra.name]}.")
        return replace(self, extra=extra)

    def calibrate(self, survey: Survey, options: Options, rng: np.random.Generator) -> Calibration:
        if self.optics is None:
            return self._calibrated_committee(survey, options)
        grey = self.optics.grey.calibrate(survey, options, rng)
        return Blend(self._calibrated_committee(survey, options), grey, self.optics) if self.committee_weight else grey

    def _calibrated_committee(self, survey: Survey, options: Options) -> Calibration:
        if self.space.extra == "given" and not self.extra.arrays:
            raise InputError("The model was learned with an array of features; give this image's as features.")
        if self.space.extra == "dinov2":
            load_network(self.extra.folder)  # to fail now, and not in some block
        parts = [tile.image for tile in survey.tiles]
        standard, alike = exposed_alike(parts, self.space.standard, self.space.typical)
        standard = self.space.standard if options.gains is False else standard
        return PaintedCalibration(self, standard, display_of(parts, standard), options, () if alike else (_MISMATCH,))

    def to_mapping(self) -> dict[str, Any]:
        parts = self.space.to_mapping() | self.committee.to_mapping()
        return {
            "ndim": self.ndim,
            "channels": self.channels,
            **parts,
            "optics": self.optics and self.optics.to_mapping(),
        }

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> Self:
        ndim = whole_number(mapping["ndim"], "ndim", 2, 3)
        channels = whole_number(mapping["channels"], "channels", 1, MAX_CHANNELS)
        space, optics = FeatureSpace.from_mapping(mapping, ndim, channels), mapping.get("optics")
        committee = Committee.from_mapping(mapping, len(space.standard.matrix), space.sizes)
        return cls(
            space, committee, Optics.from_mapping(optics, ndim, channels, len(committee.shares)) if optics else None
        )


@dataclass(frozen=True, eq=False)
class PaintedCalibration:
    """The units of one image, for the built-in features and for the network."""

    evidence: PaintedEvidence
    standard: Units
    display: Units
    options: Options
    notices: tuple[Notice, ...]

    @property
    def margin(self) -> list[int]:
        grid = self.evidence.space.grid
        return np.ceil(_MARGIN / (self.evidence.ndim - 1) / grid.steps(PIXELS)).astype(int).tolist()

    def observe(self, tile: Tile, rng: np.random.Generator) -> Observation:
        features = self.evidence.space.features(tile, self.standard, self.display, self.evidence.extra)
        return observation(self.evidence.committee, features, tile, self.options, Workers())


def observation(
    committee: Committee, features: Features, tile: Tile, options: Options, workers: Workers
) -> Observation:
    """A `smoothness` among the options takes the place of all other smoothing of the labels."""
    ndim, whole = tile.mask.ndim, tuple(slice(0, side) for side in tile.mask.shape)
    log_weights, scores = field_within(whole, committee, features, tile.painted, workers, options.smoothness is None)
    start, free = most_probable(log_weights), tile.mask
    if tile.painted is not None:
        start, free = np.where(tile.painted > 0, tile.painted - np.uint8(1), start), free & (tile.painted == 0)
    prior = Prior.of_area(ndim, tile.image.spacing, _LONE_COST)
    return Observation(
        mask=tile.mask,
        start=start,
        prior=prior if options.smoothness is None else Prior.nearest(ndim, options.smoothness),
        log_weights=log_weights,
        free=free,
        doubt=partial(doubt_of, Opinion.of(committee, scores, features.grid), free),
        keeps_labels=True,
        caveat=_CAVEAT,
        error_limits=(0.08, 0.15),
    )
