"""The records of summary.json. Later releases may only add entries, with defaults. None stands for NaN."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from msgspec import UNSET, Struct, UnsetType

from mottle.core.records import Convergence, Notice, Phase, Verdict
from mottle.io.text import plain
from mottle.measure.measurement import Curve, Quantity
from mottle.measure.registry import DEFAULT
from mottle.report.table import significant
from mottle.result.audit.audit import Audit, audited_names
from mottle.result.segmentation import Segmentation

Numbers = tuple[float | None, ...]
Entries = dict[str, dict[str, Any]]


class PhaseRecord(Struct):
    label: int
    name: str
    level: Numbers
    level_sd: Numbers
    noise_sd: Numbers

    def restored(self) -> Phase:
        numbers = np.array([self.level, self.level_sd, self.noise_sd], float).tolist()
        return Phase(self.label, self.name, *map(tuple, numbers))


class EstimateRecord(Struct):
    value: Numbers
    low: Numbers
    high: Numbers


class ConvergenceRecord(Struct):
    converged: bool
    chains: int
    draws: int
    rhat: float | None
    ess: float | None
    rule: str = ""

    def restored(self, traces: Mapping[str, np.ndarray]) -> Convergence:
        rhat, ess = np.array([self.rhat, self.ess], float).tolist()
        return Convergence(self.converged, self.chains, self.draws, rhat, ess, traces, self.rule)


class ReadingRecord(Struct):
    weight: float
    fractions: tuple[float, ...]


class ImageRecord(Struct):
    name: str
    files: dict[str, str]
    shape: tuple[int, ...]
    channel_axis: int | None
    spacing: tuple[float, ...] | None
    unit: str | None
    pixels: dict[str, int]
    phases: list[PhaseRecord]
    fractions: EstimateRecord
    measurements: Entries
    warnings: tuple[Notice, ...]
    convergence: ConvergenceRecord
    settings: Mapping[str, Any]
    source: Mapping[str, Any]
    verdict: Verdict = "check"
    readings: tuple[ReadingRecord, ...] = ()
    measured: tuple[str, ...] = DEFAULT

    @classmethod
    def of(cls, result: Segmentation, files: dict[str, str]) -> "ImageRecord":
        image, run, used = result.image, result.convergence, result.specimen.fields[0].pixels
        return cls(
            name=image.name,
            files=files,
            shape=image.shape,
            channel_axis=image.channel_axis,
            spacing=image.spacing,
            unit=image.unit,
            pixels={"used": used, "left_out": result.labels.size - used},
            phases=[PhaseRecord(**vars(phase)) for phase in result.phases],
            fractions=EstimateRecord(**vars(result.fractions)),
            measurements=measurement_entries(result.quantities()),
            warnings=result.warnings,
            convergence=ConvergenceRecord(run.converged, run.chains, run.draws, run.rhat, run.ess, run.rule),
            settings=result.settings,
            source=image.metadata,
            verdict=result.verdict,
            readings=tuple(ReadingRecord(r.weight, tuple(r.fractions.tolist())) for r in result.readings),
            measured=result.measurements,
        )


class AuditSummary(Struct):
    images: list[str]
    points: int
    cannot_tell: int
    measurements: Entries

    @classmethod
    def of(cls, audit: Audit, results: Sequence[Segmentation]) -> "AuditSummary":
        entries = measurement_entries(audit.quantities())
        return cls(audited_names(audit, results), audit.answered, audit.undecided, entries)


class SummaryRecord(Struct):
    mottle: str
    images: list[ImageRecord]
    pooled: Entries | UnsetType = UNSET
    audits: list[AuditSummary] = []


def measurement_entries(quantities: Iterable[Quantity]) -> Entries:
    """By name, without the curves along axes."""
    return {q.name: {"unit": q.unit, **_parts(q)} for q in quantities if q.axis is None}


def _parts(quantity: Quantity) -> dict[str, Any]:
    found = quantity.estimate
    parts = {str(quantity.position_title): found.position} if isinstance(found, Curve) else {}
    parts |= {"value": found.value, "low": found.low, "high": found.high}
    rounded = {name: _rounded(values.tolist()) for name, values in parts.items()}
    return plain(rounded if found.resolved.all() else rounded | {"resolved": found.resolved})


def _rounded(values: Any) -> Any:
    return [_rounded(value) for value in values] if isinstance(values, list) else significant(values)
