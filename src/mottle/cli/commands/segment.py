"""`mottle segment`."""

from typing import Annotated

from typer import Option

import mottle
from mottle.cli.options import Inputs, Run


def command(
    inputs: Inputs,
    run: Run,
    phases: Annotated[int | None, Option(metavar="K", help="How many phases.  [default: found from the image]")] = None,
) -> None:
    """Find the phases of images by their grey levels.

    Several images are segmented together, so that a label means the same phase in all of them.
    """
    from mottle.cli.segmenting import segment_files

    segment_files(
        inputs,
        run,
        lambda opened, progress: mottle.segment_jointly(
            opened.images,
            phases=phases,
            mask=opened.masks,
            scribbles=opened.scribbles,
            rng=run.seed,
            threads=run.threads,
            progress=progress,
        ),
    )
