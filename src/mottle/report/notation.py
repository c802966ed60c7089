"""Numbers, units and results as text."""

import math
from collections.abc import Sequence

import numpy as np

from mottle.core.image import Image
from mottle.core.records import Estimate
from mottle.measure.calibration import each
from mottle.measure.material import Specimen
from mottle.measure.measurement import Quantity
from mottle.result.segmentation import Segmentation

MISSING = "–"
TOO_SMALL = "the field is too small"
# A material's fraction is not worth giving once the choice of field alone moves it by more than ± 20 points.
_MOST_SAMPLING_WIDTH = 0.4


def typeset(unit: str) -> str:
    return unit.replace("um", "µm").replace("^2", "²").replace("^3", "³")


def unit_suffix(unit: str | None) -> str:
    return "" if unit in (None, "1") else f", {typeset(str(unit))}"


def titled(quantity: Quantity, detail: str = "") -> str:
    """Its title with its unit, in which a share is a percentage."""
    return quantity.title + detail + unit_suffix("%" if quantity.share else quantity.unit)


def number(value: float, digits: int = 3) -> str:
    """At least `digits` significant digits."""
    if not math.isfinite(value):
        return MISSING if math.isnan(value) else "∞"
    return fixed(value, max(0, _decimals(value, digits))) if value else "0"


def rounded(estimate: Estimate, index: int | tuple[int, ...]) -> tuple[str, str, str]:
    """A value and its limits, to the second significant digit of the interval's width."""
    value, low, high = (float(part[index]) for part in (estimate.value, estimate.low, estimate.high))
    if not math.isfinite(high - low) or high - low <= 1e-6 * abs(value):
        return number(value, 4), number(low, 4), number(high, 4)
    decimals = _decimals(high - low, 2)
    return fixed(value, decimals), fixed(low, decimals), fixed(high, decimals)


def interval(estimate: Estimate, index: int | tuple[int, ...]) -> str:
    return MISSING if np.isnan(estimate.value[index]) else "{} ({} to {})".format(*rounded(estimate, index))


def percent(estimate: Estimate) -> Estimate:
    return each(lambda share: 100 * share, estimate)


def too_small(specimen: Specimen) -> np.ndarray:
    """For each phase, whether the fields hold too few of its features to say anything of the material."""
    seen, material = specimen.fractions, specimen.material_fractions
    return (material.high - material.low) ** 2 - (seen.high - seen.low) ** 2 > _MOST_SAMPLING_WIDTH**2


def percentage(estimate: Estimate) -> str:
    """One share, as in a sentence."""
    return "{}% ({} to {})".format(*rounded(percent(estimate), ()))


def percentages(estimate: Estimate) -> list[str]:
    """Each phase's fraction with its interval."""
    return [interval(percent(estimate), row) for row in range(len(estimate.value))]


def material_percentages(specimen: Specimen, fractions: Estimate | None = None) -> list[str]:
    """Of the specimen's material fractions, or of other `fractions` of the same fields."""
    texts = percentages(fractions or specimen.material_fractions)
    return [TOO_SMALL if small else text for text, small in zip(texts, too_small(specimen), strict=True)]


def size(shape: Sequence[int]) -> str:
    return " × ".join(map(str, shape))


def pixel_size(image: Image) -> str | None:
    if (spacing := image.spacing) is None:
        return None
    steps = " × ".join(f"{step:.4g}" for step in (spacing if len(set(spacing)) > 1 else spacing[:1]))
    return f"{steps} {typeset(image.length_unit)}"


def facts(result: Segmentation) -> list[str]:
    """The image's size, pixel size and the share that was left out, in a few words each."""
    labels, step = result.labels, pixel_size(result.image)
    cell = "pixel" if labels.ndim == 2 else "voxel"
    found = [f"{size(labels.shape)} {cell}s", f"{cell} size {step or 'not given'}"]
    if outside := labels.size - result.specimen.fields[0].pixels:
        found.append(f"{number(100 * outside / labels.size, 2)}% left out")
    return found


def _decimals(value: float, digits: int) -> int:
    return digits - 1 - math.floor(math.log10(abs(value)))


def fixed(value: float, decimals: int) -> str:
    """To a decimal place, in scientific notation if that is very far down."""
    if decimals > 7 and value:
        return f"{value:.{max(1, decimals + math.floor(math.log10(abs(value))))}e}"
    return f"{round(value, decimals):z,.{min(max(decimals, 0), 7)}f}".replace(",", "\N{NARROW NO-BREAK SPACE}")
