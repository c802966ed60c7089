"""`mottle potts`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from mottle.cli.commands._potts_options import ModelOptions, SamplingOptions
from mottle.cli.options import Files, Inputs, RunOptions


def command(
    run: RunOptions,
    sampling: SamplingOptions,
    model: ModelOptions,
    files: Files,
    mask: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Use only where this is not black. Give one, or one an image.")
    ] = None,
) -> None:
    """Sample McMillan and Berliner's hierarchical Potts model.

    Several images are exchangeable: they share the levels, the smoothness and the noise.
    """
    from mottle.cli.commands._potts_run import sample_files

    sample_files(Inputs(**vars(files), mask=mask), model, sampling, run)
