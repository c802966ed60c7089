"""From scans to a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mottle.core.progress import Progress
from mottle.engine import Workers
from mottle.evidence.guidance import Guidance
from mottle.evidence.options import Options
from mottle.observation.shading import Shading, centred
from mottle.segmentation import sketch, starts
from mottle.segmentation.exposure import match_exposure
from mottle.segmentation.fitting import Fit, Learner
from mottle.segmentation.flattening import guess_shading
from mottle.segmentation.model import Model
from mottle.segmentation.posterior import Labels
from mottle.segmentation.regimes import too_faint, too_uneven
from mottle.segmentation.scan import Scan
from mottle.segmentation.selection import Selector, Start
from mottle.segmentation.smoothness import first_prior, learn_prior
from mottle.segmentation.steering import guided_starts
from mottle.segmentation.survey import Survey
from mottle.segmentation.tempering import choose_mixture, filtered_fit, tempered_fit

PHASES_TO_FLATTEN = 3  # enough to tell sharp from smeared while the true number is unknown
_MOST_RESTARTS = 3
_LARGE_SHIFT, _SMALL_SHIFT = 0.04, 0.02


@dataclass(frozen=True, eq=False)
class Learned:
    """A model of evened scans, with what evens each of them."""

    model: Model
    shadings: Sequence[Shading]
    labels: Labels  # a good start for each scan
    patches: Sequence[Scan] = ()
    patch_labels: Labels = ()
    lengths: dict[int, float] = field(default_factory=dict)  # the evidence on the number of phases, if it was sought


@dataclass(frozen=True, eq=False)
class _Attempt:
    learned: Learned
    learner: Learner
    candidates: Sequence[Start]
    lengths: Sequence[float]
    histogram: starts.Mixture  # of the smoothed image, near the best start
    faint: bool


@dataclass(frozen=True, eq=False)
class Study:
    """Scans as recorded, with all that their fitting needs."""

    scans: Sequence[Scan]
    spacing: Sequence[float] | None
    options: Options
    rng: np.random.Generator
    workers: Workers | None = None

    def learn(self, guidance: Guidance, means: np.ndarray | None, progress: Progress) -> Learned:
        """`means` are the guidance's, in working units."""
        progress("Evening out", 0)
        survey = self._evened_by_histogram(guidance.phases or PHASES_TO_FLATTEN, self.options)
        progress("Learning the model", 0.1)
        first = self._attempt(survey, guidance, means)
        last, used = first, survey
        # A model learned under the wrong shading may be of the wrong kind, so a large change starts afresh.
        for again in range(_MOST_RESTARTS):
            if used.shift(last.learned.shadings, last.learned.model) < _LARGE_SHIFT * 2**again:
                break
            progress("Learning the model", 0.3 + 0.15 * again)
            used = survey.under(last.learned.shadings)
            last = self._attempt(used, guidance, means)
        if self.options.shading:  # else the simpler models keep to the histogram's, as their labels cannot be trusted
            survey, first = used, last
        del used
        progress("Learning the prior", 0.7)
        learned, guided = last.learned, means is not None or guidance.painted_rows.size > 0
        faint = last.faint
        if not faint and not self._uneven(learned.model):
            final = survey.under(learned.shadings)
            learned = self._finish(final, learned, moved=any(survey.shadings) or any(learned.shadings))
            faint = self._free and self._faded(final, learned, last.histogram)
            if not faint:
                return learned
        return self._tempered(survey, first, faint, guided)

    def adapt(self, model: Model) -> Learned:
        """A model that was learned on other images, with the shading and exposure of these."""
        survey = self._evened_by_histogram(max(len(model.levels), 2), replace(self.options, gains=False))
        exposures = [match_exposure(own, model, self.options, self.rng) for own in survey.points]
        survey = survey.under([own.after(exposure) for own, exposure in zip(survey.shadings, exposures, strict=True)])
        alone = [not (exposure or self.options.gains) for exposure in exposures]
        labels = survey.rough_labels(model, self.workers)
        for _ in range(0 if model.tempering else 4):
            shadings = survey.refitted(model, labels, self.options, alone)
            shift, survey = survey.shift(shadings, model), survey.under(shadings)
            if shift < _SMALL_SHIFT:
                break
            labels = survey.rough_labels(model, self.workers)
        return self._with_patches(survey, Learned(model, survey.shadings, labels))

    def _evened_by_histogram(self, phases: int, options: Options) -> Survey:
        survey = Survey.of(self.scans, self.spacing, self.rng, phases)
        return survey.under(guess_shading(survey.points, [scan.mask for scan in self.scans], phases, options, self.rng))

    @property
    def _free(self) -> bool:
        """Whether the user has left the kind of model to the image."""
        return self.options.blur is None and self.options.noise is None

    def _uneven(self, model: Model) -> bool:
        return self._free and len(model.levels) > 1 and too_uneven(model)

    def _attempt(self, survey: Survey, guidance: Guidance, means: np.ndarray | None) -> _Attempt:
        phases = guidance.phases
        counted: dict[int, float] = {}
        if phases is None:
            wide = starts.propose(survey.cells, PHASES_TO_FLATTEN + 2, self.rng)[-1]
            phases, counted = self._selector(survey, wide.levels).count_phases(survey.cells, survey.peaks())
        candidates = guided_starts(survey.cells, survey.scans, survey.smooth, phases, means, self.rng)
        selector = self._selector(survey, np.concatenate([own.levels for own, _ in candidates]))
        fit, lengths = selector.race(candidates)
        if not self._uneven(fit.model):
            fit = selector.settled(fit, np.arange(phases) if guidance.has_prior else guidance.painted_rows)
        histogram = starts.refine(survey.cells, candidates[int(np.argmin(lengths))][0].levels)[0]
        faint = self._free and not self._uneven(fit.model) and too_faint(fit, selector.learner, histogram, self.rng)
        whole = selector.learner.scans is survey.scans
        model, labels = fit.model, fit.labels if whole else survey.rough_labels(fit.model, self.workers)
        shadings = survey.refitted(model, labels, self.options, [len(labels) == 1] * len(labels))
        if not self.options.fix_means:
            shadings, levels = centred(shadings, model.levels)
            model = replace(model, levels=levels)
        return _Attempt(
            Learned(model, shadings, labels, lengths=counted), selector.learner, candidates, lengths, histogram, faint
        )

    def _selector(self, survey: Survey, levels: np.ndarray) -> Selector:
        scans, smooth, windows = survey.scans, survey.smooth, survey.windows(levels)
        if windows != [(image, tuple(map(slice, scan.mask.shape))) for image, scan in enumerate(scans)]:
            scans, smooth = [scans[i].crop(w) for i, w in windows], [smooth[i][:, *w].copy() for i, w in windows]
        prior = first_prior(scans[0].mask.ndim, self.spacing, self.options)
        return Selector(Learner(scans, smooth, prior, self.options), self.rng)

    def _tempered(self, survey: Survey, attempt: _Attempt, faint: bool, guided: bool) -> Learned:
        mixture, owners = choose_mixture(survey.cells, attempt.candidates, attempt.lengths, guided, faint, self.options)
        if faint:
            fit = filtered_fit(attempt.learner, mixture, owners, survey.smoothing, self.rng)
        else:
            fit = tempered_fit(attempt.learner, mixture, owners, guided, self.rng)
        labels, patches = survey.thresholded(mixture, owners), attempt.learner.scans
        return Learned(fit.model, survey.shadings, labels, patches, fit.labels, attempt.learned.lengths)

    def _finish(self, survey: Survey, learned: Learned, moved: bool) -> Learned:
        learned = self._with_patches(survey, learned)
        learner = Learner(learned.patches, (), learned.model.prior, self.options)
        fit = learner.improve(Fit(learned.model, learned.patch_labels, rounds=4), 2 * moved, self.rng)
        if self.options.smoothness is None and len(fit.model.levels) > 1:
            fit = replace(
                fit, model=learn_prior(learner.scans, fit.model, fit.labels, self.rng, self.workers or Workers())
            )
            fit = learner.improve(fit, 1, self.rng)
        fit = learner.polish(fit, self.rng)
        return replace(learned, model=fit.model, patch_labels=fit.labels)

    def _faded(self, survey: Survey, learned: Learned, start: starts.Mixture) -> bool:
        """Whether a phase was lost while the prior and the blur were being finished."""
        if len(learned.model.levels) != len(start.levels):
            return False
        smooth = [sketch.smoothed(patch, survey.smoothing) for patch in learned.patches]
        learner = Learner(learned.patches, smooth, learned.model.prior, self.options)
        return too_faint(Fit(learned.model, learned.patch_labels), learner, start, self.rng)

    def _with_patches(self, survey: Survey, learned: Learned) -> Learned:
        windows = survey.windows(learned.model.levels)
        patches = [survey.scans[image].crop(window) for image, window in windows]
        return replace(
            learned, patches=patches, patch_labels=[learned.labels[i][window].copy() for i, window in windows]
        )
