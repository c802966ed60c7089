"""`mottle simulate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option

from mottle.cli.options import Run


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """What to simulate."""

    shape: Annotated[str, Option(metavar="SIDES", help="Rows x columns, or slices x rows x columns.")] = "256x256"
    levels: Annotated[
        str, Option(metavar="L|LIST", help="A count, for the grey levels 0 to L-1; or a list, as in 60,120,180.")
    ] = "3"
    beta: Annotated[
        float | None, Option(metavar="B", help="The smoothness.  [default: just short of where one phase takes over]")
    ] = None
    noise: Annotated[
        float | None, Option(metavar="SD", help="The noise's sd.  [default: 0.4 of the step between levels]")
    ] = None
    count: Annotated[int, Option(metavar="N", help="How many independent images.")] = 1
    sweeps: Annotated[int, Option(metavar="N", help="Updates of each field.")] = 200
    method: Annotated[str, Option(metavar="swendsen-wang|gibbs", help="The kind of update.")] = "swendsen-wang"
    mask: Annotated[Path | None, Option(metavar="FILE", help="Simulate only where this is not black.")] = None


def command(run: Run, recipe: Recipe) -> None:
    """Write noisy images of Potts fields, with their true labels."""
    from mottle.cli.commands._simulate_run import simulate_files

    simulate_files(recipe, run)
