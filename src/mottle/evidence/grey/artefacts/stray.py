"""Stray matter: what is far brighter or darker than every phase. It never moves a level or takes a phase."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage
from skimage import measure

from mottle.evidence.grey.scan import Scan

# Distances beyond the outermost levels, in units of their range.
_BELIEVED = 0.7  # a value beyond this counts as if it were no farther
_EXTREME = 1.0
_FOREIGN = 2.0  # rare matter beyond this is no variant of the nearest phase
_RARE = 0.01
_SHARP = 0.15  # a drawn mark leaves the pixels beside it within this


@dataclass(frozen=True, eq=False)
class GreyRange:
    """The box that the levels span, (C,) each, with the noise's standard deviation."""

    low: np.ndarray
    high: np.ndarray
    noise: float

    @classmethod
    def of(cls, levels: np.ndarray, noise: float) -> "GreyRange":
        return cls(levels.min(0).astype(np.float32), levels.max(0).astype(np.float32), noise)

    @property
    def width(self) -> float:
        return max(float(np.linalg.norm(self.high - self.low)), 2 * self.noise)

    def winsorised(self, values: np.ndarray) -> np.ndarray:
        margin = np.float32(_BELIEVED * self.width + 3 * self.noise)
        return np.clip(values.T, self.low - margin, self.high + margin).T

    def beyond(self, values: np.ndarray) -> np.ndarray:
        """How far each value lies outside, less what noise explains."""
        excess = np.abs(values.T - np.clip(values.T, self.low, self.high)).max(-1).T
        return (excess - np.float32(4 * self.noise)) / np.float32(self.width)

    def is_extreme(self, values: np.ndarray) -> np.ndarray:
        return self.beyond(values) > _EXTREME

    def without_stray(self, scan: Scan, share: float) -> tuple[Scan, dict[str, np.ndarray]]:
        """The scan winsorised, less what is drawn on it or is rare and foreign; and the pixels to name.

        `share` is the extreme share of the whole image. Common extreme matter is part of the specimen, and stays.
        """
        tamed, flat = replace(scan, values=self.winsorised(scan.values)), scan.values.reshape(len(scan.values), -1)
        if not self.is_extreme(np.transpose([flat.min(1), flat.max(1)])).any():
            return tamed, {}
        beyond = np.where(
            scan.mask if scan.painted is None else scan.mask & (scan.painted == 0), self.beyond(scan.values), -1
        )
        if beyond.max() <= _EXTREME:
            return tamed, {}
        # Black lettering in a white box is two marks.
        bright = scan.values.sum(0) > (self.low + self.high).sum() / 2
        regions, count = measure.label(
            (beyond > _EXTREME / 4) * (np.uint8(1) + bright), return_num=True, connectivity=1
        )
        index, peaks = regions[regions > 0], np.zeros(count + 1, np.float32)
        np.maximum.at(peaks, index, beyond[regions > 0])
        # A drawn mark is as extreme at its edge as within. What came through the instrument fades.
        means = np.bincount(index, beyond[regions > 0], count + 1) / np.bincount(index, minlength=count + 1).clip(1)
        sizes = np.bincount(index, minlength=count + 1)
        drawn = (means > 0.9 * peaks) & (peaks > _EXTREME) & (sizes > 3) & self._isolated(scan, regions, count)
        left_out = drawn | ((peaks > _FOREIGN) & (share < _RARE))
        stray, kept = left_out[regions], ((peaks > _EXTREME) & ~left_out)[regions]
        if np.count_nonzero(stray) > np.count_nonzero(scan.mask) / 2:  # another material, under a stored model
            return tamed, {"extra-phase": stray | kept}
        marks = {"stray-matter": stray, "extra-phase" if share >= _RARE else "extreme-pixels": kept}
        return replace(tamed, mask=scan.mask & ~stray), marks

    def _isolated(self, scan: Scan, regions: np.ndarray, count: int) -> np.ndarray:
        """For each region, whether the pixels beside it show nothing of it."""
        beside = np.where(scan.mask & (regions == 0), ndimage.grey_dilation(regions, 3), 0)
        values = scan.values[:, beside > 0].T
        glow = np.abs(values - np.clip(values, self.low, self.high)).max(1)
        sums, sizes = (np.bincount(beside[beside > 0], weights, count + 1) for weights in (glow, None))
        return sums <= sizes * (_SHARP * self.width + self.noise / 2)
