"""Writing results to a folder."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from os import PathLike
from pathlib import Path

import msgspec

from mottle import __version__
from mottle.core.errors import InputError
from mottle.core.progress import Progress, portion, reporting, silent
from mottle.io.text import plain, read_json, write_csv, write_json
from mottle.io.transaction import SEAL, check_vacant, staged
from mottle.measure.registry import Choice
from mottle.report.page import render
from mottle.report.table import Row, measurement_rows
from mottle.result.audit.audit import leading_audits
from mottle.result.pool import Pool
from mottle.result.segmentation import Segmentation
from mottle.saving.audits import write_audits
from mottle.saving.batch import unreadable_in, write_images
from mottle.saving.maps import ImageFiles
from mottle.saving.names import DEFAULT_MAPS, chosen_maps, distinctly_named, output_names
from mottle.saving.summary import AuditSummary, ImageRecord, SummaryRecord, measurement_entries


def save(
    results: Sequence[Segmentation],
    folder: str | PathLike[str],
    *,
    overwrite: bool = False,
    measurements: Choice | None = None,
    maps: Choice = "default",
    progress: bool | Progress = False,
) -> None:
    """Write the results of one run, whole or not at all.

    Parameters
    ----------
    results : list of Result
    folder : path
    overwrite : bool
        Whether files of the same names may be replaced.
    measurements : str or list of str, optional
        As for `Result.with_measurements`.
    maps : str or list of str
        Of "labels", "probabilities", "mean", "variance", "draws" and "state", which are the "default", and
        "particle_shapes", "split_particles", "thickness" and "meshes"; or "all", or "none".
    progress : bool or callable
        True for a bar, or a function of the stage's name and the share done.
    """
    if not results:
        raise InputError("There are no results to save.")
    results = results if measurements is None else [result.with_measurements(measurements) for result in results]
    whole, kinds = all(result.whole for result in results), chosen_maps(maps)
    names = output_names([result.image for result in results], whole, kinds, results[0].measurements)
    check_vacant(Path(folder), names, overwrite)
    with reporting(progress) as report:
        Package.of(results, report, kinds).write(Path(folder), overwrite)


@dataclass(frozen=True, eq=False)
class Package:
    """Results with their measurements and report. Making one is all the computing; writing it is all the disk work."""

    results: Sequence[Segmentation]
    files: list[ImageFiles]
    summary: SummaryRecord
    rows: list[Row]
    page: str
    unreadable: Mapping[Path, str] = field(default_factory=dict)

    @classmethod
    def of(
        cls, results: Sequence[Segmentation], progress: Progress = silent, maps: Sequence[str] | None = DEFAULT_MAPS
    ) -> "Package":
        """Measure the results of one run. With None for `maps`, the package serves only to `update` a folder."""
        if any(plain(result.model) != plain(results[0].model) for result in results[1:]):
            raise InputError("These results come from different runs; save each in a folder of its own.")
        images = distinctly_named([result.image for result in results])
        pairs = zip(results, images, strict=True)
        named = [result if image is result.image else replace(result, image=image) for result, image in pairs]
        files, step = [], 0.8 / len(named)
        for index, result in enumerate(named):
            result.quantities(portion(progress, step * index, step * (index + 1)))
            progress("Making the maps and tables", step * (index + 1))
            files.append(ImageFiles(result, {}, {}, {}) if maps is None else ImageFiles.of(result, maps))
        pooled = measurement_entries(Pool.of(named).quantities()) if len(named) > 1 else msgspec.UNSET
        audits = [AuditSummary.of(audit, named) for audit in leading_audits(named)]
        summary = SummaryRecord(__version__, [ImageRecord.of(one.result, one.names) for one in files], pooled, audits)
        progress("Making the report", 0.8)
        return cls(named, files, summary, measurement_rows(named), render(named))

    def write(self, folder: Path, overwrite: bool) -> None:
        """Write every file, or none."""
        with staged(folder, overwrite) as stage:
            for files in self.files:
                files.write(stage)
            write_json(stage / "model.json", self.results[0].model)
            write_audits(stage, self.results)
            self._write_findings(stage, self.unreadable)

    def update(self, folder: Path) -> None:
        """Rewrite the tables and the report of the folder that the results were loaded from."""
        for record, saved in zip(self.summary.images, read_json(folder / SEAL)["images"], strict=True):
            record.files = saved["files"]
        with staged(folder, overwrite=True) as stage:
            self._write_findings(stage, unreadable_in(folder / "images.csv"))

    def _write_findings(self, stage: Path, unreadable: Mapping[Path, str]) -> None:
        write_images(stage / "images.csv", self.results, unreadable)
        write_csv(stage / "measurements.csv", Row._fields, self.rows)
        (stage / "report.html").write_text(self.page, encoding="utf-8", errors="replace")
        write_json(stage / SEAL, msgspec.to_builtins(self.summary, enc_hook=plain))
