"""From surveys of images to the model of their grey levels, with its rivals."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from mottle.core.clustering import k_means
from mottle.core.filters import blurred
from mottle.core.lattice import relative_steps
from mottle.core.progress import Progress
from mottle.core.units import Units
from mottle.engine import Workers
from mottle.evidence.grey.artefacts.exposure import overlaps
from mottle.evidence.grey.artefacts.flat_field import FlatField, largest_move
from mottle.evidence.grey.artefacts.gamma import estimate_gamma
from mottle.evidence.grey.artefacts.points import Points
from mottle.evidence.grey.artefacts.view import POINTS, CorrectedImage, Correction, fine_noise
from mottle.evidence.grey.drawing import exact_levels, refuse_constant
from mottle.evidence.grey.evidence import GreyEvidence
from mottle.evidence.grey.histogram import Histogram, Mixture, gaps
from mottle.evidence.grey.mean_field import Appearance, Relief, nearest_level
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.search.guided_starts import guided_starts
from mottle.evidence.grey.search.readings import LEAST_WEIGHT, Candidate
from mottle.evidence.grey.search.selection import Contender, Selector
from mottle.evidence.grey.search.smoothing import choose_smoothing
from mottle.evidence.guidance import Guidance
from mottle.evidence.options import Options
from mottle.evidence.patches import choose_patches
from mottle.evidence.protocol import Survey
from mottle.prior.shells import Prior

_USUAL_PHASES = 3  # enough to tell sharp from smeared while the true number is unknown
_PATCHES = {2: (256, 260_000), 3: (48, 220_000)}  # their side, and their pixels in all
_MOST_IMAGES = 24  # of a large batch, so many are enough to read
_LEAST_POINTS = 1500
_RESTARTS, _LARGE_MOVE = 2, 0.06  # of the contrast
_MOST_RIVALS = 2


class GreyFit(NamedTuple):
    """The readings with their weights, best first; which guided row each row was; and each image's flat field."""

    readings: list[tuple[float, GreyEvidence]]
    order: list[int]
    fields: list[FlatField]


def fit_grey(
    surveys: Sequence[Survey], guidance: Guidance, options: Options, workers: Workers, progress: Progress
) -> GreyFit:
    """One image is a list of one, and a volume in blocks is its tiles.

    It takes no seed, since how an image is read must depend on the image alone.
    """
    images = [tile.image for survey in surveys for tile in survey.tiles]
    refuse_constant(exact := exact_levels(images, guidance.phases))
    if exact is not None and guidance.labels is None and guidance.means is None:
        return _arranged([(1.0, _of_drawing(Units.of(images), exact, len(images[0].shape)))], guidance, [])
    if exact is not None:
        options = replace(options, clipping=False, outliers=False, fix_means=True)
    fitter = Fitter(guidance, options, images[0].spacing, np.random.default_rng(0), workers)
    progress("Evening out", 0)
    units, smoothing, views = fitter.views(surveys)
    progress("Reading the phases", 0.15)
    views, selector, readings, counts = fitter.read(views, smoothing, units)
    progress("Learning the blur and the noise", 0.4)
    (weight, best), *rivals = selector.race(readings)
    classes = len(best.reading.start.owners)
    best = selector.settled(best, np.arange(guidance.phases or 0) if guidance.has_prior else guidance.painted_rows)
    progress("Learning the prior", 0.7)
    if best.trust > 0.5:
        best = replace(best, fit=best.fit.finished(fitter.rng, workers))
    # A phase is dropped only where the instrument explains the image in full, which leaves no room for a rival.
    rivals = [pair for pair in rivals[:_MOST_RIVALS] if pair[0] > LEAST_WEIGHT and classes == len(best.fit.shares)]

    def evidence(trial: Contender, trust: float) -> GreyEvidence:
        look = trial.reading.look
        histogram = Mixture.about(selector.histogram, trust * trial.fit.instrument.levels + (1 - trust) * look.plateaus)
        histogram = replace(
            histogram, coverage=overlaps(selector.histogram.centres[:, 0], selector.histogram.masses, histogram)[0]
        )
        return GreyEvidence(units, trial.fit.instrument, look, histogram, trust, 0, counts)

    total = weight + sum(share for share, _ in rivals)
    found = [(weight / total, evidence(best, best.trust)), *((share / total, evidence(t, 0)) for share, t in rivals)]
    return _arranged(found, guidance, [view.correction.field for view in views])


