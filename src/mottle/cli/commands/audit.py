"""`mottle audit`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from mottle.cli.options import DEFAULT_SEED
from mottle.core.errors import InputError


def command(
    folder: Annotated[Path, Argument(metavar="DIR", help="The saved results.")],
    images: Annotated[str, Option(metavar="NAMES", help="The specimen's images, as in 'annealed*'.")] = "*",
    export: Annotated[Path | None, Option(metavar="CSV", help="Write points to answer in a spreadsheet.")] = None,
    points: Annotated[int, Option(metavar="N", help="How many points to export.")] = 100,
    answers: Annotated[
        Path | None, Option("--import", metavar="CSV", help="Read the answers to exported points.")
    ] = None,
    seed: Annotated[int, Option(metavar="N", help="Chooses the points of a new audit.")] = DEFAULT_SEED,
    port: Annotated[
        int, Option(metavar="N", min=0, max=65535, help="The page's port.  [default: any]", show_default=False)
    ] = 0,
    browser: Annotated[bool, Option(help="Open the page in a browser.")] = True,
    overwrite: Annotated[bool, Option("--overwrite", help="Let --export replace a file.")] = False,
) -> None:
    """Classify a few points, for fractions that hold even if the map is wrong.

    This opens a page on this machine that shows one point at a time. Every answer is saved at once, and running the
    command again goes on from there. The audited fractions then lead the report, the tables and mottle compare.
    """
    from mottle.api.audit_session import AuditSession
    from mottle.cli.audit_steps import export_points, import_answers, serve

    if export is not None and export.exists() and not overwrite:
        raise InputError(f"{export} exists, and may hold answers; choose another name, or give --overwrite.")
    session = AuditSession(folder, images, seed)
    if answers is not None:
        import_answers(session, answers)
    if export is not None:
        export_points(session, export, points)
    if answers is None and export is None:
        serve(session, port, browser)
