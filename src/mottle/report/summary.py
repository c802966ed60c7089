"""The measurements as they stand in summary.json."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from mottle.measure.curves import Curve
from mottle.measure.material import pooled
from mottle.report import quantities
from mottle.report.table import tidy

if TYPE_CHECKING:
    from mottle.result import Result


def summary_of(result: "Result") -> dict[str, Any]:
    """An image's measurements, without the curves, as plain JSON values. What is not finite is None."""
    return _entries(quantities.of_image(result))


def pooled_summary(results: Sequence["Result"]) -> dict[str, Any]:
    """The same for the images as fields of one specimen."""
    return _entries(quantities.of_specimen(pooled([result.specimen for result in results])))


def _entries(listing: Iterable[quantities.Quantity]) -> dict[str, Any]:
    return {quantity.name: {"unit": quantity.unit, **_parts(quantity)} for quantity in listing}


def _parts(quantity: quantities.Quantity) -> dict[str, Any]:
    found = quantity.estimate
    if isinstance(found, Curve):
        return {"precision": _plain(found.position), "value": _plain(found.value)}
    return {"value": _plain(found.value), "low": _plain(found.low), "high": _plain(found.high)}


def _plain(values: np.ndarray) -> Any:
    if values.ndim:
        return [_plain(row) for row in values]
    return tidy(values) if np.isfinite(values) else None
