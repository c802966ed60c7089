"""Several fields of one specimen, and the difference between two specimens."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mottle.api.result import Result
from mottle.core.errors import InputError
from mottle.core.records import Estimate, Phase
from mottle.measure.aggregates import aligned, by_key, like
from mottle.measure.calibration import stacked
from mottle.measure.material import difference
from mottle.measure.measurement import Quantity
from mottle.measure.registry import Choice
from mottle.report import notation, sheets
from mottle.result.pool import Pool, named, named_phases


@dataclass(frozen=True, eq=False)
class Difference:
    """One quantity of two specimens, and the second's less the first's.

    `sampled` says whether the intervals allow for the chance in which fields were imaged. For all but the material's
    fractions that takes two fields or more of each specimen.
    """

    quantity: Quantity
    first: Estimate
    second: Estimate
    difference: Estimate
    sampled: bool

    @property
    def differs(self) -> np.ndarray:
        """Where the materials are shown to differ: the interval allows for sampling, and leaves out 0."""
        return self.sampled & ((self.difference.low > 0) | (self.difference.high < 0))


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Difference):
    """Two specimens' material fractions, each an Estimate, (K,). `measurements` has all the rest.

    `audited` says of each specimen whether its fractions come from an audit.
    """

    phases: tuple[Phase, ...]
    specimens: tuple[Pool, Pool]
    audited: tuple[bool, bool]

    @cached_property
    def measurements(self) -> list[Difference]:
        """Each quantity of the material. Totals, such as a count, are compared per area or volume."""
        ours, theirs = (by_key(specimen.quantities(), self.specimens[0].unit) for specimen in self.specimens)
        several = all(len(specimen.fields) > 1 for specimen in self.specimens)
        shared = [key for key in ours if key in theirs and ours[key].pooling == "mean"]
        return [self, *(_difference(ours[key], theirs[key].estimate, several) for key in shared)]

    def measurement(self, name: str, axis: int | None = None) -> Difference:
        """One of `measurements`, by its name in differences.csv. `axis` chooses among curves."""
        quantities = [one.quantity for one in self.measurements]
        return self.measurements[quantities.index(named(quantities, name, axis))]

    def __repr__(self) -> str:
        first, second = map(notation.material_percentages, self.specimens, (self.first, self.second))
        gaps = notation.percentages(self.difference)
        columns = {"First, %": first, "Second, %": second, "Second - first, points": gaps}
        return sheets.by_phase(self.phases, columns).text()


def pool(results: Result | Sequence[Result], *, measurements: Choice | None = None) -> Pool:
    """Join separate, non-overlapping fields of one specimen.

    Parameters
    ----------
    results : Result or list of Result
        Their phases are matched by name, or by label if they were given none. The same image counts once.
    measurements : str or list of str, optional
        As for `Result.with_measurements`.

    Returns
    -------
    Pool
        With `fractions`, `material_fractions`, `extra_area`, and `estimate(name)` for every other measurement.

    Examples
    --------
    >>> from mottle import segment_jointly
    >>> disc = np.hypot(*np.indices((100, 100)) - 50) < 30
    >>> fields = list(disc + np.random.default_rng(0).normal(0, 0.2, (3, 100, 100)))
    >>> pool(segment_jointly(fields, phases=2, rng=0)).material_fractions.value.round(2)
    array([0.72, 0.28])
    """
    return Pool.of(_fields(results, measurements))


def compare(
    first: Result | Sequence[Result], second: Result | Sequence[Result], *, measurements: Choice | None = None
) -> Comparison:
    """The differences between two specimens.

    Parameters
    ----------
    first, second : Result or list of Result
        The fields of each. Phases are matched by name, or by label if they were given none. Segmenting all the fields
        jointly makes sure that a label means the same in each. An audit, where there is one, gives the fractions.
    measurements : str or list of str, optional
        As for `Result.with_measurements`.

    Returns
    -------
    Comparison
        The material fractions, and `measurement(name)` for every other measurement.

    Examples
    --------
    >>> from mottle import segment_jointly
    >>> radius, rng = np.hypot(*np.indices((100, 100)) - 50), np.random.default_rng(0)
    >>> small, large = segment_jointly([rng.normal(radius < size, 0.2) for size in (20, 35)], phases=2, rng=0)
    >>> compare(small, large).difference.value.round(2)
    array([-0.26,  0.26])
    """
    ours, theirs = _fields(first, measurements), _fields(second, measurements)
    phases = named_phases([*ours, *theirs])
    pools = Pool.of(ours, phases), Pool.of(theirs, phases)
    audits = [specimen.audited_fractions for specimen in pools]
    before, after = (audit or specimen.material_fractions for audit, specimen in zip(audits, pools, strict=True))
    quantity = Quantity("material_fraction", "Fraction of the material", before, share=True, main=True)
    return Comparison(
        quantity, before, after, difference(before, after), True, phases, pools, (bool(audits[0]), bool(audits[1]))
    )


def _difference(quantity: Quantity, other: Estimate, sampled: bool) -> Difference:
    first, second = aligned([quantity.estimate, other])
    with np.errstate(invalid="ignore"):  # of values that are not resolved, or infinite
        found = like(first, stacked(difference(first, second)))
    return Difference(replace(quantity, estimate=first), first, second, found, sampled)


def _fields(results: Result | Sequence[Result], measurements: Choice | None) -> list[Result]:
    fields = list(results) if isinstance(results, Sequence) else [results]
    if not fields or not all(isinstance(field, Result) for field in fields):
        raise InputError("A specimen must be a result of mottle, or a list of at least one.")
    if len({field.labels.ndim for field in fields}) > 1:
        raise InputError("2D images and 3D volumes cannot be pooled as fields of one specimen.")
    if len({id(field) for field in fields}) < len(fields):
        raise InputError("A field is listed twice, which would count as twice the evidence.")
    return fields if measurements is None else [field.with_measurements(measurements) for field in fields]
