"""The fitted model of grey levels, and what it makes of an image."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.filters import blurred
from mottle.core.lattice import boxes
from mottle.core.records import Notice
from mottle.core.units import Units
from mottle.evidence.grey import constants, mean_field, record
from mottle.evidence.grey.artefacts.detector import Detector
from mottle.evidence.grey.artefacts.exposure import overlaps
from mottle.evidence.grey.artefacts.flat_field import FlatField
from mottle.evidence.grey.artefacts.points import Points
from mottle.evidence.grey.artefacts.stray import GreyRange
from mottle.evidence.grey.artefacts.view import POINTS, CorrectedImage, Correction, fine_noise
from mottle.evidence.grey.doubt import ModelError
from mottle.evidence.grey.drawing import exact_levels
from mottle.evidence.grey.histogram import Mixture
from mottle.evidence.grey.mean_field import Appearance
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.scan import Scan
from mottle.evidence.options import Options
from mottle.evidence.protocol import GreyLevels, Observation, Survey, Tile
from mottle.prior.shells import Prior

_BOX_SIDE = {2: 900, 3: 100}  # the mean field works a box at a time, which keeps its temporaries small
_LONE_COST = 6  # of the prior that tidies the mean field's shapes
_MOST_UNCOVERED, _MOST_NOISE_RATIO = 0.2, 1.6
_ERROR_LIMITS = (0.08, 0.15), (0.03, 0.09)  # for an exact model, which knows its own error better, and for any other
_UNEVEN = Notice("uneven-phases", "Grey varies within the phases, which leaves their borders in doubt; check them.")
_FAINT = Notice("faint-phases", "The noise is strong for features of this size and contrast, so small ones are lost.")


@dataclass(frozen=True, eq=False)
class GreyEvidence:
    """The log weight of labels is `trust` times the instrument's log likelihood, plus the rest times the mean field's.

    `histogram` is that of the flat places of the images that it was fitted to, to which new images are brought.
    """

    units: Units
    instrument: Instrument
    look: Appearance
    histogram: Mixture
    trust: float
    rows: int
    phase_count_evidence: Mapping[int, float]
    kind = "intensity"

    @property
    def ndim(self) -> int:
        return len(self.instrument.blur)

    @property
    def channels(self) -> int:
        return len(self.units.centre)

    @property
    def owners(self) -> np.ndarray:
        return self.instrument.owners

    @property
    def levels(self) -> np.ndarray:
        """Of each class, in working units."""
        return self.trust * self.instrument.levels + (1 - self.trust) * self.look.plateaus

    @property
    def misfit(self) -> float:
        """From 0, if the instrument leaves nothing but noise, to 1. Few counts hide a blur, which may yet be there."""
        return 1.0 if self.instrument.counting else 1 - self.trust * self.instrument.exactness

    @cached_property
    def prior(self) -> Prior:
        if len(self.instrument.prior.shells) == 1:  # the user has fixed it
            return self.instrument.prior
        cost = _LONE_COST * (constants.MEAN_FIELD.volume if self.ndim == 3 else 1)
        return Prior.of_area(self.ndim, self.look.steps.tolist(), cost).blended(self.instrument.prior, self.trust)

    @cached_property
    def grey_range(self) -> GreyRange:
        noise = max(self.look.noise, self.instrument.noise, float(self.histogram.shares @ self.histogram.sds))
        return GreyRange.of(np.concatenate([self.look.plateaus, self.levels]), noise)

    def calibrate(self, survey: Survey, options: Options, rng: np.random.Generator) -> "GreyCalibration":
        if not self.look.noise and exact_levels([tile.image for tile in survey.tiles], self.rows) is not None:
            return GreyCalibration(
                self, Correction(Detector.perfect(self.units), FlatField.none(len(self.units.matrix)))
            )
        correction = Correction.of(survey, self.units, options, rng)
        scans = [correction.recorded(tile)[0] for tile in survey.tiles]
        view = CorrectedImage.of(scans, correction, self.look.smoothing, POINTS, options, rng)
        view = view.matched_to(self.histogram, options, rng)
        points, noise = view.even_points, fine_noise(map(view.correction.even, scans[:4]), self.look.smoothing)
        notices = tuple(self._mismatch(points, noise))
        share = (
            float(self.grey_range.is_extreme(points.values).mean())
            if options.outliers and not correction.detector.counts
            else None
        )
        return GreyCalibration(self, view.correction, view.correction.field.mean_over(points), share, notices)

    def _mismatch(self, points: Points, noise: float) -> Iterator[Notice]:
        """From an image's even points and its noise. Less noise does no harm, but is a sign of another instrument."""
        covered, floor = overlaps(points.values[0], points.weights, self.histogram)[0], 0.02 * self.histogram.contrast
        ratio = (noise + floor) / (self.look.noise + floor) if self.look.noise else 1
        unlike = max(1 - covered / self.histogram.coverage, 0) / _MOST_UNCOVERED
        if np.hypot(unlike, max(np.log(ratio), -np.log(ratio) / 4) / np.log(_MOST_NOISE_RATIO)) > 1:
            yield Notice(
                "model-mismatch",
                f"This image is unlike those that the model was learned from: {1 - covered:.0%} of its grey values fit "
                f"no phase, and its noise is {ratio:.1f} times as strong. Segment it afresh.",
            )

    def observe(self, scan: Scan) -> Observation:
        """Of an even scan."""
        look, instrument, trust, scores = self.look, self._tempered, self.trust, None
        if trust < 1:
            scores = np.empty((len(self.owners), *scan.mask.shape), np.float32)
            for outer, inner, core in boxes(scan.mask.shape, _BOX_SIDE[self.ndim], min(int(look.margin.max()), 48)):
                scores[:, *core] = mean_field.log_weights(scan.crop(outer), look, self.owners, instrument.exactness)[
                    :, *inner
                ]
            start = most_probable(scores)
        else:
            smooth = blurred(scan.values, look.smoothing if look.noise else (), scan.mask)
            start = mean_field.nearest_level(scan, smooth, instrument.levels, self.owners)
        seen = instrument.observe(scan, start) if trust else Observation(mask=scan.mask, start=start, prior=self.prior)
        if scores is not None:
            weights = scores if not trust else np.float32(1 - trust) * scores
            if seen.log_weights is not None:
                weights += np.float32(trust) * seen.log_weights
            seen = replace(seen, log_weights=weights, bias=trust * instrument.bias)
        faint = look.noise > self.histogram.contrast / 2 or self.misfit < 0.5
        tolerated, unreliable = (float(np.interp(self.misfit, (0, 0.3), ends)) for ends in np.transpose(_ERROR_LIMITS))
        return replace(
            seen,
            prior=self.prior,
            doubt=ModelError(scan, self.instrument, look, self.histogram, trust, self.misfit) if look.noise else None,
            keeps_labels=True,
            caveat=_FAINT if faint else _UNEVEN,
            error_limits=(tolerated, unreliable),
        )

    def simulate(self, shares: np.ndarray, mask: np.ndarray, rng: np.random.Generator) -> Observation:
        """Of an image of each row's `shares` of the pixels, taken with the fitted blur and noise."""
        instrument = self.instrument
        shares = shares[self.owners] / np.bincount(self.owners)[self.owners].reshape(-1, *[1] * mask.ndim)
        classes = most_probable(shares)
        clean = np.tensordot(instrument.levels.T, shares, 1) if any(instrument.blur) else instrument.painting(classes)
        # The shares bring some blur with them.
        clean = blurred(clean.astype(np.float32), np.maximum(np.subtract(instrument.blur, 0.15), 0), mask)
        if instrument.counting:
            counts = rng.poisson(np.moveaxis(instrument.rates[classes], -1, 0))
            return replace(self.observe(Scan(self.units.working(counts) * mask, mask)), doubt=None)
        if instrument.correlation is None:
            noise = rng.standard_normal(clean.shape, np.float32)
        else:
            noise = np.array([instrument.correlation.sample(mask.shape, rng) for _ in clean], np.float32)
        noise *= np.moveaxis(np.sqrt(instrument.variances).astype(np.float32)[classes], -1, 0)
        return replace(self.observe(Scan((clean + noise) * mask, mask)), doubt=None)

    @cached_property
    def _tempered(self) -> Instrument:
        return self.instrument.tempered(self.trust or 1)

    def to_mapping(self) -> dict[str, Any]:
        return record.encode(
            self.units, self.instrument, self.look, self.histogram, self.trust, self.phase_count_evidence
        )

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "GreyEvidence":
        units, instrument, look, histogram, trust, counts = record.decode(mapping)
        rows = len(mapping.get("labels", ())) or int(instrument.owners.max()) + 1
        return cls(units, instrument, look, histogram, trust, rows, counts)


