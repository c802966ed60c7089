"""Fitted textures as a kind of evidence."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Literal

import msgspec
import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels
from mottle.core.records import Notice
from mottle.core.validation import MAX_CHANNELS, MAX_PHASES
from mottle.evidence.options import Options
from mottle.evidence.protocol import Observation, Survey, Tile
from mottle.evidence.texture.descent import descend
from mottle.evidence.texture.doubt import Clues
from mottle.evidence.texture.energy import MAX_LEVELS
from mottle.evidence.texture.examples import check_size
from mottle.evidence.texture.plain import Fields
from mottle.evidence.texture.rich import RichModel
from mottle.evidence.texture.stack import Stack
from mottle.prior.shells import Prior

# What a pixel pays for differing from all its neighbours: enough that regions hold together without evidence.
_LONE_COST = 7.5
# The evidence weighs a little less against a border than it did for the best labels, as draws are rougher.
_GAIN = 0.75
_DESCRIPTIONS = {
    "rich": "Each texture is a heavy-tailed autoregression at several resolutions, joined with a linear discriminant "
    "on local statistics.",
    "gmrf": "Each texture is one Gauss-Markov random field, whose coarse parameters are derived from its fine ones.",
    "number": "The textures were found from their number alone; the intervals assume that they are the ones meant.",
    "scribbles": "The textures were learned from painted strokes.",
    "patches": "The textures were learned from samples of them.",
    "fields": "The textures were given as Gauss-Markov random fields.",
}
_SIMILAR = Notice("similar-textures", "The textures are hard to tell apart.")
_ABSENT = Notice("absent-phase", "No region of one of the textures was found in this image; its fraction is 0.")


class TextureHeader(msgspec.Struct, frozen=True):
    """Labelling starts at level `levels`. Row i of a result is class order[i], which the textures may lack."""

    method: Literal["rich", "gmrf"]
    source: Literal["number", "scribbles", "patches", "fields"]
    levels: Annotated[int, msgspec.Meta(ge=0, le=MAX_LEVELS)]
    order: Annotated[list[int], msgspec.Meta(max_length=MAX_PHASES)]
    ndim: Literal[2, 3]
    channels: Annotated[int, msgspec.Meta(ge=1, le=MAX_CHANNELS)]


@dataclass(frozen=True, eq=False)
class TextureEvidence:
    """It needs no calibration for an image, and so is its own. A change to its features needs a new format."""

    header: TextureHeader
    textures: RichModel | Fields
    kind = "texture"
    notices = ()

    @property
    def ndim(self) -> int:
        return self.header.ndim

    @property
    def channels(self) -> int:
        return self.header.channels

    @property
    def owners(self) -> np.ndarray:
        return np.argsort(self.header.order)[: self.textures.classes]

    @property
    def margin(self) -> list[int]:
        return [6 * side for side in self.textures.cell]

    def description(self) -> tuple[str, ...]:
        return (
            _DESCRIPTIONS[self.header.method],
            _DESCRIPTIONS[self.header.source],
            f"Labels follow a Potts prior, found from coarse to fine at {self.header.levels + 1} resolution(s).",
            "Probabilities and intervals are widened by a calibration on generated images.",
        )

    def calibrate(self, survey: Survey, options: Options, rng: np.random.Generator) -> "TextureEvidence":
        return self

    def observe(self, tile: Tile, rng: np.random.Generator) -> Observation:
        """The chains are free on the pixels in doubt and on those near a border."""
        check_size([tile.image], "The image")
        model = self.textures.suited_to([tile.image])
        stack = Stack(tile.image, model.view, tile.painted)
        start = descend(stack, model, min(self.header.levels, len(stack.pyramid.blocks) - 1))
        prior = Prior.of_area(self.ndim, tile.image.spacing, _LONE_COST)
        tension = prior.weights @ [np.abs(shell).sum() for shell in prior.shells] / self.ndim
        near = blurred(edge_pixels(start.labels, tile.mask), [1.0] * self.ndim) > 0
        return Observation(
            mask=tile.mask,
            start=start.labels,
            prior=prior,
            log_weights=start.energy.costs * np.float32(-_GAIN * tension / start.energy.smoothness),
            free=(start.free | near) & (stack.pins(0) == 0),
            doubt=Clues.of(stack, model, start.energy, self.owners),
            caveat=_SIMILAR,
            error_limits=(0.1, 0.15),
            notices=(_ABSENT,) * int(np.count_nonzero(np.bincount(start.labels[tile.mask])) < len(self.header.order)),
        )

    def to_mapping(self) -> dict[str, Any]:
        return msgspec.to_builtins(self.header) | {"parameters": self.textures.to_mapping()}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "TextureEvidence":
        header = msgspec.convert(dict(mapping), TextureHeader)
        read = RichModel.from_mapping if header.method == "rich" else Fields.from_mapping
        textures = read(mapping["parameters"], header.ndim, header.channels)
        if sorted(header.order) != list(range(len(header.order))) or not 1 <= textures.classes <= len(header.order):
            raise ValueError("its labels do not match its classes.")
        return cls(header, textures)
