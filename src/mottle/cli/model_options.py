"""The options that `segment` and `apply` give to `mottle.Options`."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Annotated

from typer import Option

import mottle
from mottle.cli.options import lengths

if TYPE_CHECKING:
    from mottle.evidence.options import Options

_FOUND = "  [default: found from the image]"


@dataclass(frozen=True, kw_only=True)
class Handling:
    """How each image is treated, whatever the model."""

    shading: Annotated[int | None, Option(metavar="DEGREE", help="Of the polynomial; 0 is none." + _FOUND)] = None
    gains: Annotated[bool | None, Option("--gains/--no-gains", help="A gain and offset for each image." + _FOUND)] = (
        None
    )
    padding: Annotated[bool, Option(help="Leave out a border of one exact value.")] = True
    surroundings: Annotated[bool, Option(help="Leave out the air or resin round a porous specimen.")] = True
    clipping: Annotated[bool, Option(help="Take values piled up at an end of the range as bounds.")] = True
    outliers: Annotated[bool, Option(help="Mend hot pixels, and leave out lettering and other stray matter.")] = True
    chains: Annotated[int | None, Option(metavar="N", help="How many chains.  [default: by size]")] = None
    sweeps: Annotated[int | None, Option(metavar="N", help="The most sweeps a chain.  [default: by size]")] = None
    reading: Annotated[
        int | None, Option(metavar="N", help="Which of the rival readings is meant.  [default: the best]")
    ] = None

    def options(self) -> "Options":
        given = asdict(self)
        if given.get("blur") is not None:
            given["blur"] = lengths(given["blur"], "--blur")
        return mottle.Options(**given)


@dataclass(frozen=True, kw_only=True)
class Modelling(Handling):
    """The parts of the model that can be fixed."""

    blur: Annotated[
        str | None, Option(metavar="SD", help="In pixels: one number, or one an axis; 0 is none." + _FOUND)
    ] = None
    noise: Annotated[str | None, Option(metavar="white|by-phase|correlated", help="The kind of noise." + _FOUND)] = None
    smoothness: Annotated[
        float | None, Option(metavar="BETA", help="A nearest-neighbour prior in place of the learned one.")
    ] = None
    fix_means: Annotated[bool, Option("--fix-means", help="Take --means as exact.")] = False
