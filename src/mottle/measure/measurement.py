"""The description of a measurement, from which the table, the summary, the report and blocks all work."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

import numpy as np

from mottle.core.errors import InputError
from mottle.core.records import Estimate
from mottle.measure.ensemble import Ensemble
from mottle.measure.subject import Subject, Totals

Found = TypeVar("Found")
Arrays = dict[str, np.ndarray]
Core = tuple[slice, ...]  # where a block lies in its volume
Blocks = Callable[[], Iterable[tuple[Core, Mapping[str, np.ndarray]]]]  # reads each block's arrays, in C order


@dataclass(frozen=True, eq=False)
class Curve(Estimate):
    """An estimate, (K, n), at n positions in the spacing's units. NaN where the mask leaves nothing to measure."""

    position: np.ndarray

    @classmethod
    def at(cls, position: np.ndarray, estimate: Estimate) -> "Curve":
        return cls(estimate.value, estimate.low, estimate.high, position)


@dataclass(frozen=True, eq=False)
class Quantity:
    """A named estimate with a row for each phase.

    Attributes
    ----------
    name, title : str
        For programs, as in measurements.csv, and for people.
    power : int
        Its unit is `length_unit` to this power.
    columns : {"phase", "phases", "axis", "position"}, optional
        What the further axes of the estimate run over: another phase, two more, the image's axes, or the positions of
        a `Curve`, which `position_title` names.
    axis : int, optional
        The axis of the image that a curve runs along.
    share : bool
        It lies between 0 and 1, and reads best as a percentage.
    least : float
        The lowest value that it can have, where a pooled interval ends.
    main : bool
        It is among the few numbers of an overview, such as images.csv.
    pooling : {"mean", "sum"} or None
        How the fields of a specimen are joined. A mean is weighted by `weights`, (K,), or else by area or volume.
    samples : sequence of (values, weights)
        For each phase, if the quantity is their quantile at `level`; so fields can be pooled particle by particle.
    """

    name: str
    title: str
    estimate: Estimate
    power: int = 0
    columns: Literal["phase", "phases", "axis", "position"] | None = None
    axis: int | None = None
    share: bool = False
    least: float = 0
    position_title: str | None = None
    position_power: int = 1
    main: bool = False
    pooling: Literal["mean", "sum"] | None = "mean"
    weights: np.ndarray | None = None
    samples: Sequence[tuple[np.ndarray, np.ndarray]] = ()
    level: float = 0.5
    length_unit: str = "px"

    @property
    def unit(self) -> str:
        return unit_power(self.length_unit, self.power)

    @property
    def position_unit(self) -> str | None:
        return unit_power(self.length_unit, self.position_power) if self.columns == "position" else None


def added(blocks: Blocks, shape: tuple[int, ...]) -> Arrays:
    """The sum of each array over the blocks.

    All blocks are read through one model, so its bias is the same in each and does not average away. The limits of
    their intervals are therefore added, as their values are, and never combined as independent errors.
    """
    sums: Arrays = {}
    for _, arrays in blocks():
        sums |= {name: sums.get(name, 0) + array for name, array in arrays.items()}
    return sums


@dataclass(frozen=True)
class Blockwise(Generic[Found]):
    """How a volume is measured in blocks: `of_block` takes arrays of each, which `join` merges for `of_totals`.

    `key` names one of the merged arrays; a volume that was saved without it lacks the measurement.
    """

    key: str
    of_block: Callable[[Ensemble, Core, tuple[int, ...]], Arrays]
    of_totals: Callable[..., Found]
    join: Callable[[Blocks, tuple[int, ...]], Arrays] = added


@dataclass(frozen=True)
class Measurement(Generic[Found]):
    """One entry of the registry.

    Attributes
    ----------
    name : str
        As `--measure` takes it.
    compute : callable
        Of an `Ensemble`, and perhaps further arguments.
    quantities : callable
        Lists what is written of it.
    costly : bool
        It is written only when asked for. `steps` may list the arguments that `quantities` needs, to show progress.
    table, map : callable, optional
        Give the columns of a CSV file of its own, which are none if the subject cannot have it; and an image.
    method : str, optional
        A sentence for the report's methods paragraph.
    """

    name: str
    compute: Callable[..., Found]
    quantities: Callable[[Subject], Iterable[Quantity]]
    blockwise: Blockwise[Found] | None = None
    costly: bool = False
    steps: Callable[[Subject], list[tuple[Any, ...]]] | None = None
    table: Callable[[Subject], Arrays] | None = None
    map: Callable[[Ensemble], np.ndarray] | None = None
    method: str = ""

    def suits(self, subject: Subject) -> bool:
        return not isinstance(subject, Totals) or (self.blockwise is not None and self.blockwise.key in subject.sums)

    def of(self, subject: Subject, *arguments: Any) -> Found:
        """The measurement of `subject`, which is computed once."""
        if (key := (self.name, *arguments)) not in subject.found:
            if isinstance(subject, Totals) and self.blockwise and self.suits(subject):
                subject.found[key] = self.blockwise.of_totals(subject, *arguments)
            else:
                subject.found[key] = self.compute(in_memory(subject, f"The measurement {self.name}"), *arguments)
        return subject.found[key]


def along_axes(
    name: str, compute: Callable[..., Curve], column: str, title: str, position: str, pooled: bool = True, **others: Any
) -> Measurement[Curve]:
    """A curve of shares along each axis of the image, against a length that is called `position`."""

    def quantities(subject: Subject) -> Iterator[Quantity]:
        shown: dict[str, Any] = {"share": True, "position_title": position, "pooling": "mean" if pooled else None}
        for axis in range(subject.ndim):
            yield Quantity(column, title, measurement.of(subject, axis), 0, "position", axis, **shown)

    measurement = Measurement(name, compute, quantities, **others)
    return measurement


def in_memory(subject: Subject, what: str) -> Ensemble:
    """Refuse a volume in blocks."""
    if isinstance(subject, Ensemble):
        return subject
    raise InputError(
        f"{what} needs the whole volume in memory, and this one was segmented in blocks. "
        "Measure a part that fits, as in mottle.apply(result, result.image.data[:256, :256, :256])."
    )


def under(prefix: str, arrays: Mapping[str, np.ndarray]) -> Arrays:
    """Those whose names begin with `prefix`, by the rest of their names."""
    return {name.removeprefix(prefix): arrays[name] for name in arrays if name.startswith(prefix)}


def unit_power(unit: str, exponent: int) -> str:
    """A unit to a power, in ASCII."""
    name = unit if abs(exponent) == 1 else f"{unit}^{abs(exponent)}"
    return name if exponent > 0 else f"1/{name}" if exponent else "1"
