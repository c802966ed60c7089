"""The second step, for grey levels: from surveys to a `Model`."""

from collections.abc import Sequence

from mottle.core.image import Image
from mottle.core.progress import Progress
from mottle.engine import Workers
from mottle.evidence.grey.description import describe, fit_notices
from mottle.evidence.grey.fit import fit_grey
from mottle.evidence.guidance import Guidance
from mottle.evidence.options import Options
from mottle.evidence.protocol import Survey
from mottle.pipeline.model import Model, Rival


def grey_model(
    surveys: Sequence[Survey],
    like: Image,
    guidance: Guidance,
    options: Options,
    workers: Workers,
    progress: Progress,
) -> Model:
    """The model's pixel size is that of the image `like`."""
    ((_, evidence), *rivals), order, fields = fit_grey(surveys, guidance, options, workers, progress)
    labels = guidance.labels or tuple(range(1, evidence.rows + 1))
    names = guidance.names or tuple(f"phase {label}" for label in labels)
    if guidance.names and guidance.means is not None:
        names = tuple(names[row] for row in order)
    steering = ["The user gave the phases' grey levels as a guide."] * (guidance.means is not None)
    return Model(
        evidence=evidence,
        labels=labels,
        names=names,
        description=(*steering, *describe(evidence, names, fields, like)),
        spacing=like.spacing,
        unit=like.unit,
        warnings=tuple(fit_notices(evidence, names)),
        rivals=tuple(Rival(*rival) for rival in rivals),
    )
