"""`mottle segment`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

import mottle
from mottle.cli.model_options import Modelling
from mottle.cli.options import Inputs, LargeRun, numbers
from mottle.core.errors import InputError

if TYPE_CHECKING:
    import numpy as np


def command(
    inputs: Inputs,
    run: LargeRun,
    modelling: Modelling,
    phases: Annotated[int | None, Option(metavar="K", help="How many phases.  [default: found from the image]")] = None,
    means: Annotated[
        str | None, Option(metavar="A,B,...", help="Known or rough grey levels. With channels: 'R,G,B; R,G,B'.")
    ] = None,
    names: Annotated[
        str | None, Option(metavar="A,B,...", help="The phases' names: darkest first, or in the order of --means.")
    ] = None,
    features: Annotated[
        str | None,
        Option(metavar="dinov2|DIR", help="For --scribbles: use this pretrained network too, or its copy in a folder."),
    ] = None,
    prior: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="Probabilities of the phases: a stack for each image, or a file for each phase."),
    ] = None,
) -> None:
    """Find the phases of images by their grey levels, or as --scribbles show them.

    Several images are segmented together, so that a label means the same phase in all of them.
    """
    from mottle.cli.job import segment_files

    options = modelling.options()
    levels = None if means is None else [numbers(part, float, "--means") for part in means.split(";")]
    segment_files(
        inputs,
        run,
        lambda opened, progress: mottle.segment_jointly(
            opened.images,
            phases=phases,
            mask=opened.masks,
            scribbles=opened.scribbles,
            features=features,
            means=levels[0] if levels and len(levels) == 1 else levels,
            prior=_read_priors(prior, len(opened.images)) if prior else None,
            names=None if names is None else [name.strip() for name in names.split(",")],
            options=options,
            progress=progress,
            **run.keywords(),
        ),
        also_read=prior or (),
        by_position=bool(prior),
    )


def _read_priors(paths: list[Path], images: int) -> "list[np.ndarray]":
    import numpy as np

    maps = [mottle.read_image(path, data_bar=False) for path in paths]
    arrays = [image.data if image.channel_axis is None else image.channels for image in maps]
    if len(arrays) == images:
        return arrays
    if images > 1 or len({array.shape for array in arrays}) > 1:
        raise InputError("Give --prior once for each image or, for a single image, once for each phase in one size.")
    return [np.stack(arrays)]
