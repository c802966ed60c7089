"""The steps of `mottle audit`."""

import threading
import webbrowser
from contextlib import suppress
from pathlib import Path

import typer

from mottle.api.audit_session import AuditSession
from mottle.cli.audit_server import AuditServer
from mottle.cli.progress import run_job
from mottle.cli.tables import printable, show_table
from mottle.core.errors import InputError
from mottle.report import notation
from mottle.report.audit_page import outlook
from mottle.saving.points import read_points, write_points


def export_points(session: AuditSession, path: Path, count: int) -> None:
    session.audit.next_points(count)
    session.file.save()
    write_points(session.audit, count, path)
    labels = ", ".join(f"{phase.label} for {phase.name}" for phase in session.audit.phases)
    typer.echo(printable(f"Wrote {count} points to {path}. In its last column put {labels},"))
    typer.echo("or 0 where you cannot tell. Then read it back with --import.")


def import_answers(session: AuditSession, path: Path) -> None:
    if not session.audit.record.points:
        raise InputError(f"These images of {session.folder} have no audit; give --images as it was given to --export.")
    if not read_points(session.audit, path):
        raise InputError(f"{path} holds no answers: its column named label is empty.")
    session.file.save()
    _show(session, run_job(session.update, quiet=False))


def serve(session: AuditSession, port: int, browser: bool) -> None:
    with AuditServer(session, port) as server, suppress(KeyboardInterrupt):
        typer.echo(f"Answer the points at {server.address}\nClick Finish there, or press Ctrl-C here, to stop.")
        if browser:  # a browser in the terminal would not return until it is closed
            threading.Thread(target=webbrowser.open, args=[server.address], daemon=True).start()
        server.serve_forever()
    with server.lock:
        _show(session, server.farewell or run_job(session.update, quiet=False))


def _show(session: AuditSession, farewell: str) -> None:
    audit = session.audit
    if not audit.answered:
        return typer.echo("No point has been answered.")
    columns = {
        "Audited, %": notation.percentages(audit.fractions),
        "The material, %": notation.material_percentages(audit.specimen),
        "Map's precision, %": notation.percentages(audit.precision),
        "Map's recall, %": notation.percentages(audit.recall),
    }
    show_table([("Phase", *columns), *zip((phase.name for phase in audit.phases), *columns.values(), strict=True)])
    undecided = f', and {audit.undecided} count as "cannot tell"' if audit.undecided else ""
    typer.echo(f"\n{audit.answered} points are answered{undecided}. Intervals are 95%. {outlook(audit)}")
    typer.echo(printable(farewell))
