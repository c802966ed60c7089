"""The one list of measurements."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from pkgutil import resolve_name
from typing import Any

from mottle.core.progress import Progress, portion, silent
from mottle.core.validation import chosen
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.subject import Subject

Choice = str | Sequence[str]

_LISTED = (
    "fractions:FRACTIONS",
    "surfaces:SURFACES",
    "particles:PARTICLES",
    "profile:PROFILE",
    "two_point:TWO_POINT",
    "chords:CHORDS",
    "particle_shapes:PARTICLE_SHAPES",
    "particles:SPLIT_PARTICLES",
    "thickness:THICKNESS",
    "tortuosity:TORTUOSITY",
    "triple_boundary:TRIPLE_BOUNDARY",
    "orientation:ORIENTATION",
    "euler:EULER",
)
MEASUREMENTS: dict[str, Measurement[Any]] = {
    one.name: one for one in (resolve_name(f"mottle.measure.metrics.{entry}") for entry in _LISTED)
}
DEFAULT = tuple(name for name, measurement in MEASUREMENTS.items() if not measurement.costly)


def choose(choice: Choice) -> tuple[str, ...]:
    """The fractions are always among them."""
    return tuple(dict.fromkeys(["fractions", *chosen(choice, MEASUREMENTS, DEFAULT, "measurement")]))


def quantities(subject: Subject, names: Collection[str] = DEFAULT, progress: Progress = silent) -> list[Quantity]:
    """What is written of an image, in its unit of length. A volume in blocks lacks what it cannot have."""
    wanted = [MEASUREMENTS[name] for name in names if MEASUREMENTS[name].suits(subject)]
    found = []
    for index, measurement in enumerate(wanted):
        start, end = index / len(wanted), (index + 1) / len(wanted)
        report = partial(portion(progress, start, end), f"Measuring {measurement.name.replace('_', ' ')}")
        report(0)
        steps = measurement.steps(subject) if measurement.steps else []
        for done, arguments in enumerate(steps, 1):
            measurement.of(subject, *arguments)
            report(done / len(steps))
        found += [replace(quantity, length_unit=subject.unit) for quantity in measurement.quantities(subject)]
    return found
