"""What the pipeline asks of every kind of evidence.

Fitted `Evidence` is calibrated once for each image, on a `Survey` of it. The `Calibration` then turns the whole image,
or each of its blocks, into an `Observation`, from which the pipeline samples the labels.

A *class* is what the sampler labels, and a *row* is a phase of the result. Most evidence has one class for each row.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, Protocol, Self

import numpy as np

from mottle.core.image import Image
from mottle.core.lattice import Window
from mottle.core.records import Notice
from mottle.engine.chain import Piece
from mottle.evidence.options import Options
from mottle.prior.shells import Prior


@dataclass(frozen=True, eq=False)
class Tile:
    """An image in memory, or a part of one, with what the user says of its pixels. Its mask is never None."""

    image: Image
    corner: tuple[int, ...]  # the place of its first pixel in the whole image
    extent: tuple[int, ...]  # the shape of the whole image
    painted: np.ndarray | None = None  # uint8: the row, from 1; 0 where unpainted
    prior_map: np.ndarray | None = None  # (row, *shape), not normalised

    @classmethod
    def whole(cls, image: Image, painted: np.ndarray | None = None, prior_map: np.ndarray | None = None) -> "Tile":
        return cls(image, (0,) * len(image.shape), image.shape, painted, prior_map)

    @property
    def mask(self) -> np.ndarray:
        return np.asarray(self.image.mask)

    def part(self, window: Window) -> "Tile":
        painted = None if self.painted is None else self.painted[window]
        prior_map = None if self.prior_map is None else self.prior_map[:, *window]
        corner = tuple(start + (span.start or 0) for start, span in zip(self.corner, window, strict=True))
        return replace(self, image=self.image.part(window), corner=corner, painted=painted, prior_map=prior_map)


@dataclass(frozen=True, eq=False)
class Survey:
    """What stands for an image of any size: a small one is its own only tile."""

    tiles: Sequence[Tile]
    columns: Image | None = None  # of a volume: every slice, at a grid of places


class Signal(Protocol):
    """Gaussian data about the classes' levels. With a `stencil`, a pixel also bears on its neighbours' labels."""

    @property
    def values(self) -> np.ndarray: ...  # float32 (C, *shape)
    @property
    def levels(self) -> np.ndarray: ...  # (class, C)
    @property
    def variances(self) -> np.ndarray: ...  # (class, C)
    @property
    def stencil(self) -> np.ndarray | None: ...

    def pieces(self, image: int, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Callable[[], Piece]]:
        """Tasks, for any thread, that give what `Chain.couple` needs for the present labels."""


class Doubt(NamedTuple):
    """Probabilities, (row, *shape), that allow for a wrong model, and the sd that this adds to each fraction."""

    probabilities: np.ndarray
    fraction_sd: np.ndarray  # (row,), or (2, row) if it differs below and above


class GreyLevels(NamedTuple):
    """Of each row, (row, recorded channel), in the image's own units."""

    level: np.ndarray
    level_sd: np.ndarray
    noise_sd: np.ndarray


@dataclass(frozen=True, eq=False, kw_only=True)
class Observation:
    """What one tile says of its labels. The log weights and the signal, of which either may be absent, add up.

    Images whose observations hold the same `prior` object may be sampled together; they then share a signal's levels.
    """

    mask: np.ndarray  # the tile's, less what the evidence leaves out
    start: np.ndarray  # uint8: a good first class, from 0, for each pixel
    prior: Prior
    bias: np.ndarray | float = 0.0  # (class,): the prior's log weight of a pixel
    log_weights: np.ndarray | None = None  # float32 (class, *shape)
    signal: Signal | None = None
    free: np.ndarray | None = None  # other pixels keep their start
    # From the sampled probabilities, (row, *shape), which it may overwrite. By default the sampler is believed.
    doubt: Callable[[np.ndarray], Doubt] | None = None
    keeps_labels: bool = False  # whether that doubt, and rival readings, leave each pixel its most probable phase
    # The shares of probably wrong pixels above which the `caveat` is due, and the map is unreliable.
    error_limits: tuple[float, float] = 0.05, 0.15
    caveat: Notice | None = None
    notices: tuple[Notice, ...] = ()  # what only the tile shows
    marks: Mapping[str, np.ndarray] = field(default_factory=dict)  # pixels to name, by their code in `marks.NOTICES`
    grey_levels: GreyLevels | None = None  # by default they are measured on the labels
    # Both must be picklable. The first is `Result.instrument`. The second images a known structure, given as each
    # row's share of each pixel and a mask, and observes that image, for the parametric bootstrap.
    instrument: Callable[[np.ndarray], np.ndarray] | None = None
    simulate: Callable[[np.ndarray, np.ndarray, np.random.Generator], "Observation"] | None = None


class Calibration(Protocol):
    """Evidence that is ready for one image. It is pickled to the workers of a run in blocks."""

    @property
    def notices(self) -> tuple[Notice, ...]: ...
    @property
    def margin(self) -> Sequence[int]:
        """How many pixels of its neighbours a block needs along each axis."""

    def observe(self, tile: Tile, rng: np.random.Generator) -> Observation: ...


class Evidence(Protocol):
    """A fitted, picklable account of how each phase looks. Its class is listed in `pipeline.model.KINDS`."""

    @property
    def kind(self) -> str: ...
    @property
    def ndim(self) -> int: ...
    @property
    def channels(self) -> int: ...
    @property
    def owners(self) -> np.ndarray:
        """The row, from 0, of each class. A row that owns none is a phase that was absent."""

    def calibrate(self, survey: Survey, options: Options, rng: np.random.Generator) -> Calibration: ...

    def to_mapping(self) -> dict[str, Any]:
        """Its entries in model.json, as plain JSON values."""

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> Self:
        """From the entries of a model.json of any format. Damage raises KeyError, TypeError or ValueError."""
