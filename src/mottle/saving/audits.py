"""Audits in a result's folder. Each has a file of its own, so that no other run or audit replaces its answers."""

import math
import os
from collections.abc import Sequence
from pathlib import Path

import msgspec

from mottle.core.errors import InputError
from mottle.io.limits import refusing
from mottle.io.text import FORMAT, read_json
from mottle.result.audit.audit import CANNOT_TELL, Audit, AuditRecord, audits_within, fingerprint
from mottle.result.segmentation import Segmentation


class AuditFile:
    """Saves an audit's answers as they are given, and refuses to write over those of another session."""

    def __init__(self, audit: Audit, folder: Path) -> None:
        self.audit, self.path = audit, folder / _name(audit)
        self._saved = self._stored()

    def save(self) -> None:
        if self._stored() != self._saved:
            raise InputError(f"Another session has changed {self.path}. Close this one, and open the audit again.")
        content, draft = _encoded(self.audit), self.path.with_name(f".{self.path.name}.partial")
        with draft.open("wb") as stream:
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(self.path)
        self._saved = content

    def _stored(self) -> bytes | None:
        return self.path.read_bytes() if self.path.exists() else None


def write_audits(folder: Path, results: Sequence[Segmentation]) -> None:
    for audit in audits_within(results):
        if audit.record.points:
            (folder / _name(audit)).write_bytes(_encoded(audit))


def attach_audits(folder: Path, results: Sequence[Segmentation]) -> None:
    """Give the results their saved audits. One of other images, or of a map that has been replaced, is passed over."""
    paths = sorted(folder.glob("audit-*.json"), key=lambda path: path.stat().st_mtime_ns)
    by_map = {fingerprint(result): result for result in results} if paths else {}
    for path in paths:
        with refusing(path, "audit"):
            record = msgspec.convert(read_json(path), AuditRecord)
        if record.maps and by_map.keys() >= set(record.maps):
            audited = [by_map[name] for name in record.maps]
            record.name = path.stem.removeprefix("audit-")
            if not _consistent(record, audited):
                raise InputError(f"{path} has been changed: its points or strata do not fit the result.")
            Audit(audited, record)


def _consistent(record: AuditRecord, results: Sequence[Segmentation]) -> bool:
    phases, shapes = results[0].phases, dict(enumerate(result.labels.shape for result in results))
    answers = {None, CANNOT_TELL, *(phase.label for phase in phases)}
    sizes = {image: math.prod(shape) for image, shape in shapes.items()}
    return (
        math.isclose(sum(stratum.weight for stratum in record.strata), 1)
        and all(
            0 <= stratum.row < len(phases)
            and len(stratum.images) == len(stratum.pixels)
            and all(
                0 <= pixel < sizes.get(image, 0) for image, pixel in zip(stratum.images, stratum.pixels, strict=True)
            )
            for stratum in record.strata
        )
        and all(
            0 <= point.stratum < len(record.strata)
            and point.label in answers
            and point.image in shapes
            and len(point.position) == len(shapes[point.image])
            and all(0 <= place < size for place, size in zip(point.position, shapes[point.image], strict=True))
            for point in record.points
        )
    )


def _name(audit: Audit) -> str:
    return f"audit-{audit.record.name}.json"


def _encoded(audit: Audit) -> bytes:
    return msgspec.json.encode({"format": FORMAT, **msgspec.structs.asdict(audit.record)})
