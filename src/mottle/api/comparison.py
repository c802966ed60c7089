"""Several fields of one specimen, and the difference between two specimens."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.audit.audit import Audit, audit_of, open_audit
from mottle.core.errors import InputError
from mottle.core.records import Estimate, Phase
from mottle.core.validation import Seed
from mottle.measure.material import Specimen, difference, pooled
from mottle.report import notation
from mottle.result import Result


@dataclass(frozen=True, eq=False, repr=False)
class Comparison:
    """Two specimens' material fractions, and the second's less the first's. Each is an Estimate, (K,).

    `audited` says of each specimen whether its fractions come from an audit.
    """

    phases: tuple[Phase, ...]
    first: Estimate
    second: Estimate
    difference: Estimate
    audited: tuple[bool, bool] = (False, False)

    @property
    def differs(self) -> np.ndarray:
        """For each phase, whether the interval of the difference leaves out 0."""
        return (self.difference.low > 0) | (self.difference.high < 0)

    def __repr__(self) -> str:
        columns = {"first, %": self.first, "second, %": self.second, "second - first, points": self.difference}
        return notation.percent_table(self.phases, columns)


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Specimen):
    """The results of several fields as one specimen."""

    results: tuple[Result, ...]

    def audit(self, rng: Seed = None) -> Audit:
        """As `Result.audit`, with the points spread over all the fields."""
        return open_audit(self.results, rng)


def pool(results: Result | Sequence[Result]) -> Pool:
    """Join separate, non-overlapping fields of one specimen.

    Examples
    --------
    >>> from mottle import segment_jointly
    >>> disc = np.hypot(*np.indices((100, 100)) - 50) < 30
    >>> fields = list(disc + np.random.default_rng(0).normal(0, 0.2, (3, 100, 100)))
    >>> pool(segment_jointly(fields, phases=2, rng=0)).material_fractions.value.round(2)
    array([0.72, 0.28])
    """
    fields = _fields(results)
    _same_phases(fields)
    return Pool(pooled([field.specimen for field in fields]).fields, tuple(fields))


def compare(first: Result | Sequence[Result], second: Result | Sequence[Result]) -> Comparison:
    """The difference in material fractions between two specimens, each one result or a list of fields.

    Phases are matched by label. Segmenting all the fields jointly makes sure that a label means the same in each.
    A specimen that has been audited is given by its audit.

    Examples
    --------
    >>> from mottle import segment_jointly
    >>> radius, rng = np.hypot(*np.indices((100, 100)) - 50), np.random.default_rng(0)
    >>> small, large = segment_jointly([rng.normal(radius < size, 0.2) for size in (20, 35)], phases=2, rng=0)
    >>> compare(small, large).difference.value.round(2)
    array([-0.26,  0.26])
    """
    ours, theirs = _fields(first), _fields(second)
    _same_phases([*ours, *theirs])
    audits = audit_of(ours), audit_of(theirs)
    before, after = (audits[0] or pool(ours)).material_fractions, (audits[1] or pool(theirs)).material_fractions
    return Comparison(ours[0].phases, before, after, difference(before, after), (bool(audits[0]), bool(audits[1])))


def _fields(results: Result | Sequence[Result]) -> list[Result]:
    fields = list(results) if isinstance(results, Sequence) else [results]
    if not fields or not all(isinstance(field, Result) for field in fields):
        raise InputError("A specimen must be a result of mottle, or a list of at least one.")
    if len({field.labels.ndim for field in fields}) > 1:
        raise InputError("2D images and 3D volumes cannot be pooled as fields of one specimen.")
    if len({id(field) for field in fields}) < len(fields):
        raise InputError("A field is listed twice, which would count as twice the evidence.")
    return fields


def _same_phases(fields: list[Result]) -> None:
    if len(kinds := {tuple(phase.label for phase in field.phases) for field in fields}) > 1:
        listed = " and ".join(str(list(kind)) for kind in sorted(kinds))
        raise InputError(f"The results must have the same phases, but their labels are {listed}.")
