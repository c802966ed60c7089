"""From prepared images with strokes of every phase to their results."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.core.lattice import boxes
from mottle.core.progress import portion
from mottle.evidence.grey.evidence import GreyEvidence
from mottle.evidence.guidance import Guidance
from mottle.evidence.options import Options
from mottle.evidence.painted.committee import Committee
from mottle.evidence.painted.optics import Optics
from mottle.evidence.painted.strokes import Strokes
from mottle.evidence.painted.training_set import TrainingSet
from mottle.evidence.painted.weighting import Weighting
from mottle.pipeline.grey import grey_model
from mottle.pipeline.model import Model
from mottle.pipeline.preparation import Prepared
from mottle.pipeline.run import Fields, Run
from mottle.pipeline.sampler import sample_labels

_FITTED = 0.4  # of the run
_BOX = {2: (48, 12), 3: (16, 6)}  # its side and its margin
_GREY_WEIGHTS = 0.25, 0.4  # in the committee: under the first the optics get no say, and over the second all they earn


def asks_for_grey(options: Options) -> bool:
    """Whether these options fix a part that only the model of grey levels has."""
    return bool(np.any(options.blur) or options.noise or options.shading or options.gains)


def painted_results(
    training: TrainingSet, images: Sequence[Prepared], weighting: Weighting, guidance: Guidance, run: Run
) -> list[Fields]:
    """`training` holds the features of these images."""
    assert guidance.labels is not None
    stored, at_hand = training.evidence([image.survey for image in images], weighting, run.workers)
    fitting = replace(run, progress=portion(run.progress, 0, _FITTED))
    optics, grey = _optics(images, weighting.strokes, at_hand.committee, guidance, fitting)
    at_hand, like = replace(at_hand, optics=optics), images[0].tile.image
    model = Model(
        evidence=at_hand,
        labels=guidance.labels,
        names=guidance.names or tuple(f"phase {label}" for label in guidance.labels),
        description=at_hand.description(grey.description if grey else ()),
        spacing=like.spacing,
        unit=like.unit,
        warnings=grey.warnings if grey else (),
    )
    kept = replace(model, evidence=replace(stored, optics=optics))
    results = replace(run, progress=portion(run.progress, _FITTED, 1)).results(model, images)
    return [fields | {"model": kept} for fields in results]


def _optics(
    images: Sequence[Prepared], strokes: Strokes, committee: Committee, guidance: Guidance, run: Run
) -> tuple[Optics, Model] | tuple[None, None]:
    """With the model of grey levels that they stand on, unless they earn no weight."""
    most = float(np.interp(committee.weights["grey"], _GREY_WEIGHTS, (0, 1)))
    surveys, like = [image.survey for image in images], images[0].tile.image

    def weighed(guidance: Guidance, start: float) -> tuple[Optics, Model]:
        report = portion(run.progress, start, start + 0.5)
        model = grey_model(surveys, like, guidance, run.options, run.workers, report)
        grey = model.evidence
        assert isinstance(grey, GreyEvidence)
        if grey.misfit == 1 or len(np.unique(grey.owners)) < len(model.labels):
            return Optics(grey, 0), model
        return Optics.weighed(grey, strokes, _missed(grey, images, strokes, run), committee.missed, most), model

    if not most:
        return None, None
    optics, model = weighed(guidance, 0)
    if optics.weight and len(optics.grey.owners) > len(model.labels):
        # A phase got several levels. It may be two minerals, or its paint may only touch a blurred border.
        plain = weighed(replace(guidance, means=_painted_greys(images, len(model.labels))), 0.5)
        optics, model = max(plain, (optics, model), key=lambda pair: pair[0].weight)
    return (optics, model) if optics.weight else (None, None)


def _missed(grey: GreyEvidence, images: Sequence[Prepared], strokes: Strokes, run: Run) -> np.ndarray:
    """Which points of the strokes it labels wrongly, when the boxes that hold them are sampled without their paint."""
    rng, seen, shown = np.random.default_rng(run.seed), [], []
    for n in np.unique(strokes.images):
        calibration, tile = grey.calibrate(images[n].survey, run.options, rng), replace(images[n].tile, painted=None)
        for outer, _, core in boxes(tile.extent, *_BOX[tile.mask.ndim]):
            within = [(span.start <= at) & (at < span.stop) for span, at in zip(core, strokes.pixels, strict=True)]
            if (points := np.flatnonzero(np.all([strokes.images == n, *within], 0))).size:
                seen.append(calibration.observe(tile.part(outer), rng))
                shown.append((points, strokes.pixels[:, points] - [[span.start] for span in outer]))
    rows = np.empty_like(strokes.classes)
    samples = sample_labels(seen, len(grey.owners), Options(chains=2, sweeps=16), rng, run.workers)
    for (points, places), sample in zip(shown, samples, strict=True):
        rows[points] = grey.owners[sample.probabilities[:, *places].argmax(0)]
    return rows != strokes.classes


def _painted_greys(images: Sequence[Prepared], phases: int) -> np.ndarray:
    """The median of each phase's paint, (phase, channel)."""
    painted = [(image.tile.image.channels, paint) for image in images if (paint := image.tile.painted) is not None]
    greys = [np.hstack([values[:, paint == k + 1] for values, paint in painted]) for k in range(phases)]
    return np.array([np.median(part, 1) for part in greys], float)
