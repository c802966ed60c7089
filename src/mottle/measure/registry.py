"""The one list of measurements."""

from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from mottle.core.progress import Progress, portion, silent
from mottle.core.validation import chosen
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.metrics import (
    chords,
    euler,
    fractions,
    orientation,
    particle_shapes,
    particles,
    profile,
    surfaces,
    thickness,
    tortuosity,
    triple_boundary,
    two_point,
)
from mottle.measure.subject import Subject

Choice = str | Sequence[str]

_LISTED: tuple[Measurement[Any], ...] = (
    fractions.FRACTIONS,
    surfaces.SURFACES,
    particles.PARTICLES,
    profile.PROFILE,
    two_point.TWO_POINT,
    chords.CHORDS,
    particle_shapes.PARTICLE_SHAPES,
    particles.SPLIT_PARTICLES,
    thickness.THICKNESS,
    tortuosity.TORTUOSITY,
    triple_boundary.TRIPLE_BOUNDARY,
    orientation.ORIENTATION,
    euler.EULER,
)
MEASUREMENTS = {measurement.name: measurement for measurement in _LISTED}
DEFAULT = tuple(measurement.name for measurement in _LISTED if not measurement.costly)


def choose(choice: Choice) -> tuple[str, ...]:
    """The fractions are always among them."""
    return tuple(dict.fromkeys([fractions.FRACTIONS.name, *chosen(choice, MEASUREMENTS, DEFAULT, "measurement")]))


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
