"""Segmentation by grey level."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottle import inputs
from mottle.engine import Workers
from mottle.engine.convergence import convergence_notices
from mottle.errors import InputError
from mottle.image import Image
from mottle.progress import Progress, reporting
from mottle.records import Estimate, Phase
from mottle.result import Result
from mottle.segmentation.pipeline import sample_phases


def segment(
    image: ArrayLike | Image,
    phases: int,
    *,
    mask: ArrayLike | None = None,
    scribbles: ArrayLike | None = None,
    **options: Any,
) -> Result:
    """Segment one image. The keywords are those of `segment_jointly`."""
    return segment_jointly([image], phases, mask=[mask], scribbles=[scribbles], **options)[0]


def segment_jointly(
    images: Sequence[ArrayLike | Image],
    phases: int,
    *,
    mask: Sequence[ArrayLike | None] | None = None,
    scribbles: Sequence[ArrayLike | None] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    rng: inputs.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
) -> list[Result]:
    """Segment images that share their grey levels, noise and smoothness."""
    checked = inputs.as_images(images, mask, spacing, channel_axis)
    phases, seed = inputs.whole_number(phases, "phases", 2, inputs.MAX_PHASES), inputs.seed_of(rng)
    painted = [
        np.zeros(image.shape, np.uint8) if own is None else inputs.as_scribbles(own, image.shape)
        for image, own in zip(checked, inputs.one_each(scribbles, len(checked), "scribbles"), strict=True)
    ]
    if (highest := max(own.max() for own in painted)) > phases:
        raise InputError(f"The scribbles hold the value {highest}, but there are only {phases} phases.")
    with Workers(inputs.thread_count(threads)) as workers, reporting(progress) as report:
        summary, centre, scale = sample_phases(checked, painted, phases, np.random.default_rng(seed), workers, report)
    levels, noise = centre + scale * summary.trace.levels, scale * np.sqrt(summary.trace.variances.mean((0, 1)))
    order = np.argsort(levels.mean((0, 1, 3)))
    rows = tuple(
        Phase(n, f"phase {n}", *(tuple(x[k].tolist()) for x in (levels.mean((0, 1)), levels.std((0, 1)), noise)))
        for n, k in enumerate(order, 1)
    )
    relabel = np.append(0, np.argsort(order) + 1).astype(np.uint8)
    results = []
    for index, image in enumerate(checked):
        probabilities, fractions = summary.probabilities[index][order], summary.fractions[:, :, index][..., order]
        results.append(
            Result(
                image=image,
                labels=(probabilities.argmax(0) + 1).astype(np.uint8) * np.asarray(image.mask),
                probabilities=probabilities,
                phases=rows,
                fractions=Estimate(fractions.mean((0, 1)), *np.quantile(fractions, [0.025, 0.975], axis=(0, 1))),
                draws=relabel[summary.draws[index]],
                convergence=summary.convergence,
                model={"kind": "intensity", "description": ["A hidden Potts field with Gaussian noise."]},
                settings={"seed": seed, "phases": phases},
                warnings=image.notices + convergence_notices(summary.convergence),
            )
        )
    return results
