"""The narrowest blur through which an image's phases stand out from its noise."""

from collections.abc import Sequence

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import at_pixels, sample_pixels, window_about
from mottle.evidence.grey import constants
from mottle.evidence.grey.scan import Scan

_WIDTHS = 0.35, 0.7, 1.0, 1.4, 2.0, 2.8, 4.0, 5.6
_NORMAL_RANGE = 6  # standard deviations, of all but 0.4% of normal values
_DETAIL_OF_NOISE = 0.4  # its median size in standard deviations, between that under the narrowest and the widest blur
_PIECES, _PIECE_SIZE = 4, 2**16
_LEAST_WIDTHS_ACROSS = 25  # under a wider blur too few independent pixels are left, and chance makes phases


def choose_smoothing(
    scans: Sequence[Scan], steps: np.ndarray, phases: int, counts: bool, rng: np.random.Generator
) -> tuple[float, ...]:
    """As a variance for each axis. `steps` are the pixels' relative lengths, and `counts` says that values are few."""
    widths, found = clarities(_pieces(scans, rng), steps, phases, counts, rng)
    return tuple(np.square(widths[narrowest_clear(found, phases)] / steps).tolist())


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
        pixels = sample_pixels(_middle(scan.mask), 8000, rng)
        for n, width in enumerate(widths):
            smooth = blurred(scan.values[: phases - 1], np.square(width / steps), scan.mask)
            values = at_pixels(smooth, pixels)
            detail = np.abs(values - at_pixels(blurred(smooth, np.square(max(width, 0.7) / steps), scan.mask), pixels))
            # Between sparse counts there is no detail at all, so their median says nothing of the noise.
            noise = 0.67 * np.sqrt(np.mean(detail**2, 1)) if counts else np.median(detail, axis=1)
            noise, spread = noise if counts else np.minimum(noise, _about_two_levels(values)), _spread(values)
            found[n] += np.log((spread + 1e-9) / (noise + 1e-3 * spread + 1e-9)).mean()
    return widths, found / len(pieces)


def _middle(mask: np.ndarray) -> np.ndarray:
    """Less its rim, if anything is left. There a blur mirrors the image, and so makes a broad band of a fine stripe."""
    middle, window = np.zeros_like(mask), tuple(slice(side // 10, side - side // 10) for side in mask.shape)
    middle[window] = mask[window]
    return middle if middle.any() else mask


def _pieces(scans: Sequence[Scan], rng: np.random.Generator) -> list[Scan]:
    pieces = list(scans[:: -(-len(scans) // _PIECES)])
    if sum(scan.mask.size for scan in pieces) > _PIECES * _PIECE_SIZE:
        chosen = [pieces[n % len(pieces)] for n in range(_PIECES)]
        centres = [[at[0] for at in sample_pixels(scan.mask, 1, rng)] for scan in chosen]
        pieces = [s.crop(window_about(at, s.mask.shape, _PIECE_SIZE)) for s, at in zip(chosen, centres, strict=True)]
    return pieces


def _spread(values: np.ndarray) -> np.ndarray:
    """Each channel's standard deviation, or more if its tails are long. They may be a rare phase, or only stray."""
    least, low, high, most = np.quantile(values, [0.002, 0.05, 0.95, 0.998], axis=1)
    bulk = np.clip(values.T, 2 * low - high, 2 * high - low).std(0)
    return np.clip((most - least) / _NORMAL_RANGE, bulk, np.e * bulk)


def _about_two_levels(values: np.ndarray) -> np.ndarray:
    """A bound on the detail that is noise, from how nearly each channel has just two values (Pearson's inequality).

    Where features are a pixel or two wide, most of the detail is them.
    """
    sd = values.std(1, dtype=float) + 1e-30
    scores = (values.T - values.mean(1, dtype=float)) / sd
    squares = np.square(scores)
    excess = np.mean(squares * squares, 0) - np.mean(squares * scores, 0) ** 2 - 1
    return _DETAIL_OF_NOISE * sd * np.sqrt(np.maximum(excess, 0) / 2)