@dataclass(frozen=True, eq=False)
class Fitter:
    guidance: Guidance
    options: Options
    spacing: tuple[float, ...] | None
    rng: np.random.Generator
    workers: Workers

    def views(self, surveys: Sequence[Survey]) -> tuple[Units, tuple[float, ...], list[CorrectedImage]]:
        """Evened as far as they can be without levels, in the units of those that share the commonest exposure."""
        guided = [s for s in surveys if any(t.painted is not None or t.prior_map is not None for t in s.tiles)]
        surveys = [*guided, *(s for s in surveys[:: -(-len(surveys) // _MOST_IMAGES)] if s not in guided)]
        images = [tile.image for survey in surveys for tile in survey.tiles]
        units = Units.of(images, estimate_gamma(images))
        smoothing, views = self._viewed(surveys, units)
        if len(views) == 1 or self.options.gains is False:
            return units, smoothing, views
        alike = self._exposed_alike(views)
        if len(alike) < len(views):
            units = Units.of([tile.image for n in alike for tile in surveys[n].tiles], units.gamma)
            smoothing, views = self._viewed(surveys, units)
            reference = self._mixture([views[n] for n in alike])
            views = [view.exposed_as(reference, self.options, self.rng) for view in views]
        return units, smoothing, views

    def read(
        self, views: list[CorrectedImage], smoothing: tuple[float, ...], units: Units
    ) -> tuple[list[CorrectedImage], Selector, list[Candidate], dict[int, float]]:
        """The readings and the flat fields in turn, until the flat fields stay."""
        guidance, exposure = self.guidance, len(views) > 1 or self.options.fix_means
        means = None if guidance.means is None else units.working(guidance.means.T).T.astype(float)
        for attempt in range(_RESTARTS + 1):
            selector = self._selector(views, smoothing)
            phases, counts = (guidance.phases, {}) if guidance.phases else selector.count_phases()
            # The patches may miss strokes, so the starts look at all the tiles.
            scans = [view.correction.even(scan) for view in views for scan in view.scans if guidance.labels]
            smooth = [blurred(scan.values, smoothing, scan.mask) for scan in scans]
            readings = selector.readings(guided_starts(selector.histogram, scans, smooth, phases, means, self.rng))
            if attempt == _RESTARTS:
                break
            levels = Mixture.about(selector.histogram, readings[0].look.plateaus)
            before, views = views, [view.brought_to(levels, self.options, exposure) for view in views]
            move = np.mean([self._move(*pair) for pair in zip(before, views, strict=True)])
            if move < _LARGE_MOVE * levels.contrast:
                return views, self._selector(views, smoothing, selector) if move else selector, readings, counts
        return views, selector, readings, counts

    def _move(self, before: CorrectedImage, after: CorrectedImage) -> float:
        scan = before.scans[0]
        if scan.mask.ndim == 2 and not after.correction.stripes:
            return largest_move(before.correction.field, after.correction.field, before.points)
        change = (after.correction.even(scan).values - before.correction.even(scan).values)[:, scan.mask]
        return max(
            largest_move(before.correction.field, after.correction.field, before.points),
            float(np.quantile(np.abs(change[:, ::5]), 0.7)),
        )

    def _viewed(self, surveys: Sequence[Survey], units: Units) -> tuple[tuple[float, ...], list[CorrectedImage]]:
        corrections = [Correction.of(survey, units, self.options, self.rng) for survey in surveys]
        scans = [[c.recorded(tile)[0] for tile in survey.tiles] for c, survey in zip(corrections, surveys, strict=True)]
        steps, counts = relative_steps(self.spacing, scans[0][0].mask.ndim), corrections[0].detector.counts
        every, count = [scan for part in scans for scan in part], max(POINTS // len(surveys), _LEAST_POINTS)
        smoothing = choose_smoothing(every, steps, self.guidance.phases or _USUAL_PHASES, counts, self.rng)
        return smoothing, [
            CorrectedImage.of(*pair, smoothing, count, self.options, self.rng)
            for pair in zip(scans, corrections, strict=True)
        ]

    def _mixture(self, views: Sequence[CorrectedImage]) -> Mixture:
        histogram = Histogram.of_points([view.even_points for view in views])
        view = histogram.centres.clip(histogram.quantile(0.002), histogram.quantile(0.998))
        levels = k_means(view, histogram.masses**0.5, self.guidance.phases or _USUAL_PHASES, self.rng)
        return Mixture.about(histogram, levels)

    def _exposed_alike(self, views: Sequence[CorrectedImage]) -> list[int]:
        """The image whose phases stand out best, and those that a chain of shared peaks joins to it."""
        mixtures = [self._mixture([view]) for view in views]
        alike = [
            int(np.argmax([np.ptp(m.means[:, 0]) * m.shares.min() ** 0.25 / (m.shares @ m.sds) for m in mixtures]))
        ]
        for _ in range(2):
            reference = self._mixture([views[n] for n in alike])
            others = [n for n in range(len(views)) if n not in alike]
            alike += [n for n in others if not views[n].exposed_as(reference, self.options, self.rng).matched]
        return alike

    def _selector(
        self, views: Sequence[CorrectedImage], smoothing: tuple[float, ...], like: Selector | None = None
    ) -> Selector:
        """On even patches that hold every grey; those of `like`, if it is given."""
        scans = [view.correction.even(scan) for view in views for scan in view.scans]
        ndim = len(smoothing)
        points = [Points.of([s], smoothing, POINTS // len(scans), self.rng) for s in scans] if ndim == 3 else None
        histogram = Histogram.of_points(points or [view.even_points for view in views])
        if like is None:
            count = (self.guidance.phases or _USUAL_PHASES) + 1
            greys = k_means(histogram.centres, histogram.masses**0.4, count, np.random.default_rng(0))
            bare = [replace(scan, painted=None, prior_map=None) for scan in scans]
            maps = [nearest_level(s, blurred(s.values, smoothing, s.mask), greys, np.arange(count)) for s in bare]
        windows = like.windows if like else choose_patches(maps, *_PATCHES[ndim])
        patches = [scans[n].crop(window) for n, window in windows]
        noise, span = fine_noise(patches, smoothing), np.array([histogram.quantile(1e-3), histogram.quantile(1 - 1e-3)])
        prior = (
            Prior.of_curvature(ndim, self.spacing)
            if self.options.smoothness is None
            else Prior.nearest(ndim, self.options.smoothness)
        )
        detector, options, none = views[0].correction.detector, self.options, np.zeros((0, len(span[0])))
        blank = Instrument(none, none, np.zeros(0, int), np.zeros(0), prior, ())
        if detector.counts:  # a count far above its mean is no stray matter
            options = replace(options, outliers=False)
        if detector.poisson and options.blur is None and options.noise is None:  # so few counts show no blur
            blank, options = replace(blank, counting=detector.units), replace(options, blur=0, noise="white")
        reliefs = [Relief(patch, smoothing, span, noise) for patch in patches]
        return Selector(reliefs, windows, histogram, noise, blank, options, int(self.rng.integers(2**32)), self.workers)


def _of_drawing(units: Units, exact: np.ndarray, ndim: int) -> GreyEvidence:
    """Each value is a phase, and no neighbour has a say."""
    levels, classes = units.working(exact.T).T.astype(float), len(exact)
    gap, blank = float(gaps(levels).min()), np.zeros(classes)
    variances = np.full(levels.shape, (gap / 1e3) ** 2)
    instrument = Instrument(levels, variances, np.arange(classes), blank, Prior.nearest(ndim, 0), (0.0,) * ndim)
    look = Appearance((0.1,) * ndim, levels, np.eye(levels.shape[1]) / gap, blank, 1.0, (gap,) * ndim, 0.0)
    return GreyEvidence(units, instrument, look, Mixture(levels, blank + gap / 50, blank + 1 / classes), 1.0, 0, {})


def _arranged(readings: list[tuple[float, GreyEvidence]], guidance: Guidance, fields: list[FlatField]) -> GreyFit:
    """Rows by rising mean with the absent ones last, unless strokes or prior maps fix their order."""
    rows, orders, arranged = guidance.phases or len(set(readings[0][1].owners.tolist())), [], []
    for weight, evidence in readings:
        order = list(range(rows))
        if guidance.labels is None:
            means = dict(zip(evidence.owners.tolist(), evidence.units.recorded(evidence.levels.T).mean(0), strict=True))
            order = sorted({*means, *range(guidance.phases or 0)}, key=lambda row: means.get(row, np.inf))
        owners = np.array([order.index(row) for row in evidence.owners])
        classes, histogram = np.argsort(owners, kind="stable"), evidence.histogram
        parts = {
            "instrument": replace(evidence.instrument, owners=owners).keeping(classes),
            "look": evidence.look.keeping(classes),
            "histogram": Mixture(
                histogram.means[classes], histogram.sds[classes], histogram.shares[classes], histogram.coverage
            ),
        }
        arranged.append((weight, replace(evidence, rows=rows, **parts)))  # type: ignore[arg-type]
        orders.append(order)
    return GreyFit(arranged, orders[0], fields)
