"""From prepared images with strokes of every phase to their results."""

from collections.abc import Sequence
from dataclasses import replace

from numpy.typing import ArrayLike

from mottle.evidence.guidance import Guidance
from mottle.evidence.painted.easel import Easel
from mottle.pipeline.model import Model
from mottle.pipeline.preparation import Prepared
from mottle.pipeline.run import Fields, Run


def painted_results(
    easel: Easel, images: Sequence[Prepared], guidance: Guidance, run: Run, corrections: ArrayLike = ()
) -> list[Fields]:
    """`easel` holds the features of these images."""
    assert guidance.labels is not None
    like = images[0].tile.image
    stored, at_hand = easel.evidence([image.tile for image in images], len(guidance.labels), corrections, run.workers)
    model = Model(
        evidence=at_hand,
        labels=guidance.labels,
        names=guidance.names or tuple(f"phase {label}" for label in guidance.labels),
        description=at_hand.description(),
        spacing=like.spacing,
        unit=like.unit,
    )
    kept = replace(model, evidence=stored)
    return [fields | {"model": kept} for fields in run.results(model, images)]