@dataclass(frozen=True, eq=False)
class GreyCalibration:
    """`extreme_share` is that of the whole image; None leaves stray matter as it is."""

    evidence: GreyEvidence
    correction: Correction
    exposure: tuple[np.ndarray | float, np.ndarray | float] = 1.0, 0.0  # the mean gain and offset of the flat field
    extreme_share: float | None = None
    notices: tuple[Notice, ...] = ()

    @property
    def margin(self) -> Sequence[int]:
        evidence = self.evidence
        reach = 4 + np.ceil(2 * np.sqrt(evidence.instrument.blur)) if evidence.trust == 1 else evidence.look.margin
        return np.minimum(reach, 12).astype(int).tolist()

    def observe(self, tile: Tile, rng: np.random.Generator) -> Observation:
        scan, marks = self.correction.recorded(tile)
        scan, evidence = self.correction.even(scan), self.evidence
        if self.extreme_share is not None:
            scan, stray = evidence.grey_range.without_stray(scan, self.extreme_share)
            marks |= stray
        return replace(
            evidence.observe(scan),
            marks=marks,
            grey_levels=self._grey_levels(int(np.prod(tile.extent))),
            instrument=partial(self._record, scan.mask),
            simulate=evidence.simulate if evidence.look.noise else None,
        )

    def _grey_levels(self, pixels: int) -> GreyLevels:
        """A phase of several classes gets their mean level and their spread as its doubt; an absent one, all."""
        evidence, instrument = self.evidence, self.evidence.instrument
        gain, offset = self.exposure
        levels, noise, sizes = (
            gain * evidence.levels + offset,
            gain**2 * instrument.variances,
            evidence.histogram.shares * pixels + 1,
        )
        doubts = (instrument.correlation.ceiling if instrument.correlation else 1) * noise / sizes[:, None]
        rows = []
        for row in range(evidence.rows):
            weights = sizes * (evidence.owners == row) if row in evidence.owners else sizes
            level = np.average(levels, 0, weights)
            variances = (np.average(part, 0, weights) for part in (doubts + (levels - level) ** 2, noise))
            rows.append(
                [evidence.units.recorded(level), *(evidence.units.recorded_sd(part, level) for part in variances)]
            )
        return GreyLevels(*np.array(rows).swapaxes(0, 1))

    def _record(self, mask: np.ndarray, clean: np.ndarray) -> np.ndarray:
        """What the instrument makes of a clean image, (channel, *shape), less its noise."""
        evidence, field = self.evidence, self.correction.field
        even = ((np.nan_to_num(evidence.units.working(clean)).T - self.exposure[1]) / self.exposure[0]).T
        gain, offset = field.surfaces((0,) * mask.ndim, mask.shape, mask.shape)
        return evidence.units.recorded(gain * blurred(even.astype(np.float32), evidence.instrument.blur, mask) + offset)
