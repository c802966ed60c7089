"""`mottle texture`."""

from pathlib import Path
from typing import Annotated

from typer import Option

import mottle
from mottle.cli.options import Inputs, Outputs


def command(
    inputs: Inputs,
    run: Outputs,
    classes: Annotated[int | None, Option(metavar="K", help="How many textures to find, without examples.")] = None,
    textures: Annotated[
        list[Path] | None,
        Option(
            "--textures",
            "--texture",
            metavar="FILE",
            help="A sample image of one texture, or a Gauss-Markov field as .json. Give one for each class.",
        ),
    ] = None,
    names: Annotated[str | None, Option(metavar="A,B,...", help="The names of the textures.")] = None,
    method: Annotated[
        str | None, Option(metavar="rich|gmrf", help="gmrf is one Gaussian field a class.  [default: rich]")
    ] = None,
    levels: Annotated[
        int | None, Option(metavar="N", help="How many times coarser labels start; 0 is one resolution.")
    ] = None,
    scale: Annotated[int, Option(metavar="1|2|4|8|16", help="Look at textures this many times coarser.")] = 1,
) -> None:
    """Separate regions that differ in texture. Give --classes, --scribbles or --textures.

    Several images are segmented together, so that a label means the same texture in all of them.
    """
    from mottle.cli.inputs import open_image
    from mottle.cli.job import segment_files
    from mottle.gmrf import GMRF
    from mottle.io import read_json

    def read(path: Path) -> GMRF | mottle.Image:
        return GMRF.from_mapping(read_json(path)) if path.suffix.lower() == ".json" else open_image(path, inputs)

    segment_files(
        inputs,
        run,
        lambda opened, progress: mottle.segment_texture_jointly(
            opened.images,
            classes,
            mask=opened.masks,
            scribbles=opened.scribbles,
            textures=[read(path) for path in textures] if textures else None,
            names=None if names is None else [name.strip() for name in names.split(",")],
            method=method,
            levels=levels,
            scale=scale,
            rng=run.seed,
            threads=run.threads,
            progress=progress,
        ),
        also_read=textures or (),
    )
