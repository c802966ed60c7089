"""`mottle apply`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

import mottle
from mottle.cli.model_options import Handling
from mottle.cli.options import Inputs, LargeRun
from mottle.core.errors import InputError


def command(
    model: Annotated[Path, Argument(metavar="MODEL", help="A model.json, or the folder of results that holds one.")],
    inputs: Inputs,
    run: LargeRun,
    handling: Handling,
) -> None:
    """Segment new images with the model of an earlier run, so that its labels keep their meaning."""
    from mottle.cli.job import segment_files

    if inputs.scribbles:
        raise InputError("A stored model takes no scribbles; give them to `mottle segment` or `mottle texture`.")
    options = handling.options()
    segment_files(
        inputs,
        run,
        lambda opened, progress: mottle.apply_jointly(
            model,
            opened.images,
            mask=opened.masks,
            options=options,
            progress=progress,
            **run.keywords(),
        ),
        also_read=[model / "model.json" if model.is_dir() else model],
    )
