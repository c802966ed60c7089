"""Writing results to a folder."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path

import msgspec

from mottle import __version__
from mottle.audit.audit import leading_audits
from mottle.core.errors import InputError
from mottle.core.progress import Progress, silent
from mottle.io.text import plain, write_csv, write_json
from mottle.io.transaction import SEAL, check_vacant, staged
from mottle.report.page import render
from mottle.report.table import Row, measurement_rows, pooled_quantities
from mottle.result import Result
from mottle.saving.audits import write_audits
from mottle.saving.maps import link_stores, write_maps, write_state
from mottle.saving.names import distinctly_named, output_names
from mottle.saving.summary import AuditSummary, ImageRecord, SummaryRecord, measurement_entries


def save(results: Sequence[Result], folder: str | PathLike[str], *, overwrite: bool = False) -> None:
    """Write the results of one run, whole or not at all. Files in `folder` are replaced only with `overwrite`."""
    names = output_names([result.image for result in results], all(result.whole for result in results))
    check_vacant(Path(folder), names, overwrite)
    Package.of(results).write(Path(folder), overwrite)


@dataclass(frozen=True, eq=False)
class Package:
    """Results with their measurements and report. Making one is all the computing; writing it is all the disk work."""

    results: Sequence[Result]
    summary: SummaryRecord
    rows: list[Row]
    page: str

    @classmethod
    def of(cls, results: Sequence[Result], progress: Progress = silent) -> "Package":
        """Measure the results of one run."""
        if not results:
            raise InputError("There are no results to save.")
        if any(plain(result.model) != plain(results[0].model) for result in results[1:]):
            raise InputError("These results come from different runs; save each in a folder of its own.")
        images = distinctly_named([result.image for result in results])
        named = [
            result if image is result.image else replace(result, image=image)
            for result, image in zip(results, images, strict=True)
        ]
        entries = []
        for index, result in enumerate(named):
            progress("Measuring", 0.8 * index / len(named))
            entries.append(ImageRecord.of(result))
        pooled = measurement_entries(pooled_quantities(named)) if len(named) > 1 else msgspec.UNSET
        summary = SummaryRecord(
            __version__, entries, pooled, [AuditSummary.of(a, named) for a in leading_audits(named)]
        )
        progress("Making the report", 0.8)
        return cls(named, summary, measurement_rows(named), render(named))

    def write(self, folder: Path, overwrite: bool) -> None:
        """Write every file, or none."""
        with staged(folder, overwrite) as stage:
            for result in self.results:
                (write_maps if result.whole else link_stores)(stage, result)
                write_state(stage, result)
            write_json(stage / "model.json", self.results[0].model)
            write_audits(stage, self.results)
            self._write_findings(stage)

    def update(self, folder: Path) -> None:
        """Rewrite the tables and the report of the folder that the results were loaded from."""
        with staged(folder, overwrite=True) as stage:
            self._write_findings(stage)

    def _write_findings(self, stage: Path) -> None:
        write_csv(stage / "measurements.csv", Row._fields, self.rows)
        (stage / "report.html").write_text(self.page, encoding="utf-8", errors="replace")
        write_json(stage / SEAL, msgspec.to_builtins(self.summary, enc_hook=plain))
