"""Options that subcommands share. A subcommand takes a whole group by naming its class as a parameter's type."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, TypeVar

from typer import Argument, Option

from mottle.core.errors import InputError

DEFAULT_SEED = 0
UNFINISHED = "mottle-unfinished"  # in the output folder, until a run in blocks has been saved

Number = TypeVar("Number", int, float)

Out = Annotated[Path, Option("--out", "-o", metavar="DIR", help="The folder for the results.")]
Overwrite = Annotated[bool, Option("--overwrite", help="Replace earlier results of the same names.")]
Seed = Annotated[int, Option(metavar="N", help="The same seed gives the same result.")]
Threads = Annotated[int | None, Option(metavar="N", help="How many threads to use.  [default: every core]")]
Measure = Annotated[
    str,
    Option(
        metavar="NAMES",
        help="What to measure, as in default,thickness,tortuosity,split_particles; or all. A wrong name lists them.",
    ),
]
Quiet = Annotated[bool, Option("--quiet", "-q", help="Print only warnings and errors.")]


def numbers(text: str, kind: Callable[[str], Number], option: str) -> tuple[Number, ...]:
    """The numbers in an option such as 2,0.5,0.5 or 100x512x512."""
    try:
        return tuple(kind(word) for word in re.split(r"\s*[,x×]\s*|\s+", text.strip()))
    except ValueError:
        wanted = "whole numbers" if kind is int else "numbers"
        raise InputError(f"{option} must be {wanted} separated by commas, not {text!r}.") from None


def lengths(text: str, option: str) -> tuple[float, ...]:
    """One length, or one for each axis. A comma that could be a decimal mark is refused."""
    words = re.split(r"\s*[x×;]\s*|,?\s+", text.strip())
    if all(re.fullmatch(r"[0-9]+(,[0-9]+)?(e[-+]?[0-9]+)?", word) for word in words) and "," in "".join(words):
        decimal, listed = ("x".join(words).replace(",", mark) for mark in ".x")
        raise InputError(
            f"{option} {text} is ambiguous: write {decimal} for a decimal mark, or {listed} for a number an axis."
        )
    return numbers(text, float, option)


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    """Where a job writes and how it runs."""

    out: Out
    overwrite: Overwrite = False
    seed: Seed = DEFAULT_SEED
    threads: Threads = None
    quiet: Quiet = False


@dataclass(frozen=True, kw_only=True)
class Outputs(RunOptions):
    """The same, for a job that writes results."""

    measure: Measure = "default"
    maps: Annotated[
        str,
        Option(
            metavar="NAMES",
            help="Which maps to write, as in labels or default,thickness,meshes; or all, or none.",
        ),
    ] = "default"


@dataclass(frozen=True, kw_only=True)
class LargeRun(Outputs):
    """The same, for a job that can run in blocks."""

    memory: Annotated[
        str | None,
        Option(metavar="SIZE", help="As in 2GB. A volume that needs more runs in blocks.  [default: what is free]"),
    ] = None
    scheduler: Annotated[
        str | None, Option(metavar="ADDRESS", help="A Dask scheduler to run the blocks.  [default: local threads]")
    ] = None

    def keywords(self) -> dict[str, Any]:
        """As `segment` and `apply` take them."""
        shared = {"threads": self.threads, "memory": self.memory, "scheduler": self.scheduler}
        return {"rng": self.seed, "workspace": self.out / UNFINISHED, **shared}


@dataclass(frozen=True, kw_only=True)
class Files:
    """The images, and what their files do not say or say wrongly."""

    images: Annotated[list[Path], Argument(metavar="IMAGE", help="Image files. A folder is one volume of slices.")]
    spacing: Annotated[
        str | None, Option(metavar="SIZE", help="The pixel size: one number, or one an axis, as in 2x0.5x0.5.")
    ] = None
    unit: Annotated[str | None, Option(metavar="nm|um|mm|m", help="The unit of the pixel size.")] = None
    axes: Annotated[str | None, Option(metavar="LETTERS", help="What the axes are, as in ZYX or ZCYX.")] = None
    channel_axis: Annotated[int | None, Option(metavar="N", help="The axis that holds channels, from 0.")] = None
    frame: Annotated[int | None, Option(metavar="N", help="Which frame of a time series to read, from 1.")] = None
    select: Annotated[
        str | None,
        Option(
            metavar="WHICH",
            help="Which of several: an image's or series' number, an HDF5 dataset, or a pattern for slices.",
        ),
    ] = None
    data_bar: Annotated[bool, Option(help="Find and leave out a microscope's data bar.")] = True
    shape: Annotated[str | None, Option(metavar="Z,Y,X", help="The shape of a raw file, slices first.")] = None
    dtype: Annotated[str | None, Option(metavar="TYPE", help="A raw file's numbers: uint8, uint16, uint16be...")] = None
    offset: Annotated[int, Option(metavar="BYTES", help="The length of a raw file's header.", show_default=False)] = 0


@dataclass(frozen=True, kw_only=True)
class Inputs(Files):
    """The images, with their masks and scribbles."""

    mask: Annotated[
        list[Path] | None, Option(metavar="FILE", help="Use only where this is not black. Give one, or one an image.")
    ] = None
    scribbles: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE", help="Examples of each phase, painted. The first belongs to the first image, and so on."
        ),
    ] = None
