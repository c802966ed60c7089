"""The model of grey levels as one more expert. It undoes the blur, which no classifier can learn from strokes.

It speaks of a pixel's neighbours too, so it joins the others in the posterior and not in their scores.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from scipy.special import expit

from mottle.core.clustering import most_probable
from mottle.core.records import Notice
from mottle.evidence.grey.evidence import GreyEvidence
from mottle.evidence.grey.optics.instrument import Recording
from mottle.evidence.painted.committee import NEGLIGIBLE
from mottle.evidence.painted.strokes import Strokes
from mottle.evidence.protocol import Calibration, Doubt, Observation, Tile

_PRIOR_LOG_ODDS, _LOG_ODDS_A_PIECE = 5.0, 3.0


@dataclass(frozen=True, eq=False)
class Optics:
    """The log weight of labels is `weight` times that under `grey`, plus the rest times the committee's."""

    grey: GreyEvidence
    weight: float

    @classmethod
    def weighed(
        cls, grey: GreyEvidence, strokes: Strokes, missed: np.ndarray, others_missed: np.ndarray, most: float
    ) -> "Optics":
        """From the points of the strokes that it and the committee get wrong, when they are not shown them.

        Strokes say little of borders, so it can earn only as much weight as it explains of the image's pixels.
        """
        won, lost = strokes.pieces_among(others_missed & ~missed), strokes.pieces_among(missed)
        weight = float(most * (1 - grey.misfit) * expit(_PRIOR_LOG_ODDS + _LOG_ODDS_A_PIECE * (won - lost)))
        return cls(grey, weight if NEGLIGIBLE < weight < 1 - NEGLIGIBLE else round(weight))

    def to_mapping(self) -> dict[str, Any]:
        return {"weight": self.weight, **self.grey.to_mapping()}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], ndim: int, channels: int, rows: int) -> "Optics":
        grey, weight = GreyEvidence.from_mapping(mapping), float(mapping["weight"])
        if not 0 < weight <= 1 or (grey.ndim, grey.channels, set(grey.owners)) != (ndim, channels, set(range(rows))):
            raise ValueError("its optics do not belong to it.")
        return cls(grey, weight)


@dataclass(frozen=True, eq=False)
class Blend:
    """The calibrations of the committee and of the optics for one image. The weightier gives the warnings."""

    committee: Calibration
    grey: Calibration
    optics: Optics

    @property
    def notices(self) -> tuple[Notice, ...]:
        return (self.grey if self.optics.weight > 0.5 else self.committee).notices

    @property
    def margin(self) -> Sequence[int]:
        return np.maximum(self.committee.margin, self.grey.margin).tolist()

    def observe(self, tile: Tile, rng: np.random.Generator) -> Observation:
        others, grey, weight = self.committee.observe(tile, rng), self.grey.observe(tile, rng), self.optics.weight
        assert others.log_weights is not None
        log_weights = np.float32(1 - weight) * others.log_weights[self.optics.grey.owners]
        if grey.log_weights is not None:
            log_weights += np.float32(weight) * grey.log_weights
        signal = grey.signal
        if isinstance(signal, Recording):
            signal = replace(signal, instrument=signal.instrument.tempered(weight))
        return replace(
            grey if weight > 0.5 else replace(others, start=most_probable(log_weights), free=grey.free),
            mask=grey.mask,
            marks=grey.marks,
            prior=others.prior.blended(grey.prior, weight),
            bias=weight * grey.bias,
            log_weights=log_weights,
            signal=signal,
            doubt=partial(_blended_doubt, (others, grey), weight),
        )


def _blended_doubt(parts: Sequence[Observation], weight: float, sampled: np.ndarray) -> Doubt:
    first, second = (
        part.doubt(sampled.copy()) if part.doubt else Doubt(sampled, np.zeros(len(sampled))) for part in parts
    )
    return Doubt(*((1 - weight) * a + weight * b for a, b in zip(first, second, strict=True)))
