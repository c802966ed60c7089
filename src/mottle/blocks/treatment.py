"""What is decided once for the whole volume, and then done alike to every part of it."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.core.image import Image
from mottle.core.records import Notice
from mottle.evidence.options import Options
from mottle.io.lazy import Window, sides
from mottle.observation.shading import Shading, basis
from mottle.segmentation.preparing import to_scan
from mottle.segmentation.scan import Scan, Units

_AS_RECORDED = Options(outliers=False, clipping=False)


@dataclass(frozen=True, eq=False)
class Detector:
    """The working units; the recorded value of each side that is clipped; and the range, (2, C), of sane values."""

    units: Units
    limits: dict[int, float]
    sane: np.ndarray | None

    @classmethod
    def judge(cls, sample: Image, units: Units, options: Options) -> tuple["Detector", tuple[Notice, ...]]:
        """From pieces of all parts of the volume. Their share of clipped voxels is the one that is reported."""
        scan, notices = to_scan(sample, units, options)
        clipped = [] if scan.clipped is None else [(side, scan.clipped == side) for side in (-1, 1)]
        limits = {side: sample.channels[0][at][0].item() for side, at in clipped if at.any()}
        kept = scan.values[:, scan.mask]
        sane = np.array([kept.min(1), kept.max(1)]) if options.outliers else None
        return cls(units, limits, sane), tuple(notice for notice in notices if notice.code != "outliers")

    def scan(self, part: Image) -> tuple[Scan, np.ndarray]:
        """The part in working units, and which of its voxels were mended."""
        scan, wild = to_scan(part, self.units, _AS_RECORDED)[0], np.zeros(part.shape, bool)
        # Within one block a rare phase may look wild, so only values that the volume's sample lacks can be.
        if self.sane is not None:
            strange = scan.mask & ((self.sane[0] > scan.values.T) | (self.sane[1] < scan.values.T)).any(-1).T
            if strange.any():
                mended = to_scan(part, self.units, Options(clipping=False))[0].values
                wild = strange & (mended != scan.values).any(0)
                scan.values[:, wild] = mended[:, wild]
        clipped = np.zeros(part.shape, np.int8)
        for side, limit in self.limits.items():
            clipped[scan.mask & ~wild & (part.channels[0] == limit)] = side
        return replace(scan, clipped=clipped if clipped.any() else None), wild


def shading_within(shading: Shading, window: Window, shape: tuple[int, ...]) -> Shading:
    """The shading of a volume of this `shape` in the coordinates of a window, where it is a polynomial too."""
    if not shading:
        return shading
    nodes = [np.linspace(0, side - 1, shading.degree + 1).round().astype(int) for side in sides(window)]
    local = [axis.ravel() for axis in np.meshgrid(*nodes, indexing="ij")]
    inner = basis(sides(window), local, shading.degree)
    outer = basis(shape, [at + span.start for at, span in zip(local, window, strict=True)], shading.degree)

    def moved(terms: np.ndarray) -> np.ndarray:
        count = terms.shape[1]
        return np.linalg.lstsq(inner[:, :count], outer[:, :count] @ terms.T)[0].T

    return Shading(shading.degree, moved(shading.gain), moved(shading.offset))
