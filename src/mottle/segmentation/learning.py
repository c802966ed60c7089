"""From scans to a fitted model."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from mottle.lattice import at_pixels
from mottle.observation.shading import Shading, centred
from mottle.progress import Progress
from mottle.segmentation import sketch, starts
from mottle.segmentation.fitting import Fit, Learner, first_labels
from mottle.segmentation.flattening import Comparison, guess_shading, refit_shading
from mottle.segmentation.guidance import Guidance
from mottle.segmentation.imaging import interiors
from mottle.segmentation.model import Model
from mottle.segmentation.options import Options
from mottle.segmentation.patches import choose_patches
from mottle.segmentation.posterior import Labels, Posterior, completed, most_visited
from mottle.segmentation.scan import Scan
from mottle.segmentation.selection import Selector, Start, varies_within_phases
from mottle.segmentation.smoothness import first_prior, learn_prior
from mottle.segmentation.steering import guided_starts
from mottle.segmentation.tempering import choose_mixture, tempered_fit

_PHASES_TO_FLATTEN = 3  # enough to tell sharp from smeared while the true number is unknown
_WANDER_POWER = 150  # the pixels over which slow variation repeats itself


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
    cells: starts.Cells
    candidates: Sequence[Start]
    lengths: Sequence[float]


@dataclass(frozen=True, eq=False)
class Study:
    """Scans as recorded, with all that their fitting needs."""

    scans: Sequence[Scan]
    spacing: Sequence[float] | None
    options: Options
    rng: np.random.Generator

    def learn(self, guidance: Guidance, means: np.ndarray | None, progress: Progress) -> Learned:
        """`means` are the guidance's, in working units."""
        progress("Evening out", 0)
        smooth, masks = self._smoothed(), [scan.mask for scan in self.scans]
        guess = guess_shading(
            self._points(smooth), masks, guidance.phases or _PHASES_TO_FLATTEN, self.options, self.rng
        )
        progress("Learning the model", 0.1)
        first = last = self._attempt(smooth, guess, guidance, means)
        # A model learned under the wrong shading may be of the wrong kind, so a large change starts afresh.
        if self._change(guess, first.learned.shadings, first.learned.model) > 0.04 * first.learned.model.contrast() > 0:
            progress("Learning the model", 0.4)
            last = self._attempt(smooth, first.learned.shadings, guidance, means)
        progress("Learning the prior", 0.7)
        if self._uneven(last.learned.model):
            return self._tempered(smooth, guess, first, guided=means is not None or guidance.painted_rows.size > 0)
        return self._finish(
            *self._evened(last.learned.shadings, smooth), last.learned, any(guess) or any(last.learned.shadings)
        )

    def _uneven(self, model: Model) -> bool:
        free = self.options.blur is None and self.options.noise is None
        return free and len(model.levels) > 1 and varies_within_phases(model)

    def _attempt(
        self, smooth: Sequence[np.ndarray], shadings: Sequence[Shading], guidance: Guidance, means: np.ndarray | None
    ) -> "_Attempt":
        scans, even = self._evened(shadings, smooth)
        points, phases = self._points(even), guidance.phases
        counted: dict[int, float] = {}
        cells = starts.gather(
            np.concatenate([own.values for own in points], 1), np.concatenate([own.weights for own in points])
        )
        if phases is None:
            wide = starts.propose(cells, _PHASES_TO_FLATTEN + 2, self.rng)[-1]
            phases, counted = self._selector(scans, even, points, wide.levels).count_phases(cells)
        candidates = guided_starts(cells, scans, even, phases, means, self.rng)
        selector = self._selector(scans, even, points, np.concatenate([own.levels for own, _ in candidates]))
        fit, lengths = selector.race(candidates)
        if not self._uneven(fit.model):
            fit = selector.settled(fit, np.arange(phases) if guidance.has_prior else guidance.painted_rows)
        labels = fit.labels if selector.learner.scans is scans else self._rough_labels(scans, even, fit.model)
        model, shadings = fit.model, self._shadings(fit.model, labels, shadings)
        if not self.options.fix_means:
            shadings, levels = centred(shadings, model.levels)
            model = replace(model, levels=levels)
        return _Attempt(Learned(model, shadings, labels, lengths=counted), selector.learner, cells, candidates, lengths)

    def _tempered(
        self, smooth: Sequence[np.ndarray], shadings: Sequence[Shading], attempt: "_Attempt", guided: bool
    ) -> Learned:
        mixture, owners = choose_mixture(attempt.cells, attempt.candidates, attempt.lengths, guided, self.options)
        fit = tempered_fit(attempt.learner, mixture, owners, self.rng)
        labels = [first_labels(*own, mixture, owners) for own in zip(*self._evened(shadings, smooth), strict=True)]
        return Learned(fit.model, shadings, labels, attempt.learner.scans, fit.labels, attempt.learned.lengths)

    def _finish(self, scans: Sequence[Scan], even: Sequence[np.ndarray], learned: Learned, moved: bool) -> Learned:
        windows = choose_patches(
            [scan.mask.shape for scan in scans], self._points(even), learned.model.levels, self.rng
        )
        learner = Learner([scans[i].crop(window) for i, window in windows], (), learned.model.prior, self.options)
        fit = Fit(learned.model, [learned.labels[i][window] for i, window in windows], rounds=4)
        if moved:
            fit = learner.improve(fit, 2, self.rng)
        if self.options.smoothness is None and len(fit.model.levels) > 1:
            fit = replace(fit, model=learn_prior(learner.scans, fit.model, fit.labels, self.rng))
            fit = learner.improve(fit, 2, self.rng)
        return replace(learned, model=fit.model, patches=learner.scans, patch_labels=fit.labels)

    def adapt(self, model: Model) -> Learned:
        """A model that was learned on other images, with the shading of these."""
        smooth, shadings = self._smoothed(), [Shading.none(model.levels.shape[1])] * len(self.scans)
        for _ in range(4):
            labels = self._rough_labels(*self._evened(shadings, smooth), model)
            before, shadings = shadings, self._shadings(model, labels, shadings)
            if self._change(before, shadings, model) < 0.02 * model.contrast():
                break
        return Learned(model, shadings, labels)

    def _smoothed(self) -> list[np.ndarray]:
        variances = sketch.smoothing_variances(self.scans, self.spacing, self.rng)
        return [sketch.smoothed(scan, variances) for scan in self.scans]

    def _evened(self, shadings: Sequence[Shading], smooth: Sequence[np.ndarray]) -> tuple[list[Scan], list[np.ndarray]]:
        scans = [scan.evened(shading) for scan, shading in zip(self.scans, shadings, strict=True)]
        return scans, [shading.remove(own) for own, shading in zip(smooth, shadings, strict=True)]

    def _points(self, smooth: Sequence[np.ndarray]) -> list[sketch.Points]:
        count = sketch.points_for(len(smooth))
        return [sketch.sample_points(own, s.mask, count, self.rng) for own, s in zip(smooth, self.scans, strict=True)]

    def _selector(
        self, scans: Sequence[Scan], smooth: Sequence[np.ndarray], points: Sequence[sketch.Points], levels: np.ndarray
    ) -> Selector:
        shapes = [scan.mask.shape for scan in scans]
        windows = choose_patches(shapes, points, levels, self.rng)
        if windows != [(image, tuple(map(slice, shape))) for image, shape in enumerate(shapes)]:
            scans, smooth = [scans[i].crop(w) for i, w in windows], [smooth[i][:, *w] for i, w in windows]
        prior = first_prior(len(shapes[0]), self.spacing, self.options)
        return Selector(Learner(scans, smooth, prior, self.options), self.rng)

    def _rough_labels(self, scans: Sequence[Scan], smooth: Sequence[np.ndarray], model: Model) -> Labels:
        nearest = starts.Mixture(model.levels, np.zeros(len(model.levels)), float(model.variances.mean()) / 4)
        posterior = Posterior(scans, model)
        chain = posterior.chain(
            [first_labels(*own, nearest, model.owners) for own in zip(scans, smooth, strict=True)], self.rng
        )
        posterior.anneal(chain, 24)
        return [most_visited(own, scan.mask) for own, scan in zip(posterior.visit(chain, 9), scans, strict=True)]

    def _shadings(self, model: Model, labels: Labels, shadings: Sequence[Shading]) -> list[Shading]:
        found, variance = [], model.variances.mean()
        power = _WANDER_POWER if model.tempering else model.correlation.ceiling if model.correlation else 1
        for scan, own, shading in zip(self.scans, labels, shadings, strict=True):
            expected = model.expected(own, scan.mask)
            recorded = completed(scan, model, own, shading.apply(expected), self.rng)
            inner = interiors(own, scan.mask, model)
            pixels = sketch.sample_pixels(inner if inner.any() else scan.mask, sketch.points_for(len(labels)), self.rng)
            chance = variance * (power / scan.mask.sum() + 1 / len(pixels[0]))
            sample = Comparison(
                scan.mask.shape, pixels, at_pixels(recorded, pixels), at_pixels(expected, pixels), chance
            )
            found.append(refit_shading(sample, model.contrast() or 4 * variance**0.5, len(labels) == 1, self.options))
        return found

    def _change(self, before: Sequence[Shading], after: Sequence[Shading], model: Model) -> float:
        """The root mean square by which the model's mean level moves."""
        probe = model.levels.mean(0), len(model.blur)
        return float(
            np.sqrt(np.mean([np.square(a.probe(*probe) - b.probe(*probe)) for a, b in zip(before, after, strict=True)]))
        )
