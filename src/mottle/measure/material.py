"""The fractions of the material that one or several fields sample."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from numbers import Real

import numpy as np
from scipy.special import stdtrit

from mottle.core.errors import InputError
from mottle.core.records import Estimate
from mottle.core.validation import METRES
from mottle.measure.calibration import bounded, widened, wilson
from mottle.measure.grid import ratio
from mottle.measure.representativity import Sampling


@dataclass(frozen=True, eq=False)
class Field:
    """What one image says of its material. `extent` is its masked area or volume, in `unit` to the power `ndim`."""

    fractions: Estimate
    sampling: Sampling
    pixels: int
    extent: float
    unit: str
    ndim: int
    digest: str | None = None  # of the pixels
    footprint: frozenset[int] = frozenset()  # those of a fixed sample of places that lie within the mask

    def repeats(self, other: "Field") -> bool:
        """Whether this is mostly the same part of the same image."""
        same = self.digest is not None and self.digest == other.digest
        return same and 2 * len(self.footprint & other.footprint) > min(len(self.footprint), len(other.footprint))


@dataclass(frozen=True, eq=False, repr=False)
class Specimen:
    """Separate fields of one material, weighted by their area or volume."""

    fields: Sequence[Field]

    @property
    def unit(self) -> str:
        """The unit of length of `extent`: the first field's, or "px" if the others' cannot be converted to it."""
        units = {field.unit for field in self.fields}
        return self.fields[0].unit if len(units) == 1 or units <= METRES.keys() else "px"

    @property
    def extent(self) -> float:
        """The area or volume of all the fields."""
        return float(self.extents.sum())

    @cached_property
    def fractions(self) -> Estimate:
        """Each phase's share of the fields themselves. Their errors come from one method, so do not average out."""
        parts = np.array([(f.fractions.value, f.fractions.low, f.fractions.high) for f in self.fields], float)
        return Estimate(*np.tensordot(self.weights, parts, 1).clip(0, 1))

    @cached_property
    def material_fractions(self) -> Estimate:
        """Each phase's share of the material: the error of sampling is added to that of segmenting."""
        share = self.fractions.value
        chance = wilson(share, self._sampling.points, stdtrit(self._sampling.freedom, 0.975))
        return bounded(widened(self.fractions, share - chance.low, chance.high - share), 1)

    def extra_area(self, precision: float) -> np.ndarray:
        """How much more area or volume would bring each material fraction to ± `precision`, (K,).

        0 where it is there already; infinite where the error of segmenting alone is larger.
        """
        if not isinstance(precision, Real) or not 0 < precision < 1:
            raise InputError(f"precision must be a fraction between 0 and 1, such as 0.01, not {precision!r}.")
        seen, material = self.fractions, self.material_fractions
        segmenting, now = (seen.high - seen.low) / 2, (material.high - material.low) / 2
        times = ratio(now**2 - segmenting**2, precision**2 - segmenting**2, np.inf)
        return np.where(now <= precision, 0, self.extent * (times - 1))

    def __repr__(self) -> str:
        return f"Specimen({len(self.fields)} fields, material_fractions={self.material_fractions.value.round(4)})"

    @cached_property
    def extents(self) -> np.ndarray:
        """The area or volume of each field."""
        if self.unit == "px":
            return np.array([field.pixels for field in self.fields], float)
        metres = METRES.get(self.unit, 1)
        return np.array([field.extent * (METRES.get(field.unit, 1) / metres) ** field.ndim for field in self.fields])

    @property
    def weights(self) -> np.ndarray:
        """Each field's share of `extent`."""
        return self.extents / self.extent

    @cached_property
    def _sampling(self) -> Sampling:
        """The variance that the fields' own structure implies, or the spread between them where that is larger."""
        count, squares, share = len(self.fields), self.weights[:, None] ** 2, self.fractions.value
        parts = squares / np.array([field.sampling.points for field in self.fields])
        within = parts.sum(0)
        doubt = (parts**2 / np.array([field.sampling.freedom for field in self.fields])).sum(0)
        if count > 1:
            scatter = (squares * (np.array([field.fractions.value for field in self.fields]) - share) ** 2).sum(0)
            between = ratio(scatter / (1 - squares.sum()), share * (1 - share), 0)
            excess = np.maximum(between - within, 0)
            # Satterthwaite's degrees of freedom, of which the excess has one fewer than there are fields.
            doubt = doubt + excess**2 * squares.sum() / (1 - squares.sum())
            within = within + excess
        return Sampling(1 / within, np.maximum(ratio(within**2, doubt, np.inf), 1))


def distinct(fields: Sequence[Field]) -> list[int]:
    """The places of the fields that repeat no earlier one: an image is no more evidence for being there twice."""
    return [index for index, field in enumerate(fields) if not any(map(field.repeats, fields[:index]))]


def difference(first: Estimate, second: Estimate) -> Estimate:
    """`second` less `first`, for independent estimates."""
    shifted = Estimate(second.value - first.value, second.low - first.value, second.high - first.value)
    return widened(shifted, first.high - first.value, first.value - first.low)
