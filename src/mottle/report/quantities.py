"""The one list of what is measured, which the table and the summary both follow."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.curves import Curve
from mottle.measure.material import Specimen
from mottle.report.wording import length_unit, power

if TYPE_CHECKING:
    from mottle.result import Result

PRECISIONS = (0.05, 0.02, 0.01, 0.005, 0.002, 0.001)
PROFILE_BINS = 32


@dataclass(frozen=True, eq=False)
class Quantity:
    """An estimate with a row for each phase, and perhaps a column for each other phase, axis or position."""

    name: str
    unit: str
    estimate: Estimate
    columns: Literal["phase", "axis", "position"] | None = None
    axis: int | None = None
    position_unit: str | None = None


def of_specimen(specimen: Specimen) -> Iterator[Quantity]:
    yield Quantity("fraction", "1", specimen.fractions)
    yield Quantity("material_fraction", "1", specimen.material_fractions)
    extra = np.stack([specimen.extra_area(precision) for precision in PRECISIONS], axis=1)
    needed = Curve(extra, extra * np.nan, extra * np.nan, np.array(PRECISIONS))
    yield Quantity("extra_area", power(specimen.unit, specimen.fields[0].ndim), needed, "position", None, "1")


def of_image(result: "Result") -> Iterator[Quantity]:
    unit = length_unit(result.image)
    yield from of_specimen(result.specimen)
    yield Quantity("interface", power(unit, result.labels.ndim - 1), result.interface, "phase")
    yield Quantity("specific_surface", power(unit, -1), result.specific_surface)
    if not result.whole:
        yield Quantity("mean_chord_length", unit, result.chord_lengths, "axis")
        return
    yield Quantity("particle_count", "1", result.particles.count)
    yield Quantity("mean_diameter", unit, result.particles.mean_diameter)
    yield Quantity("median_diameter", unit, result.particles.median_diameter)
    yield Quantity("mean_chord_length", unit, result.chord_lengths, "axis")
    yield Quantity("percolation_probability", "1", result.percolation.probability, "axis")
    yield Quantity("connected_share", "1", result.percolation.connected, "axis")


def along_axes(result: "Result") -> Iterator[Quantity]:
    curves: dict[str, Callable[[int], Curve]] = {"profile": lambda axis: result.profile(axis, PROFILE_BINS)}
    if result.whole:
        curves |= {"two_point": result.two_point, "chord_distribution": result.chord_distribution}
    for name, measure in curves.items():
        for axis in range(result.labels.ndim):
            yield Quantity(name, "1", measure(axis), "position", axis, length_unit(result.image))
