"""Several results as fields of one specimen."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from mottle.core.errors import InputError
from mottle.core.records import Estimate, Phase
from mottle.core.validation import Seed
from mottle.measure.aggregates import pooled_quantities, reordered
from mottle.measure.calibration import each
from mottle.measure.material import Field, Specimen, distinct
from mottle.measure.measurement import Quantity
from mottle.measure.representativity import Sampling
from mottle.result.audit.audit import Audit, audit_of, open_audit
from mottle.result.segmentation import Segmentation

_UNNAMED = re.compile(r"(phase|texture|class) \d+")


@dataclass(frozen=True, eq=False, repr=False)
class Pool(Specimen):
    """A specimen with the results that are its fields. Its rows are `phases`."""

    results: Sequence[Segmentation]
    phases: tuple[Phase, ...]

    @classmethod
    def of(cls, results: Sequence[Segmentation], phases: tuple[Phase, ...] | None = None) -> "Pool":
        """An image that is there twice counts once. By default the rows are those of the first with named phases."""
        phases = phases or named_phases(results)
        kept = [results[index] for index in distinct([result.specimen.fields[0] for result in results])]
        return cls([_field(result, _rows(result.phases, phases)) for result in kept], kept, phases)

    def quantities(self) -> list[Quantity]:
        """Every measurement of the specimen. Intervals add the spread between its fields, if there are several."""
        rows = [_rows(result.phases, self.phases) for result in self.results]
        listings = [[reordered(q, order) for q in r.quantities()] for r, order in zip(self.results, rows, strict=True)]
        return pooled_quantities(self, listings)

    def estimate(self, name: str, axis: int | None = None) -> Estimate:
        """One of `quantities`, by its name in measurements.csv. `axis` chooses among curves."""
        return named(self.quantities(), name, axis).estimate

    def audit(self, rng: Seed = None) -> Audit:
        """As `Result.audit`, with the points spread over all the fields."""
        if len({tuple(_rows(result.phases, self.phases)) for result in self.results}) > 1:
            raise InputError("These results number their phases differently; segment the fields jointly to audit them.")
        return open_audit(self.results, rng)

    @property
    def audited_fractions(self) -> Estimate | None:
        """The material's fractions by an audit of these fields, if there is one."""
        if not (audit := audit_of(self.results)):
            return None
        return each(lambda shares: shares[_rows(audit.phases, self.phases)], audit.material_fractions)


def named(quantities: Sequence[Quantity], name: str, axis: int | None) -> Quantity:
    for quantity in quantities:
        if (quantity.name, quantity.axis) == (name, axis):
            return quantity
    names = ", ".join(dict.fromkeys(q.name + " (with an axis)" * (q.axis is not None) for q in quantities))
    raise InputError(f"{name!r} is not among the measurements, which are {names}. `measurements=` asks for more.")


def named_phases(results: Sequence[Segmentation]) -> tuple[Phase, ...]:
    return next((result.phases for result in results if _names(result.phases)), results[0].phases)


def _names(phases: Sequence[Phase]) -> list[str]:
    """Empty unless the user told the phases apart by name."""
    names = [phase.name.strip().casefold() for phase in phases]
    return [] if len(set(names)) < len(names) or all(map(_UNNAMED.fullmatch, names)) else names


def _rows(phases: Sequence[Phase], wanted: Sequence[Phase]) -> list[int]:
    """The row of each wanted phase: by name if both have names, and else by label."""
    kind, ours, theirs = "names", _names(phases), _names(wanted)
    if not (ours and theirs):
        kind, ours, theirs = "labels", [str(phase.label) for phase in phases], [str(phase.label) for phase in wanted]
    if sorted(ours) != sorted(theirs):
        raise InputError(
            f"The results must have the same phases, but their {kind} are {', '.join(theirs)} in one "
            f"and {', '.join(ours)} in another."
        )
    return [ours.index(name) for name in theirs]


def _field(result: Segmentation, rows: list[int]) -> Field:
    (field,) = result.specimen.fields
    sampling = Sampling(field.sampling.points[rows], field.sampling.freedom[rows])
    return replace(field, fractions=each(lambda shares: shares[rows], field.fractions), sampling=sampling)
