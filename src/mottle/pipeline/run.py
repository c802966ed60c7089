"""A model, run on prepared images in memory."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any

import numpy as np

from mottle.core.image import Image
from mottle.core.progress import Progress, portion
from mottle.core.records import Convergence, Estimate, Notice, Reading
from mottle.core.validation import pixel_size_notices
from mottle.engine import Workers
from mottle.evidence.marks import mark_notices
from mottle.evidence.options import Options
from mottle.evidence.protocol import Calibration, Observation, Survey, Tile
from mottle.pipeline.bootstrap import Bootstrap
from mottle.pipeline.model import Model
from mottle.pipeline.outcome import Outcome, measured_levels, phase_records, rival_map
from mottle.pipeline.preparation import Prepared
from mottle.pipeline.sampler import sample_labels
from mottle.uncertainty import monte_carlo, verdict

# The keywords of a `Result`, which belongs to a layer above this one.
Fields = dict[str, Any]
_OBSERVED = 0.2  # of the run
_LEAST_SHARED = 2**16  # pixels; on fewer, threads would only queue for the interpreter


@dataclass(frozen=True, eq=False)
class CalibratedModel:
    """A model and its rivals, ready for the tiles of one image."""

    model: Model
    calibrations: Sequence[Calibration]

    @classmethod
    def of(cls, model: Model, survey: Survey, options: Options, seed: int) -> "CalibratedModel":
        readings = model.evidence, *(rival.evidence for rival in model.rivals)
        return cls(model, [evidence.calibrate(survey, options, np.random.default_rng(seed)) for evidence in readings])

    def observe(self, tile: Tile, rng: np.random.Generator) -> tuple[Observation, list[np.ndarray]]:
        """The best reading's observation, and the rivals' maps."""
        seen, pairs = (
            self.calibrations[0].observe(tile, rng),
            zip(self.model.rivals, self.calibrations[1:], strict=True),
        )
        return seen, [rival_map(self.model, r.evidence, ready.observe(tile, rng), seen.mask) for r, ready in pairs]

    def warnings(
        self,
        image: Image,
        seen: Observation,
        error: float,
        fractions: Estimate,
        readings: Sequence[Reading],
        convergence: Convergence,
    ) -> Iterator[Notice]:
        """All that bear on the verdict. `error` is the share of pixels that are probably wrong."""
        yield from (*self.model.warnings, *self.calibrations[0].notices, *pixel_size_notices(image, self.model))
        yield from seen.notices
        rivals = list(verdict.rival_notices(readings, self.model.names))
        yield from rivals
        yield from verdict.doubt_notices(error, seen.error_limits, seen.caveat, None if rivals else fractions)
        yield from verdict.convergence_notices(convergence)


@dataclass(frozen=True, eq=False)
class Run:
    """How to run."""

    options: Options
    seed: int
    workers: Workers
    progress: Progress

    def results(self, model: Model, images: Sequence[Prepared]) -> list[Fields]:
        """The images are sampled together as far as they share a prior, which is quicker for many small ones."""
        model = model.choose(self.options.reading) if self.options.reading else model
        self.progress("Reading the image", 0)

        def observe(prepared: Prepared) -> tuple[CalibratedModel, Observation, list[np.ndarray]]:
            calibrated = CalibratedModel.of(model, prepared.survey, self.options, self.seed)
            return calibrated, *calibrated.observe(prepared.in_context, np.random.default_rng(self.seed))

        workers = self.workers if max(one.tile.mask.size for one in images) >= _LEAST_SHARED else Workers()
        observed, rng = workers.map(observe, images), np.random.default_rng([self.seed, 1])
        outcomes: list[Outcome] = []
        for _, members in groupby(observed, lambda entry: id(entry[1].prior)):
            group = list(members)
            span = np.interp([len(outcomes), len(outcomes) + len(group)], [0, len(images)], [_OBSERVED, 1]).tolist()
            observations, classes = [seen for _, seen, _ in group], len(model.evidence.owners)
            samples = sample_labels(
                observations, classes, self.options, rng, self.workers, portion(self.progress, *span)
            )
            for _, seen, maps in group:
                outcomes.append(Outcome.of(model, seen, samples.pop(0), maps, outside=images[len(outcomes)].outside))
        settings = {"seed": self.seed, "phases": len(model.labels), **self.options.changed()}
        shared: Fields = {"model": model}
        shared["rehearse"] = Bootstrap.of(model, observed[0][1], outcomes, images[0].tile.image.spacing, self.seed)
        parts = zip(images, observed, outcomes, strict=True)
        return [
            shared | {"settings": settings | _guides(prepared.tile)} | _fields(prepared, ready, seen, outcome)
            for prepared, (ready, seen, _), outcome in parts
        ]


def _guides(tile: Tile) -> dict[str, int]:
    """What the user gave besides the image, which a methods section must say."""
    painted = 0 if tile.painted is None else int(np.count_nonzero(tile.painted))
    given = {"painted_pixels": painted, "prior_map": tile.prior_map is not None}
    return {name: value for name, value in given.items() if value}


def _fields(prepared: Prepared, calibrated: CalibratedModel, seen: Observation, outcome: Outcome) -> Fields:
    model, image, fractions, tile = calibrated.model, prepared.image, outcome.fractions, prepared.tile
    convergence = monte_carlo.judge(outcome.traces, (fractions.high - fractions.low) / 2, model.names)
    error = outcome.wrong_pixels / int(np.count_nonzero(outcome.labels))
    marks = mark_notices({code: np.count_nonzero(marked) for code, marked in seen.marks.items()}, seen.mask.size)
    judged = calibrated.warnings(tile.image, seen, error, fractions, outcome.readings, convergence)

    def full_size(maps: Any) -> np.ndarray:
        return maps if prepared.enlargement is None else prepared.enlargement.repeated(maps) * image.mask

    labels = full_size(outcome.labels)
    rivals = [replace(rival, labels=full_size(rival.labels)) for rival in outcome.readings[1:]]
    return {
        "image": replace(image, mask=labels != 0),
        "labels": labels,
        "probabilities": full_size(outcome.probabilities),
        "draws": full_size(outcome.draws),
        "phases": phase_records(model, seen.grey_levels or measured_levels(model, [tile], [outcome.labels])),
        "fractions": fractions,
        "readings": (replace(outcome.readings[0], labels=labels), *rivals),
        "convergence": convergence,
        "warnings": (*image.notices, *marks, *judged),
        "instrument": None if prepared.enlargement else seen.instrument,
    }
