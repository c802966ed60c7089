"""From checked images to the parts of their results."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from functools import cache, partial
from typing import Any

import numpy as np

from mottle.core.filters import blurred
from mottle.core.image import Image
from mottle.core.lattice import nearest_neighbours
from mottle.core.progress import Progress, portion
from mottle.core.records import Notice
from mottle.core.validation import pixel_size_notices
from mottle.engine import Workers
from mottle.engine.convergence import convergence_notices
from mottle.evidence.guidance import Guidance
from mottle.evidence.options import Options
from mottle.observation.shading import Shading
from mottle.segmentation import preparing
from mottle.segmentation.diagnosis import diagnose_fit, diagnose_reuse
from mottle.segmentation.fitting import first_labels
from mottle.segmentation.intervals import fraction_estimate
from mottle.segmentation.learning import Learned, Study
from mottle.segmentation.model import Model, Prior
from mottle.segmentation.ordering import arrange, in_row_order
from mottle.segmentation.rehearsing import rehearse
from mottle.segmentation.sampling import sample_labels
from mottle.segmentation.scan import Scan, Units
from mottle.segmentation.starts import Mixture, gaps
from mottle.segmentation.stored import Fitted
from mottle.segmentation.summarising import by_phase, label_table, membership, phase_records
from mottle.segmentation.wording import model_record

# The fields of a `Result`, which belongs to a layer above this one.
Fields = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Job:
    """Images, with how to run on them."""

    images: Sequence[Image]
    options: Options
    seed: int
    workers: Workers
    progress: Progress

    def segment(self, guidance: Guidance) -> list[Fields]:
        """Learn a model, then sample the labels under it."""
        rng = np.random.default_rng(self.seed)
        exact = preparing.exact_levels(self.images, guidance.phases)
        plain = exact is not None and guidance.labels is None and guidance.means is None
        job = replace(self, options=_NOTHING_TO_MEND) if exact is not None else self._without_padding()
        units = preparing.choose_units(job.images)
        job, scans = job._scanned(units)
        scans = [_attach(guidance, scan, n) for n, scan in enumerate(scans)]
        if exact is not None and plain:
            learned = _noiseless(units.working(exact.T).T.astype(float), scans)
        else:
            means = None if guidance.means is None else units.working(guidance.means.T).T.astype(float)
            learned = Study(scans, self.images[0].spacing, self.options, rng, self.workers).learn(
                guidance, means, portion(self.progress, 0, 0.3)
            )
        fitted = arrange(learned.model, units, guidance)
        notices = tuple(diagnose_fit(fitted, learned.patches, learned.patch_labels, rng))
        mapping = model_record(fitted, learned.shadings, learned.lengths, self.images[0])
        return job._sample(scans, fitted, learned, rng, mapping, [notices] * len(scans))

    def apply(self, fitted: Fitted, mapping: dict[str, Any]) -> list[Fields]:
        """Sample the labels under a stored model. Only each image's shading and exposure are learned."""
        rng = np.random.default_rng(self.seed)
        noiseless = (
            not fitted.model.prior.weights.any() and preparing.exact_levels(self.images, len(fitted.labels)) is not None
        )
        job = replace(self, options=_NOTHING_TO_MEND if noiseless else replace(self.options, fix_means=True))
        job, scans = job._without_padding()._scanned(fitted.units)
        self.progress("Evening out", 0)
        learned = Study(scans, self.images[0].spacing, self.options, rng, self.workers).adapt(fitted.model)
        parts = zip(scans, learned.shadings, learned.labels, strict=True)
        notices = [tuple(diagnose_reuse(fitted, scan.evened(shading), own, rng)) for scan, shading, own in parts]
        notices = [own + pixel_size_notices(image, mapping) for own, image in zip(notices, self.images, strict=True)]
        return job._sample(scans, fitted, learned, rng, mapping, notices)

    def _without_padding(self) -> "Job":
        return replace(self, images=list(map(preparing.without_padding, self.images))) if self.options.padding else self

    def _scanned(self, units: Units) -> tuple["Job", list[Scan]]:
        found = [preparing.to_scan(image, units, self.options) for image in self.images]
        images = [
            replace(image, notices=image.notices + own) for image, (_, own) in zip(self.images, found, strict=True)
        ]
        return replace(self, images=images), [scan for scan, _ in found]

    def _sample(
        self,
        scans: list[Scan],
        fitted: Fitted,
        learned: Learned,
        rng: np.random.Generator,
        mapping: dict[str, Any],
        notices: Sequence[tuple[Notice, ...]],
    ) -> list[Fields]:
        scans[:] = [scan.evened(shading) for scan, shading in zip(scans, learned.shadings, strict=True)]
        fitted, learned = in_row_order(fitted, learned)
        summary = sample_labels(
            scans,
            fitted.model,
            learned.labels,
            self.options,
            rng,
            self.workers,
            portion(self.progress, 0.3, 1),
            fitted.names,
        )
        rehearsals = partial(rehearse, fitted, learned.patches, learned.patch_labels, self.images[0].spacing, self.seed)
        shared = {
            "phases": phase_records(fitted, summary.trace),
            "convergence": summary.convergence,
            "model": mapping,
            "settings": {"seed": self.seed, "phases": len(fitted.labels), **_changed(self.options)},
            "rehearse": cache(rehearsals) if learned.patches and len(fitted.model.levels) > 1 else None,
        }
        results, draws, fractions = [], summary.draws, summary.fractions @ membership(fitted).T
        for n, (image, scan) in enumerate(zip(self.images, scans, strict=True)):
            probabilities, labels = by_phase(fitted, summary.probabilities[n], scan.mask)
            for draw in draws[n]:
                draw[...] = label_table(fitted)[draw]
            own = {
                "image": image,
                "labels": labels,
                "probabilities": probabilities,
                "fractions": fraction_estimate(fitted, fractions[:, :, n], probabilities, scan),
                "draws": draws[n],
                "warnings": (*image.notices, *notices[n], *convergence_notices(summary.convergence)),
                "instrument": partial(_record, fitted, learned.shadings[n], scan.mask),
            }
            results.append(shared | own)
        return results


