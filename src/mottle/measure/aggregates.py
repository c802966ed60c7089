"""The quantities of several fields as those of one specimen, and the difference between two specimens."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np
from scipy.special import stdtrit

from mottle.core.records import Estimate
from mottle.core.validation import METRES
from mottle.measure.calibration import each, stacked, widened
from mottle.measure.grid import quantiles, ratio
from mottle.measure.material import Specimen
from mottle.measure.measurement import Curve, Quantity
from mottle.measure.metrics.fractions import of_specimen


def pooled_quantities(specimen: Specimen, listings: Sequence[Sequence[Quantity]]) -> list[Quantity]:
    """`listings` has the quantities of each of the specimen's fields. Those that some field lacks are left out."""
    found = [replace(quantity, length_unit=specimen.unit) for quantity in of_specimen(specimen)]
    tables = [by_key(listing, specimen.unit) for listing in listings]
    for key in tables[0]:
        if tables[0][key].pooling and all(key in table for table in tables):
            found += _pooled([table[key] for table in tables], specimen)
    return found


def by_key(listing: Sequence[Quantity], unit: str) -> Mapping[tuple[str, int | None], Quantity]:
    """By name and axis, in `unit`. Those that cannot be converted to it are left out."""
    table = {}
    for quantity in listing:
        given, found = quantity.length_unit, quantity.estimate
        scale = 1.0 if given == unit else METRES.get(given, np.nan) / METRES.get(unit, np.nan)
        if np.isnan(scale) and (quantity.power or isinstance(found, Curve)):
            continue
        converted = Estimate(*stacked(found) * scale**quantity.power)
        if isinstance(found, Curve):
            converted = Curve.at(found.position * scale**quantity.position_power, converted)
        samples = [(values * scale**quantity.power, weights) for values, weights in quantity.samples]
        table[quantity.name, quantity.axis] = replace(quantity, estimate=converted, length_unit=unit, samples=samples)
    return table


def aligned(estimates: Sequence[Estimate]) -> list[Estimate]:
    """Curves are read at the positions of the one that reaches furthest."""
    if not (curves := [curve for curve in estimates if isinstance(curve, Curve)]):
        return list(estimates)
    places = max(curves, key=lambda curve: curve.position[-1]).position

    def read(curve: Curve) -> Estimate:
        return each(lambda rows: np.array([np.interp(places, curve.position, row) for row in rows]), curve)

    return [Curve.at(places, read(curve)) for curve in curves]


def reordered(quantity: Quantity, rows: Sequence[int]) -> Quantity:
    """With its phases in another order."""
    if list(rows) == sorted(rows):
        return quantity
    index = np.ix_(range(3), *[rows] * {"phase": 2, "phases": 3}.get(str(quantity.columns), 1))
    return replace(
        quantity,
        estimate=like(quantity.estimate, stacked(quantity.estimate)[index]),
        weights=None if quantity.weights is None else quantity.weights[list(rows)],
        samples=[quantity.samples[row] for row in rows] if quantity.samples else (),
    )


def like(estimate: Estimate, parts: np.ndarray) -> Estimate:
    """Another value and limits, at the same positions if it is a curve."""
    return replace(estimate, value=parts[0], low=parts[1], high=parts[2])


def _pooled(fields: Sequence[Quantity], specimen: Specimen) -> Iterator[Quantity]:
    estimates = aligned([field.estimate for field in fields])
    first, parts = fields[0], np.stack([stacked(estimate) for estimate in estimates], axis=1)
    weights = extents = specimen.extents.reshape(-1, *[1] * (parts.ndim - 2))
    if first.pooling == "sum":
        with np.errstate(invalid="ignore"):
            yield replace(first, estimate=Estimate(*parts.sum(1)))
        ndim = specimen.fields[0].ndim
        title = f"{first.title}, per {'area' if ndim == 2 else 'volume'}"
        first = replace(first, name=f"{first.name}_density", title=title, power=first.power - ndim, pooling="mean")
        parts = parts / extents
    elif first.weights is not None:
        weights = np.array([field.weights for field in fields]).reshape(*parts.shape[1:3], *[1] * (parts.ndim - 3))
    mean = stacked(_mean(parts, weights))
    if first.samples:
        mean *= _quantile_over_mean(fields, weights)
    yield replace(first, estimate=like(estimates[0], mean.clip(first.least, 1 if first.share else np.inf)))


def _mean(parts: np.ndarray, weights: np.ndarray) -> Estimate:
    """Of (3, field, ...). The errors of segmenting come from one method, so only that of sampling averages out."""
    weights = np.where(np.isnan(parts[0]), 0, weights)
    weights = ratio(weights, weights.sum(0))
    parts = np.where(weights > 0, parts, 0)
    mean = Estimate(*(parts * weights).sum(1))
    squares = (weights**2).sum(0)
    with np.errstate(invalid="ignore"):
        variance = ratio((weights**2 * (parts[0] - mean.value) ** 2).sum(0), 1 - squares - 1e-12, 0)
        reach = stdtrit(np.maximum((weights > 0).sum(0) - 1, 1), 0.975) * np.sqrt(variance)
        return Estimate(*np.where(np.isfinite(mean.value), stacked(widened(mean, reach, reach)), stacked(mean)))


def _quantile_over_mean(fields: Sequence[Quantity], weights: np.ndarray) -> np.ndarray:
    """A quantile of the fields' samples together is not the mean of their own quantiles."""
    factors, level = [], fields[0].level
    for samples, shares in zip(zip(*(field.samples for field in fields), strict=True), weights.T, strict=True):
        apart = np.nansum(shares * [quantiles(values, counts, level) for values, counts in samples])
        values, counts = map(np.concatenate, zip(*samples, strict=True))
        together = quantiles(values, counts, level)
        factors.append(ratio(together * shares.sum(), apart, 1))
    return np.array(factors)
