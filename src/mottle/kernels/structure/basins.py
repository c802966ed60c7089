"""A watershed that keeps only the peaks that stand out."""

import numpy as np

from mottle.kernels.jit import helper, kernel


@kernel
def flood(
    order: np.ndarray,
    relief: np.ndarray,
    regions: np.ndarray,
    steps: np.ndarray,
    lengths: np.ndarray,
    neck: float,
    least: float,
    peak: np.ndarray,
) -> None:
    """Set `peak` of each flat place in `order`, highest first, to the summit of its basin within its region.

    Two basins join where their saddle is above `neck` times the lower summit, or within `least` of it. Neighbours are
    `steps` away, at distances `lengths`. The arrays are padded, and `peak` starts at -1.
    """
    for here in order:
        basin, steepest = here, -1.0
        for n, step in enumerate(steps):
            there = here + step
            if peak[there] >= 0 and regions[there] == regions[here]:
                slope = (relief[there] - relief[here]) / lengths[n]
                if slope > steepest:
                    basin, steepest = there, slope
        peak[here] = here if basin == here else _summit(peak, basin)
        for step in steps:
            there = here + step
            if peak[there] >= 0 and regions[there] == regions[here]:
                ours, theirs = _summit(peak, here), _summit(peak, there)
                low, high = (ours, theirs) if relief[ours] < relief[theirs] else (theirs, ours)
                if relief[here] > min(neck * relief[low], relief[low] - least):
                    peak[low] = high
    for here in order:
        peak[here] = _summit(peak, here)


@helper
def _summit(peak: np.ndarray, place: int) -> int:
    while peak[place] != place:
        peak[place] = peak[peak[place]]
        place = peak[place]
    return place