_NOTHING_TO_MEND = Options(padding=False, clipping=False, outliers=False, fix_means=True)


def _noiseless(levels: np.ndarray, scans: Sequence[Scan]) -> Learned:
    """Each value is a phase, and no neighbour has a say."""
    ndim, classes, variance = scans[0].mask.ndim, np.arange(len(levels)), float(gaps(levels).min() / 1e3) ** 2
    prior = Prior(nearest_neighbours(ndim), np.zeros(1))
    model = Model(levels, np.full(levels.shape, variance), classes, np.zeros(len(levels)), prior, (0.0,) * ndim)
    labels = [first_labels(scan, scan.values, Mixture(levels, model.bias, 1), classes) for scan in scans]
    return Learned(model, [Shading.none(levels.shape[1])] * len(scans), labels)


def _record(fitted: Fitted, shading: Shading, mask: np.ndarray, clean: np.ndarray) -> np.ndarray:
    """What the instrument makes of a clean image, (channel, *shape), less its noise."""
    working = np.nan_to_num(fitted.units.working(clean))
    return fitted.units.recorded(shading.apply(blurred(working, fitted.model.blur, mask)))


def _changed(options: Options) -> dict[str, Any]:
    defaults = asdict(Options())
    return {name: value for name, value in asdict(options).items() if value != defaults[name]}


def _attach(guidance: Guidance, scan: Scan, image: int) -> Scan:
    prior = guidance.priors[image]
    if prior is not None:
        prior = prior.astype(np.float32)
        prior[:, ~scan.mask] = 1
        prior = np.log(np.maximum(prior / np.maximum(prior.sum(0), 1e-30), 1e-6))
    return replace(scan, painted=guidance.painted[image], log_prior=prior)
