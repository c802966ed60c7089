"""One image as it is after the detector's faults and the uneven light have been taken out."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import within
from mottle.core.units import Units
from mottle.evidence.grey.artefacts import flat_field
from mottle.evidence.grey.artefacts.detector import Detector
from mottle.evidence.grey.artefacts.exposure import match_exposure, overlaps
from mottle.evidence.grey.artefacts.flat_field import FlatField
from mottle.evidence.grey.artefacts.points import Points
from mottle.evidence.grey.artefacts.slices import level_slices, slice_offsets
from mottle.evidence.grey.artefacts.stripes import find_stripes, without_stripes
from mottle.evidence.grey.histogram import Mixture
from mottle.evidence.grey.scan import Scan
from mottle.evidence.options import Options
from mottle.evidence.protocol import Survey, Tile

POINTS = 24_000
_DISTINCT = 4.5  # standard deviations; a single Gaussian that is cut in two has 2.7


@dataclass(frozen=True, eq=False)
class Correction:
    """From the tiles of one image to even scans. With `levels`, slices and stripes are brought to them."""

    detector: Detector
    field: FlatField
    slices: np.ndarray | None = None  # the offsets that need no labels, (C, slice, 1, 1)
    levels: Mixture | None = None
    stripes: tuple[str, ...] = ()

    @classmethod
    def of(cls, survey: Survey, units: Units, options: Options, rng: np.random.Generator) -> "Correction":
        """What can be corrected without levels or a flat field."""
        detector, offsets = Detector.of(survey, units, options, rng), None
        if survey.columns is not None and options.gains is not False:
            offsets = slice_offsets(Detector.perfect(units).scan(Tile.whole(survey.columns))[0])
        return cls(detector, FlatField.none(len(units.matrix)), offsets if np.any(offsets) else None)

    def recorded(self, tile: Tile) -> tuple[Scan, dict[str, np.ndarray]]:
        """Before the flat field is removed."""
        scan, marks = self.detector.scan(tile)
        if self.slices is not None:
            scan.values[...] -= self.slices[:, tile.corner[0] : tile.corner[0] + len(scan.mask)]
        return scan, marks

    def even(self, scan: Scan) -> Scan:
        scan = self.field.even(scan)
        return (
            scan if self.levels is None else without_stripes(level_slices(scan, self.levels), self.levels, self.stripes)
        )


@dataclass(frozen=True, eq=False)
class CorrectedImage:
    """An image's tiles as recorded, some points of them, and its correction so far."""

    scans: Sequence[Scan]
    points: Points
    correction: Correction
    matched: bool = False  # whether its exposure is not the reference's

    @classmethod
    def of(
        cls,
        scans: Sequence[Scan],
        correction: Correction,
        smoothing: Sequence[float],
        count: int,
        options: Options,
        rng: np.random.Generator,
    ) -> "CorrectedImage":
        points = Points.of(scans, smoothing, count, rng)
        return cls(scans, points, replace(correction, field=flat_field.from_pairs(points, options, rng)))

    @property
    def even_points(self) -> Points:
        return self.correction.field.even_points(self.points)

    def exposed_as(self, reference: Mixture, options: Options, rng: np.random.Generator) -> "CorrectedImage":
        exposure = None if options.gains is False else match_exposure(self.even_points, reference, rng)
        if exposure is None:
            return self
        return replace(
            self, correction=replace(self.correction, field=self.correction.field.after(*exposure)), matched=True
        )

    def matched_to(self, levels: Mixture, options: Options, rng: np.random.Generator) -> "CorrectedImage":
        """Exposed as known levels, and brought to them. Layers can pass for shading, so none is tried too."""
        field, starts = self.correction.field, [self]
        if not field.uniform and not options.shading:
            starts.append(replace(self, correction=replace(self.correction, field=FlatField.none(len(field.gain)))))
        exposed = [start.exposed_as(levels, options, rng) for start in starts]

        def overlap(view: CorrectedImage) -> float:
            return sum(overlaps(view.even_points.values[0], view.points.weights, levels)[:2])

        return max(exposed, key=overlap).brought_to(levels, options, exposure=True)

    def brought_to(self, levels: Mixture, options: Options, exposure: bool) -> "CorrectedImage":
        """With the flat field that the levels show. Without `exposure`, the image's mean grey stays."""
        free, fitting = options.gains is not False, not exposure
        # Where classes overlap, an exposure cannot be told from a change in their shares.
        exposure = exposure and free and bool(options.gains or levels.separation > _DISTINCT)
        field = flat_field.from_levels(self.points, self.correction.field, levels, options, exposure)
        # Levels that were read under a shading that is now given up say nothing of the slices.
        free = free and not (fitting and field.uniform and not self.correction.field.uniform)
        correction = replace(self.correction, field=field, levels=levels if free else None, stripes=())
        if free and options.shading != 0:
            correction = replace(
                correction, stripes=find_stripes([correction.even(scan) for scan in self.scans[:3]], levels)
            )
        return replace(self, correction=correction)


def fine_noise(scans: Iterable[Scan], smoothing: Sequence[float]) -> float:
    """The standard deviation of what a blur of at least a pixel removes, by a quantile that edges hardly move."""
    wide = np.array(smoothing) * max(1, 1 / max(smoothing))
    lost = [
        within(np.abs(scan.values - blurred(scan.values, wide, scan.mask)), scan.mask)[:, ::3].ravel() for scan in scans
    ]
    return float(np.quantile(np.concatenate(lost), 0.68)) + 1e-6
