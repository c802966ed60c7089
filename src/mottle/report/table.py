"""The tidy table of measurements: one number, with its interval and unit, a row."""

import math
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple, SupportsFloat

import numpy as np

from mottle.core.records import Phase
from mottle.io.extras import require_extra
from mottle.measure.measurement import Curve, Quantity
from mottle.result.audit.audit import audited_names, leading_audits
from mottle.result.pool import Pool
from mottle.result.segmentation import Segmentation

if TYPE_CHECKING:
    from pandas import DataFrame


class Row(NamedTuple):
    """A row of measurements.csv. None is an empty cell; `image` is None in the rows that pool all the images."""

    image: str | None
    measurement: str
    label: int
    phase: str
    other_label: int | None
    other_phase: str | None
    axis: int | None
    position: float | None
    position_unit: str | None
    value: float | None
    low: float | None
    high: float | None
    unit: str
    third_label: int | None
    note: str | None


def measurement_rows(results: Sequence[Segmentation]) -> list[Row]:
    """The audited rows, the pooled ones, then each image's single numbers, then each image's curves."""
    listings = [(result, result.quantities()) for result in results]
    rows = list(_audited_rows(results))
    rows += quantity_rows(None, results[0].phases, Pool.of(results).quantities() if len(results) > 1 else ())
    for curves in False, True:
        for result, listing in listings:
            chosen = (quantity for quantity in listing if (quantity.axis is not None) == curves)
            rows += quantity_rows(result.image.name, result.phases, chosen)
    return rows


def data_frame(results: Sequence[Segmentation]) -> "DataFrame":
    require_extra("A data frame needs pandas", "pandas", extra="tables")
    import pandas as pd

    types = dict.fromkeys(("position", "value", "low", "high"), "float64")
    types |= dict.fromkeys(("other_label", "third_label", "axis"), "Int64")
    return pd.DataFrame(measurement_rows(results)).astype(types)


def significant(value: SupportsFloat) -> float | None:
    """A plain float of 8 significant digits, or None for NaN."""
    return None if math.isnan(value) else float(f"{float(value):.8g}")


def _audited_rows(results: Sequence[Segmentation]) -> Iterator[Row]:
    for audit in leading_audits(results):
        names = audited_names(audit, results)
        image = None if 1 < len(names) == len(results) else " + ".join(names)
        yield from quantity_rows(image, audit.phases, audit.quantities())


def quantity_rows(image: str | None, phases: Sequence[Phase], listing: Iterable[Quantity]) -> Iterator[Row]:
    for quantity in listing:
        found, resolved = quantity.estimate, quantity.estimate.resolved
        for index in np.ndindex(found.value.shape):
            phase, column = phases[index[0]], index[-1]
            other = phases[index[1]] if quantity.columns in ("phase", "phases") else None
            if other and list(index) != sorted(set(index)):
                continue
            yield Row(
                image=image,
                measurement=quantity.name,
                label=phase.label,
                phase=phase.name,
                other_label=other.label if other else None,
                other_phase=other.name if other else None,
                axis=column if quantity.columns == "axis" else quantity.axis,
                position=significant(found.position[column]) if isinstance(found, Curve) else None,
                position_unit=quantity.position_unit,
                value=significant(found.value[index]),
                low=significant(found.low[index]),
                high=significant(found.high[index]),
                unit=quantity.unit,
                third_label=phases[column].label if quantity.columns == "phases" else None,
                note=("infinite" if np.isinf(found.value[index]) else None) if resolved[index] else "not resolved",
            )
