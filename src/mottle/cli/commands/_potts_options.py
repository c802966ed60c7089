"""The options of `mottle potts` and `mottle simulate`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

from typer import Option


@dataclass(frozen=True, kw_only=True)
class ModelOptions:
    """The hierarchy: each parameter is fixed, or has a prior."""

    levels: Annotated[
        str, Option(metavar="L|LIST", help="A count, for the grey levels 0 to L-1; or a list, as in 60,120,180.")
    ]
    learn_levels: Annotated[
        bool, Option("--learn-levels", help="Learn the grey levels. A list then gives their prior means.")
    ] = False
    level_sd: Annotated[
        float | None, Option(metavar="SD", help="The learned levels' prior sd.  [default: the pixels' range]")
    ] = None
    beta: Annotated[
        float | None, Option(metavar="B", help="Fix the smoothness, twice the paper's lambda.  [default: learned]")
    ] = None
    u0: Annotated[float | None, Option(metavar="U", help="A conjugate prior: the first image's expected energy.")] = (
        None
    )
    agreement: Annotated[
        float | None, Option(metavar="SHARE", help="A conjugate prior: the expected share of agreeing pairs.")
    ] = None
    n0: Annotated[float | None, Option(metavar="N", help="The conjugate prior's weight, in images.  [default: 1]")] = (
        None
    )
    noise_variance: Annotated[
        str | None, Option(metavar="V|LIST", help="Fix the noise variance, or one a level.  [default: learned]")
    ] = None
    noise_shape: Annotated[
        float | None, Option(metavar="A", help="The shape of its inverse-gamma prior.  [default: 1]")
    ] = None
    noise_scale: Annotated[
        float | None, Option(metavar="S", help="The scale of that prior.  [default: weak, from the pixels]")
    ] = None
    per_level: Annotated[bool, Option("--per-level", help="Learn a noise variance for each level.")] = False
    partition: Annotated[str, Option(metavar="integration|mesh|exact", help="How the partition function is found.")] = (
        "integration"
    )
    effort: Annotated[float, Option(metavar="X", help="Multiplies the work spent on the partition function.")] = 1.0


@dataclass(frozen=True, kw_only=True)
class SamplingOptions:
    """How long the chains run, and what is written beyond the usual."""

    draws: Annotated[int, Option(metavar="N", help="Iterations kept from each chain.")] = 2000
    warmup: Annotated[int, Option(metavar="N", help="Iterations thrown away first.")] = 1000
    chains: Annotated[int, Option(metavar="N", help="How many chains.")] = 4
    cluster_every: Annotated[int, Option(metavar="N", help="Add a Swendsen-Wang move every N iterations.")] = 0
    map_estimate: Annotated[
        str | None, Option(metavar="annealing|icm", help="Also write the most probable image, found this way.")
    ] = None
    netcdf: Annotated[bool, Option("--netcdf", help="Also write the draws as posterior.nc, for ArviZ.")] = False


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
