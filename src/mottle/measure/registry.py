"""The one list of measurements."""

from dataclasses import replace
from typing import Any

from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.metrics import chords, fractions, particles, profile, surfaces, two_point
from mottle.measure.subject import Subject

MEASUREMENTS: tuple[Measurement[Any], ...] = (
    fractions.FRACTIONS,
    surfaces.SURFACES,
    particles.PARTICLES,
    profile.PROFILE,
    two_point.TWO_POINT,
    chords.CHORDS,
)


def quantities(subject: Subject) -> list[Quantity]:
    """Everything that is written of an image, in its unit of length."""
    return [
        replace(quantity, length_unit=subject.unit)
        for measurement in MEASUREMENTS
        if measurement.suits(subject)
        for quantity in measurement.quantities(subject)
    ]
