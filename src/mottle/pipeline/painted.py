"""From prepared images with strokes of every phase to their results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.core.progress import portion
from mottle.evidence.grey.evidence import GreyEvidence
from mottle.evidence.grey.histogram import gaps
from mottle.evidence.guidance import Guidance
from mottle.evidence.options import Options
from mottle.evidence.painted.easel import Easel
from mottle.evidence.painted.lesson import Lesson
from mottle.evidence.protocol import Evidence, Survey
from mottle.pipeline.grey import grey_model
from mottle.pipeline.model import Model
from mottle.pipeline.preparation import Prepared
from mottle.pipeline.run import Fields, Run

_FITTED = 0.4  # of the run
_LEAST_GREY_WEIGHT, _LEAST_AGREEMENT = 0.35, 0.8
# Over the least contrast, slow variation within the phases is at most 0.01 in generated images, and 0.04 or more in
# real ones. The excess kurtosis of their noise is under 0.2.
_MOST_WANDER, _MOST_TAILS = 0.025, 0.6


def asks_for_grey(options: Options) -> bool:
    """Whether these options fix a part that only the model of grey levels has."""
    return bool(np.any(options.blur) or options.noise or options.shading or options.gains)


def painted_results(
    easel: Easel, images: Sequence[Prepared], lesson: Lesson, guidance: Guidance, run: Run
) -> list[Fields]:
    """`easel` holds the features of these images."""
    assert guidance.labels is not None
    tiles, later = [image.tile for image in images], replace(run, progress=portion(run.progress, _FITTED, 1))
    stored, at_hand = easel.evidence(tiles, lesson, run.workers)
    by_grey = easel.extra is None and at_hand.committee.weights["grey"] > _LEAST_GREY_WEIGHT
    if by_grey and (grey := _grey_that_explains(images, guidance, run)):
        return later.results(grey, images)
    model = Model(
        evidence=at_hand,
        labels=guidance.labels,
        names=guidance.names or tuple(f"phase {label}" for label in guidance.labels),
        description=at_hand.description(),
        spacing=tiles[0].image.spacing,
        unit=tiles[0].image.unit,
    )
    kept = replace(model, evidence=stored)
    return [fields | {"model": kept} for fields in later.results(model, images)]


def _grey_that_explains(images: Sequence[Prepared], guidance: Guidance, run: Run) -> Model | None:
    """The model of grey levels, if the images are just levels, blur and noise, and it predicts the strokes.

    It then undoes the blur, which no classifier can learn from strokes.
    """
    surveys, like = [image.survey for image in images], images[0].tile.image

    def fitted(guidance: Guidance, start: float) -> Model | None:
        report = portion(run.progress, start, start + _FITTED / 2)
        model = grey_model(surveys, like, guidance, run.options, run.seed, run.workers, report)
        assert isinstance(model.evidence, GreyEvidence)
        fit = model.evidence.instrument
        if len(np.unique(fit.owners)) < len(model.labels) or fit.tails > _MOST_TAILS:
            return None
        even = np.sqrt(max(fit.wander, 0)) * fit.noise <= _MOST_WANDER * gaps(fit.levels).min()
        named = replace(model, names=guidance.names or model.names)
        return named if even and _agreement(model.evidence, surveys, run) > _LEAST_AGREEMENT else None

    model = fitted(guidance, 0)
    if model is None or len(model.evidence.owners) == len(model.labels):
        return model
    # A phase got several levels. It may be two minerals, or its paint may only touch a blurred border.
    strokes = [(image.tile.image.channels, paint) for image in images if (paint := image.tile.painted) is not None]
    greys = [np.hstack([values[:, paint == k + 1] for values, paint in strokes]) for k in range(len(model.labels))]
    return (
        fitted(replace(guidance, means=np.array([np.median(part, 1) for part in greys], float)), _FITTED / 2) or model
    )


def _agreement(evidence: Evidence, surveys: Sequence[Survey], run: Run) -> float:
    """The share of the painted pixels that the evidence labels rightly without being told."""
    rng, agreeing = np.random.default_rng(run.seed), []
    for survey in surveys:
        if shown := [(tile, tile.painted) for tile in survey.tiles if tile.painted is not None and tile.painted.any()]:
            calibration = evidence.calibrate(survey, run.options, rng)
            for tile, paint in shown:
                start = calibration.observe(replace(tile, painted=None), rng).start[paint > 0]
                agreeing.append(evidence.owners.take(start, mode="clip") + 1 == paint[paint > 0])
    return float(np.concatenate(agreeing).mean())
