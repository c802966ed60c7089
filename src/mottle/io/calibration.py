"""Pixel sizes and their units."""

import math
import re
import unicodedata
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

from mottle.core.errors import InputError
from mottle.core.validation import METRES

RESOLUTION_TAGS = "the TIFF resolution tags"  # the origin that is least to be trusted

# Each spelling, with the unit that it is reported in and its size in that unit.
_SPELLINGS = {
    spelling: (unit, factor)
    for unit, factor, spellings in (
        ("nm", 1e-3, "pm picometer picometre"),
        ("nm", 0.1, "å a angstrom ångström"),
        ("nm", 1.0, "nm nanometer nanometre"),
        ("um", 1.0, "um μm micron micrometer micrometre"),
        ("mm", 1.0, "mm millimeter millimetre"),
        ("mm", 10.0, "cm centimeter centimetre"),
        ("mm", 25.4, "in inch inche"),
        ("m", 1.0, "m meter metre"),
        ("m", 1e3, "km"),
    )
    for spelling in spellings.split()
}


@dataclass(frozen=True)
class PixelSize:
    """The pixel size along each axis that has one, by the axis's letter, and where it came from."""

    steps: Mapping[str, float] = field(default_factory=dict)
    unit: str | None = None
    origin: str = "the file gives none"


def known_unit(spelling: object) -> tuple[str, float] | None:
    """The unit in which a length is reported, and the factor that converts to it."""
    text = re.sub(
        r"\\u([0-9a-fA-F]{4})", lambda escape: chr(int(escape[1], 16)), str(spelling)
    )  # as ImageJ writes them
    # NFKC folds the micro and ångström signs into the letters that they look like.
    return _SPELLINGS.get(unicodedata.normalize("NFKC", text).strip().lower().removesuffix("s"))


def required_unit(spelling: str) -> tuple[str, float]:
    """As `known_unit`, for a unit that the user gave."""
    if found := known_unit(spelling):
        return found
    raise InputError(f"The unit must be nm, um, mm or m, not {spelling!r}.")


def number(value: object) -> float:
    """A header's number, which a computer set to another language writes with a decimal comma. NaN if it is none."""
    try:
        return float(str(value).replace(",", "."))  # through text, a float32 of 0.8 does not become 0.800000012
    except ValueError:
        return math.nan


def calibrated(lengths: Mapping[str, tuple[object, object]], origin: str) -> PixelSize:
    """From each axis's (size, unit) as a header spells them. An axis with no usable size is left out."""
    sized = {axis: (number(size), unit) for axis, (size, unit) in lengths.items() if 0 < number(size) < math.inf}
    if not {"X", "Y"} <= sized.keys():
        return PixelSize()
    units = {axis: found for axis, (_, spelling) in sized.items() if (found := known_unit(spelling))}
    if not {"X", "Y"} <= units.keys():
        steps = {axis: size for axis, (size, _) in sized.items()}
        return PixelSize() if set(steps.values()) == {1} else PixelSize(steps, None, f"{origin}, with no known unit")
    unit = units["X"][0]
    steps = {axis: sized[axis][0] * factor * (METRES[name] / METRES[unit]) for axis, (name, factor) in units.items()}
    return PixelSize(steps, unit, origin)


def in_customary_unit(sizes: Iterable[float], unit: str | None, origin: str) -> PixelSize:
    """From the sizes along X, Y and Z in a medical format, whose programs leave out the unit if it is mm."""
    steps = dict(zip("XYZ", sizes, strict=False))
    if unit is None and set(steps.values()) != {1}:
        unit, origin = "mm", f"{origin}, which names no unit, so the customary mm was taken"
    return calibrated({axis: (abs(size), unit) for axis, size in steps.items()}, origin)


def from_metres(sizes: Mapping[str, object], origin: str) -> PixelSize:
    """Each axis's size in metres, in the unit that suits the width."""
    unit = "nm" if number(sizes.get("X")) < 1e-6 else "um"
    return calibrated({axis: (number(size) / METRES[unit], unit) for axis, size in sizes.items()}, origin)
