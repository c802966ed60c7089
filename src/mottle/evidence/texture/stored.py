"""A fitted model as plain JSON values, and back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.validation import MAX_PHASES, whole_number
from mottle.evidence.texture.model import MAX_LEVELS, Model
from mottle.evidence.texture.plain import PlainModel
from mottle.evidence.texture.reading import stored_array
from mottle.evidence.texture.rich import RichModel

# Saving adds this to the mapping. A change to the features or filters of a model needs a new one.
FORMAT = 1
_MODELS: dict[str, type[RichModel | PlainModel]] = {"rich": RichModel, "gmrf": PlainModel}
_DESCRIPTIONS = {
    "rich": "Each texture is a heavy-tailed autoregression at several resolutions, joined with a linear discriminant "
    "on local statistics.",
    "gmrf": "Each texture is one Gauss-Markov random field, whose coarse parameters are derived from its fine ones.",
    "number": "The textures were found from their number alone; the intervals assume that they are the ones meant.",
    "scribbles": "The textures were learned from painted strokes.",
    "patches": "The textures were learned from samples of them.",
    "fields": "The textures were given as Gauss-Markov random fields.",
}


@dataclass(frozen=True, eq=False)
class Fitted:
    """A model with the level that labelling starts from. Row i of a result is class order[i], under labels[i]."""

    model: Model
    method: str
    source: str
    levels: int
    order: Sequence[int]
    labels: Sequence[int]

    def to_mapping(self, like: Image) -> dict[str, Any]:
        return {
            "kind": "texture",
            "description": [
                _DESCRIPTIONS[self.method],
                _DESCRIPTIONS[self.source],
                f"Labels follow a Potts prior, and were found from coarse to fine at {self.levels + 1} resolution(s).",
                "Probabilities and intervals are widened by a calibration on other images with known labels.",
            ],
            "method": self.method,
            "source": self.source,
            "levels": self.levels,
            "order": list(self.order),
            "labels": list(self.labels),
            "ndim": len(like.shape),
            "channels": len(like.channels),
            "spacing": like.spacing and list(like.spacing),
            "unit": like.unit,
            "parameters": self.model.to_mapping(),
        }

    @classmethod
    def from_mapping(cls, mapping: Any, images: Sequence[Image]) -> "Fitted":
        """The model in `mapping`, checked for use on these images."""
        if not isinstance(mapping, Mapping) or mapping.get("kind") != "texture":
            raise InputError("This is not a model of textures.")
        if mapping.get("format", FORMAT) != FORMAT:
            raise InputError(f"The model has format {mapping.get('format')!r}, but this mottle reads format {FORMAT}.")
        wanted, found = (mapping.get("ndim"), mapping.get("channels")), (len(images[0].shape), len(images[0].channels))
        if wanted != found:
            sizes = [f"{axes} spatial axes and {channels} channel(s)" for axes, channels in (wanted, found)]
            raise InputError(f"The model is for images with {sizes[0]}, but these have {sizes[1]}.")
        try:
            return cls._read(mapping, images)
        except (KeyError, IndexError, TypeError, ValueError) as error:
            cause = f"it lacks {error}." if isinstance(error, KeyError) else error
            raise InputError(f"The model of textures is damaged: {cause}") from None

    @classmethod
    def _read(cls, mapping: Mapping[str, Any], images: Sequence[Image]) -> "Fitted":
        model = _MODELS[mapping["method"]].from_mapping(mapping["parameters"], images)
        labels = [whole_number(label, "A label", 1, 255) for label in mapping["labels"]]
        order = [whole_number(k, "A class", 0) for k in mapping["order"]]
        if (
            sorted(order) != list(range(len(set(labels))))
            or not 1 <= model.classes <= len(labels) == len(order) <= MAX_PHASES
        ):
            raise ValueError("its labels do not match its classes.")
        if mapping["spacing"] is not None and stored_array(mapping["spacing"], mapping["ndim"]).min() <= 0:
            raise ValueError("its spacing is not positive.")
        if not isinstance(mapping["unit"], str | None):
            raise ValueError("its unit is not text.")
        levels = min(whole_number(mapping["levels"], "levels", 0, MAX_LEVELS), len(model.view.pyramid.blocks) - 1)
        return cls(model, mapping["method"], mapping["source"], levels, order, labels)
