"""The tidy table of measurements: one number, with its interval and unit, a row."""

import math
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING, NamedTuple, SupportsFloat

import numpy as np

from mottle.core.records import Phase
from mottle.measure.curves import Curve
from mottle.measure.material import pooled
from mottle.report import quantities

if TYPE_CHECKING:
    from pandas import DataFrame

    from mottle.result import Result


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


def measurement_rows(results: Sequence["Result"]) -> list[Row]:
    """The pooled rows, then each image's single numbers, then each image's curves."""
    together = quantities.of_specimen(pooled([result.specimen for result in results])) if len(results) > 1 else ()
    parts = [_rows(None, results[0].phases, together)]
    for listing in quantities.of_image, quantities.along_axes:
        parts += [_rows(result.image.name, result.phases, listing(result)) for result in results]
    return list(chain(*parts))


def data_frame(results: Sequence["Result"]) -> "DataFrame":
    try:
        import pandas as pd
    except ImportError:
        raise ImportError('The pandas view needs pandas: pip install "mottle[tables]"') from None
    types = dict.fromkeys(("other_label", "axis"), "Int64") | dict.fromkeys(("position", "value", "low", "high"), float)
    return pd.DataFrame(measurement_rows(results)).astype(types)


def tidy(value: SupportsFloat) -> float | None:
    """A plain float of 8 significant digits, or None for NaN."""
    return None if math.isnan(value) else float(f"{float(value):.8g}")


def _rows(image: str | None, phases: Sequence[Phase], listing: Iterable[quantities.Quantity]) -> Iterator[Row]:
    for quantity in listing:
        found = quantity.estimate
        for index in np.ndindex(found.value.shape):
            phase, column = phases[index[0]], index[-1]
            other = phases[column] if quantity.columns == "phase" else None
            if other and column <= index[0]:
                continue
            yield Row(
                image=image,
                measurement=quantity.name,
                label=phase.label,
                phase=phase.name,
                other_label=other.label if other else None,
                other_phase=other.name if other else None,
                axis=column if quantity.columns == "axis" else quantity.axis,
                position=tidy(found.position[column]) if isinstance(found, Curve) else None,
                position_unit=quantity.position_unit,
                value=tidy(found.value[index]),
                low=tidy(found.low[index]),
                high=tidy(found.high[index]),
                unit=quantity.unit,
            )
