"""The narrowest blur through which an image's phases stand out from its noise."""

from collections.abc import Sequence

import numpy as np

from mottle.core.clustering import k_means
from mottle.core.filters import blurred
from mottle.core.lattice import at_pixels, sample_pixels, window_about
from mottle.evidence.grey import constants
from mottle.evidence.grey.histogram import Histogram, Mixture, gaps
from mottle.evidence.grey.scan import Scan

_WIDTHS = 0.35, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6
_WELL_APART = 6  # standard deviations
_PIECES, _PIECE_SIZE = 4, 2**16
_LEAST_WIDTHS_ACROSS = 25  # under a wider blur too few independent pixels are left, and chance makes phases


def choose_smoothing(
    scans: Sequence[Scan], steps: np.ndarray, phases: int, counts: bool, rng: np.random.Generator
) -> tuple[float, ...]:
    """As a variance for each axis. `steps` are the pixels' relative lengths, and `counts` says that values are few."""
    pieces = _pieces(scans, rng)
    widths, found = clarities(pieces, steps, phases, counts, rng)
    width = widths[narrowest_clear(found, phases)]
    # Phases that are very rare or very fine add little to the spread, but they stand apart in the histogram.
    if not counts and width > widths[0]:
        apart = {w: _separation(pieces[0], np.square(w / steps), phases, rng) for w in widths if w < 1.5 or w == width}
        finer = max((w for w in apart if w < width), key=apart.__getitem__)
        width = finer if apart[finer] > max(_WELL_APART, 1.3 * apart[width]) else width
    return tuple(np.square(width / steps).tolist())


def narrowest_clear(found: np.ndarray, phases: int) -> int:
    enough, tolerance = constants.SMOOTHING
    return int(np.argmax(found >= min(found.max() - tolerance, enough + np.log(phases / 2))))


def clarities(
    pieces: Sequence[Scan], steps: np.ndarray, phases: int, counts: bool, rng: np.random.Generator
) -> tuple[list[float], np.ndarray]:
    """Some widths, and under each the log of the values' spread over the typical size of their finest detail.

    Most places are inside a phase, so that detail is noise. Once the blur is as wide as the features it is them too.
    """
    side = max(scan.mask.size for scan in pieces) ** (1 / len(steps))
    widths = [width for width in _WIDTHS if counts <= width <= max(side / _LEAST_WIDTHS_ACROSS, 1)]
    found = np.zeros(len(widths))
    for scan in pieces:
        pixels = sample_pixels(scan.mask, 8000, rng)
        for n, width in enumerate(widths):
            smooth = blurred(scan.values[: phases - 1], np.square(width / steps), scan.mask)
            values = at_pixels(smooth, pixels)
            detail = np.abs(values - at_pixels(blurred(smooth, np.square(max(width, 0.7) / steps), scan.mask), pixels))
            # Between sparse counts there is no detail at all, so their median says nothing of the noise.
            noise = 0.67 * np.sqrt(np.mean(detail**2, 1)) if counts else np.median(detail, axis=1)
            low, high = np.quantile(values, [0.05, 0.95], axis=1, keepdims=True)
            spread = np.clip(values, 2 * low - high, 2 * high - low).std(1)  # stray matter must not pass for contrast
            found[n] += np.log((spread + 1e-9) / (noise + 1e-3 * spread + 1e-9)).mean()
    return widths, found / len(pieces)


def _pieces(scans: Sequence[Scan], rng: np.random.Generator) -> list[Scan]:
    pieces = list(scans[:: -(-len(scans) // _PIECES)])
    if sum(scan.mask.size for scan in pieces) > _PIECES * _PIECE_SIZE:
        chosen = [pieces[n % len(pieces)] for n in range(_PIECES)]
        centres = [[at[0] for at in sample_pixels(scan.mask, 1, rng)] for scan in chosen]
        pieces = [s.crop(window_about(at, s.mask.shape, _PIECE_SIZE)) for s, at in zip(chosen, centres, strict=True)]
    return pieces


def _separation(scan: Scan, variances: np.ndarray, phases: int, rng: np.random.Generator) -> float:
    """The least gap between the histogram's clusters, over their standard deviation."""
    values = at_pixels(blurred(scan.values[:1], variances, scan.mask), sample_pixels(scan.mask, 20_000, rng))
    histogram = Histogram.of(values.astype(float), np.ones(values.shape[1]))
    mixture = Mixture.about(histogram, k_means(histogram.centres, histogram.masses**0.3, phases, rng))
    return float(gaps(mixture.means).min() / (mixture.shares @ mixture.sds))
