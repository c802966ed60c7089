"""`mottle info`."""

import typer

from mottle.cli.options import Files
from mottle.cli.tables import show_table


def command(files: Files) -> None:
    """Show what mottle understands of an image.

    That is its axes, its pixel size and where that came from, and what will be left out.
    """
    from mottle.cli.description import describe
    from mottle.cli.inputs import open_image

    for index, path in enumerate(files.images):
        rows = [("File", str(path)), *describe(open_image(path, files))]
        if index:
            typer.echo()
        show_table(rows)
