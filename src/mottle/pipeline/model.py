"""A fitted model: what `Result.model` is, what model.json holds and what `apply` runs."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from pkgutil import resolve_name
from typing import Annotated, Any

import msgspec

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.records import Notice
from mottle.core.validation import MAX_PHASES
from mottle.evidence.protocol import Evidence

# Each is imported when a model of its kind is first read.
KINDS = {
    "intensity": "mottle.evidence.grey.evidence:GreyEvidence",
    "texture": "mottle.evidence.texture.evidence:TextureEvidence",
    "painted": "mottle.evidence.painted.evidence:PaintedEvidence",
}
FORMAT = 2


@dataclass(frozen=True, eq=False)
class Rival:
    """Another fair reading of the images that a model was fitted to, with the chance that it is the one meant."""

    weight: float
    evidence: Evidence


@dataclass(frozen=True, eq=False, repr=False, kw_only=True)
class Model(Mapping[str, Any]):
    """A fitted model, which `mottle.apply` runs on other images. As a mapping, it has the entries of model.json.

    Attributes
    ----------
    evidence : object
        How each phase looks: its grey levels, its texture, or what was learned from strokes.
    labels, names : tuple
        Those of each row of a result.
    description : tuple of str
        The model in plain sentences.
    spacing, unit
        The pixel size that it was learned at, if that was known.
    warnings : tuple of Notice
        Those about the fit. Every result of this model repeats them.
    rivals : tuple
        The other fair readings of the same images, likeliest first.
    """

    evidence: Evidence
    labels: tuple[int, ...]
    names: tuple[str, ...]
    description: tuple[str, ...] = ()
    spacing: tuple[float, ...] | None = None
    unit: str | None = None
    warnings: tuple[Notice, ...] = ()
    rivals: tuple[Rival, ...] = ()

    def choose(self, reading: int) -> "Model":
        """The model of one reading alone, counted from 1 as in `Result.readings`."""
        if not 1 <= reading <= 1 + len(self.rivals):
            raise InputError(f"There is no reading {reading}: the model has {1 + len(self.rivals)}.")
        if reading == 1:
            return replace(self, rivals=())
        description = (f"Of the fair readings of the image, number {reading} was chosen.",)
        return replace(self, evidence=self.rivals[reading - 2].evidence, rivals=(), description=description)

    def check_suits(self, image: Image) -> None:
        """Refuse an image with other axes or channels than the model's."""
        axes, channels = self.evidence.ndim, self.evidence.channels
        if (len(image.shape), image.channel_count) != (axes, channels):
            raise InputError(
                f"The model is for {axes}D images of {channels} channel(s), "
                f"but this one is {len(image.shape)}D with {image.channel_count}."
            )

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "Model":
        """From the entries of a model.json of any format."""
        if isinstance(mapping, Model):
            return mapping
        if not isinstance(kind := mapping.get("kind"), str) or kind not in KINDS:
            raise InputError("This is no model of mottle's; those are saved as model.json.")
        read = resolve_name(KINDS[kind]).from_mapping
        try:
            header = msgspec.convert(dict(mapping), _Header)
            rivals = tuple(Rival(msgspec.convert(entry["weight"], _Chance), read(entry)) for entry in header.rivals)
            evidence, names = read(mapping), header.names or tuple(f"phase {label}" for label in header.labels)
            if not len(header.labels) == len(set(header.labels)) == len(names):
                raise ValueError("each phase needs one name and a label of its own")
            for other in evidence, *(rival.evidence for rival in rivals):
                if other.owners.max() >= len(names) or (other.ndim, other.channels) != (
                    evidence.ndim,
                    evidence.channels,
                ):
                    raise ValueError("its parts do not belong together")
            if len(header.spacing or range(evidence.ndim)) != evidence.ndim:
                raise ValueError("its spacing is not one number for each axis")
        except KeyError as missing:
            raise InputError(f"The model is damaged: it has no entry {missing}.") from None
        except (TypeError, ValueError, IndexError, OverflowError, msgspec.ValidationError) as fault:
            raise InputError(f"The model is damaged: {str(fault).rstrip('.')}.") from None
        return cls(
            evidence=evidence, **msgspec.structs.asdict(msgspec.structs.replace(header, names=names, rivals=rivals))
        )

    @cached_property
    def _entries(self) -> dict[str, Any]:
        rivals = [{"weight": rival.weight, **rival.evidence.to_mapping()} for rival in self.rivals]
        header = _Header(self.labels, self.names, self.description, self.spacing, self.unit, self.warnings, rivals)
        plain = msgspec.json.decode(msgspec.json.encode(header))
        return {"format": FORMAT, "kind": self.evidence.kind, **plain, **self.evidence.to_mapping()}

    def __getitem__(self, name: str) -> Any:
        return self._entries[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._entries)

    def __len__(self) -> int:
        return len(self._entries)

    def __repr__(self) -> str:
        return " ".join((f"A model of {len(self.labels)} phases.", *self.description))


_Chance = Annotated[float, msgspec.Meta(ge=0, le=1)]


class _Header(msgspec.Struct):
    """The entries that every kind of model has."""

    labels: Annotated[
        tuple[Annotated[int, msgspec.Meta(ge=1, le=255)], ...], msgspec.Meta(min_length=1, max_length=MAX_PHASES)
    ]
    names: tuple[str, ...] = ()
    description: tuple[str, ...] = ()
    spacing: tuple[Annotated[float, msgspec.Meta(gt=0)], ...] | None = None
    unit: str | None = None
    warnings: tuple[Notice, ...] = ()
    rivals: Annotated[list[dict[str, Any]], msgspec.Meta(max_length=8)] = []
