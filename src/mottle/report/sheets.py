"""The page's tables. A value and its limits are three cells, so that a table pastes into a spreadsheet as numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np

from mottle.core import colours
from mottle.core.records import Estimate, Phase
from mottle.measure.material import Specimen
from mottle.measure.measurement import Quantity
from mottle.report import notation
from mottle.result.audit.audit import Audit
from mottle.result.segmentation import Segmentation

_MOST_COLUMNS = 3  # of estimates, which is what fits across a printed page
_MOST_CONTACTS = 12
_PRECISIONS = (0.02, 0.01, 0.005)
_SHOWN_APART = ("fraction", "material_fraction")

Cell = tuple[str, str, str] | str


@dataclass(frozen=True)
class Heading:
    text: str
    colour: str | None = None
    link: str | None = None


@dataclass(frozen=True)
class Sheet:
    """Each row has a heading for each of `corners`, and a cell for each of `columns`, which have `limits` or not."""

    corners: Sequence[str]
    columns: Sequence[Heading]
    rows: Sequence[tuple[Sequence[Heading], Sequence[Cell]]]
    limits: bool = True

    def text(self) -> str:
        """In aligned columns."""
        lines = [[*self.corners, *(column.text for column in self.columns)]]
        for headings, cells in self.rows:
            words = (cell if isinstance(cell, str) else "{} ({} to {})".format(*cell) for cell in cells)
            lines.append([*(heading.text for heading in headings), *words])
        widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
        return "\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines)

    def parts(self) -> Iterator["Sheet"]:
        for start in range(0, len(self.columns) if self.rows else 0, _MOST_COLUMNS):
            span = slice(start, start + _MOST_COLUMNS)
            yield replace(self, columns=self.columns[span], rows=[(heads, cells[span]) for heads, cells in self.rows])


def phase_headings(phases: Sequence[Phase]) -> list[Heading]:
    return [Heading(phase.name, colour) for phase, colour in zip(phases, colours.of_phases(phases), strict=True)]


def fractions(phases: Sequence[Phase], specimen: Specimen, audit: Audit | None) -> Sheet:
    """The audit's numbers lead, where there is one."""
    imaged = "These images" if len(specimen.fields) > 1 else "This image"
    columns = {f"{imaged}, %": _shares(specimen.fractions), "The material, %": _material(specimen)}
    if audit:
        columns = {
            f"{imaged}, audited, %": _shares(audit.fractions),
            "The material, audited, %": _material(audit.specimen),
            f"{imaged}, without the audit, %": _shares(specimen.fractions),
        }
    return by_phase(phases, columns)


def accuracy(audit: Audit) -> Sheet:
    return by_phase(audit.phases, {"Precision, %": _shares(audit.precision), "Recall, %": _shares(audit.recall)})


def needs(phases: Sequence[Phase], specimen: Specimen) -> Sheet:
    """How many times the present area each precision of the material's fractions needs."""

    def times(extra: float) -> str:
        if extra == 0 or np.isinf(extra):
            return "reached" if extra == 0 else "out of reach"
        return notation.number(1 + extra / specimen.extent, 2)

    columns = {f"For ± {100 * width:g}%": list(map(times, specimen.extra_area(width))) for width in _PRECISIONS}
    return replace(by_phase(phases, columns), limits=False)


def each_image(results: Sequence[Segmentation]) -> Sheet:
    rows = [
        ([Heading(result.image.name, link=f"image-{number}"), phase], cells)
        for number, result in enumerate(results, 1)
        for phase, *cells in zip(
            phase_headings(result.phases), _shares(result.fractions), _material(result.specimen), strict=True
        )
    ]
    return Sheet(["Image", "Phase"], [Heading("This image, %"), Heading("The material, %")], rows)


def levels(phases: Sequence[Phase], channel: int) -> Sheet:
    columns = {
        "Label": [str(phase.label) for phase in phases],
        "Grey level": [notation.number(phase.level[channel], 4) for phase in phases],
        "Standard deviation": [notation.number(phase.noise_sd[channel]) for phase in phases],
    }
    return replace(by_phase(phases, columns), limits=False)


def measurements(phases: Sequence[Phase], quantities: Sequence[Quantity], letters: str) -> Sheet:
    """Every quantity that has one number for each phase, or one for each phase and axis."""
    rows = []
    for quantity in quantities:
        if quantity.columns in (None, "axis") and quantity.name not in _SHOWN_APART:
            along = [(f" along {letter}", (axis,)) for axis, letter in enumerate(letters)]
            for words, index in along if quantity.columns else [("", ())]:
                cells = [_measured(quantity, (row, *index)) for row in range(len(phases))]
                rows.append(([Heading(notation.titled(quantity, words))], cells))
    return Sheet(["Measurement"], phase_headings(phases), rows)


def contacts(phases: Sequence[Phase], quantities: Sequence[Quantity]) -> Iterator[tuple[Sheet, int]]:
    """For each quantity of two or three phases that meet: the largest, and how many others there are."""
    headings = phase_headings(phases)
    for quantity in quantities:
        if quantity.columns in ("phase", "phases"):
            found, count = quantity.estimate, quantity.estimate.value.ndim
            meeting = [index for index in combinations(range(len(phases)), count) if found.high[index] > 0]
            shown = sorted(sorted(meeting, key=lambda index: -found.value[index])[:_MOST_CONTACTS])
            rows = [([headings[row] for row in index], [_measured(quantity, index)]) for index in shown]
            corners = ["Between", *["and"] * (count - 1)]
            yield Sheet(corners, [Heading(notation.titled(quantity))], rows), len(meeting) - len(shown)


def by_phase(phases: Sequence[Phase], columns: Mapping[str, Sequence[Cell]]) -> Sheet:
    rows = [([phase], cells) for phase, *cells in zip(phase_headings(phases), *columns.values(), strict=True)]
    return Sheet(["Phase"], list(map(Heading, columns)), rows)


def _shares(estimate: Estimate) -> list[Cell]:
    return [notation.rounded(notation.percent(estimate), row) for row in range(len(estimate.value))]


def _material(specimen: Specimen) -> list[Cell]:
    cells = zip(_shares(specimen.material_fractions), notation.too_small(specimen), strict=True)
    return [notation.TOO_SMALL if small else cell for cell, small in cells]


def _measured(quantity: Quantity, index: tuple[int, ...]) -> Cell:
    found = quantity.estimate
    if not found.resolved[index]:
        return "not resolved"
    return notation.rounded(notation.percent(found) if quantity.share else found, index)
