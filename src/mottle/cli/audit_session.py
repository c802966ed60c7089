"""The steps of `mottle audit`."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import typer

from mottle.audit.audit import audit_of
from mottle.cli.audit_server import AuditServer
from mottle.cli.progress import run_job
from mottle.cli.saved import load_all, named
from mottle.cli.tables import printable, show_table
from mottle.core.errors import InputError
from mottle.io.transaction import SEAL, check_vacant
from mottle.report import notation
from mottle.report.audit_page import outlook
from mottle.result.pool import Pool
from mottle.saving.audits import AuditFile
from mottle.saving.package import Package
from mottle.saving.points import read_points, write_points


class Session:
    """The audit that some images of a folder have, or else a new one."""

    def __init__(self, folder: Path, images: str, seed: int, must_exist: bool) -> None:
        self.folder = folder.parent if folder.name == SEAL else folder
        self.results = load_all(self.folder)
        check_vacant(self.folder, (), overwrite=True)
        pool = Pool.of(named(self.results, images))
        found = audit_of(pool.results, answered=False)
        if found is None and must_exist:
            raise InputError(f"These images of {folder} have no audit; give --images as it was given with --export.")
        self.audit = found or pool.audit(seed)
        self.file, self._updated = AuditFile(self.audit, self.folder), False

    def export_points(self, path: Path, count: int) -> None:
        self.audit.next_points(count)
        self.file.save()
        write_points(self.audit, count, path)
        labels = ", ".join(f"{phase.label} for {phase.name}" for phase in self.audit.phases)
        typer.echo(
            printable(f'Wrote {count} points to {path}. In its last column put {labels}, or 0 for "cannot tell".')
        )
        typer.echo("Then read it back with --import.")

    def import_answers(self, path: Path) -> None:
        if not read_points(self.audit, path):
            raise InputError(f"{path} holds no answers: its column named label is empty.")
        self.file.save()
        self.update()
        self._show()

    def serve(self, port: int, browser: bool) -> None:
        with AuditServer(self.file, self.update, port) as server, suppress(KeyboardInterrupt):
            typer.echo(f"Answer the points at {server.address}\nClick Finish there, or press Ctrl-C here, to stop.")
            if browser:  # a browser in the terminal would not return until it is closed
                threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
            server.serve_forever()
        if not self._updated:
            self.update()
        self._show()

    def update(self) -> str:
        run_job(lambda progress: Package.of(self.results, progress), quiet=False).update(self.folder)
        self._updated = True
        return f"The audit is saved, and {self.folder / 'report.html'} is up to date. You can close this page."

    def _show(self) -> None:
        audit = self.audit
        if not audit.answered:
            return typer.echo("No point has been answered.")
        columns = {
            "Audited, %": notation.percentages(audit.fractions),
            "The material, %": notation.material_percentages(audit.specimen),
            "Map's precision, %": notation.percentages(audit.precision),
            "Map's recall, %": notation.percentages(audit.recall),
        }
        show_table([("Phase", *columns), *zip((p.name for p in audit.phases), *columns.values(), strict=True)])
        undecided = f', and {audit.undecided} count as "cannot tell"' if audit.undecided else ""
        typer.echo(f"\n{audit.answered} points are answered{undecided}. Intervals are 95%. {outlook(audit)}")
        typer.echo(f"The report and tables in {self.folder} are up to date.")
