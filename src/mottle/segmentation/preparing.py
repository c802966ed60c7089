"""From checked images to scans: what is masked, what is mended, and the working units."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.lattice import at_pixels, pair_slices
from mottle.core.records import Notice
from mottle.evidence.options import Options
from mottle.observation.clipping import saturated
from mottle.segmentation.artefacts import equal_neighbours, find_padding, lacks_noise, mend_outliers
from mottle.segmentation.scan import Scan, Units

_SAMPLE = 200_000
_MOST_EXACT_LEVELS = 32
_FARTHEST = 30  # working units; a wilder value could only swamp the sums that it enters


def without_padding(image: Image) -> Image:
    """The image with any padding masked and named."""
    mask = np.asarray(image.mask)
    if (padding := find_padding(image.channels, mask)) is None:
        return image
    value = ", ".join(f"{v:g}" for v in image.channels[:, padding][:, 0].astype(float))
    message = (
        f"{padding.sum()} pixels of exactly {value} reach the border; they were taken as padding and have label 0."
    )
    return replace(image, mask=mask & ~padding, notices=(*image.notices, Notice("padding", message)))


def exact_levels(images: Sequence[Image], phases: int | None) -> np.ndarray | None:
    """The values, (level, channel), of images that have no noise; None for all others."""
    most = phases or _MOST_EXACT_LEVELS
    if any(len(np.unique(_thinned(image)[0])) > most for image in images):
        return None
    found: list[np.ndarray] = []
    for image in images:
        pixels = image.channels[:, image.mask]
        while pixels.size and len(found) <= most * len(images):
            found.append(pixels[:, 0])
            pixels = pixels[:, (pixels[:, 0] != pixels.T).any(1)]
    levels = np.unique(np.array(found, float), axis=0)
    if len(levels) == 1:
        raise InputError("The image is constant, so there is nothing to segment.")
    flat = phases or len(levels) == 2 or all(equal_neighbours(i.channels, np.asarray(i.mask)) > 0.7 for i in images)
    return levels if len(levels) <= most and flat and not pixels.size else None


def choose_units(images: Sequence[Image]) -> Units:
    """Units in which the bulk of the values has unit spread and the channels' noise is uncorrelated."""
    pixels = np.concatenate([_thinned(image) for image in images], axis=1).astype(float)
    centre = np.median(pixels, axis=1)
    spread = np.ptp(np.quantile(pixels, [0.01, 0.99], axis=1), axis=0) / 4
    for channel in np.flatnonzero(spread == 0):
        spread[channel] = np.ptp(
            np.concatenate([image.channels[channel][image.mask] for image in images]).astype(float)
        )
    matrix = np.diag(1 / np.where(spread > 0, spread, np.inf))
    if len(matrix) == 1:
        return Units(centre, matrix, np.diag(spread))
    steps = np.concatenate([_steps(image) for image in images], axis=1)
    signal = np.clip(matrix @ (pixels.T - centre).T, -_FARTHEST, _FARTHEST)
    steps = np.clip(matrix @ steps, -_FARTHEST, _FARTHEST)
    # The share of signal keeps a direction in which there is contrast but no noise.
    sizes, axes = np.linalg.eigh(steps @ steps.T / max(steps.shape[1], 1) + 1e-3 * signal @ signal.T / signal.shape[1])
    kept = sizes > 1e-6 * sizes[-1]
    whitening = (axes[:, kept] / np.sqrt(sizes[kept])).T
    # Principal axes then put the most contrast in the first channel.
    power, principal = np.linalg.eigh(np.atleast_2d(np.cov(whitening @ signal)))
    rotation = principal.T[::-1] @ whitening / np.sqrt(power[-1])
    return Units(centre, rotation @ matrix, spread[:, None] * np.linalg.pinv(rotation))


def to_scan(image: Image, units: Units, options: Options) -> tuple[Scan, tuple[Notice, ...]]:
    """The image in working units, with notices of what was found in it."""
    mask, notices = np.asarray(image.mask), []
    with np.errstate(invalid="ignore", over="ignore"):
        values = units.working(image.channels)
    values[:, ~mask] = 0
    np.clip(values, -_FARTHEST * 30, _FARTHEST * 30, out=values)
    wild = np.zeros(mask.shape, bool)
    for channel in values if options.outliers else ():
        wild |= mend_outliers(channel, mask)
    if wild.any():
        notices.append(Notice("outliers", f"{wild.sum()} isolated pixels fit no phase; their neighbours stood in."))
    clipped = _clipped(image, mask & ~wild) if options.clipping else None
    if (
        clipped is not None
        and np.count_nonzero(clipped) > mask.sum() / 50
        and lacks_noise(values[0], mask & (clipped == 0))
    ):
        clipped = None  # they are the plateaus of the darkest and brightest phases
    if clipped is not None:
        share = np.count_nonzero(clipped) / mask.sum()
        remedy = "they were taken as bounds" if len(image.channels) == 1 else "the levels of their phases may be off"
        notices.append(
            Notice("clipped", f"{share:.2%} of the pixels are at the end of the detector's range; {remedy}.")
        )
    return Scan(values, mask, clipped if len(image.channels) == 1 else None), tuple(notices)


def _clipped(image: Image, usable: np.ndarray) -> np.ndarray | None:
    sides = np.zeros(usable.shape, np.int8)
    for channel in image.channels:
        for side, limit in zip((-1, 1), saturated(channel[usable]), strict=True):
            if np.isfinite(limit):
                sides[usable & (channel == limit)] = side
    return sides if sides.any() else None


def _thinned(image: Image) -> np.ndarray:
    """Some of the pixels in the mask, (channel, n)."""
    mask = np.asarray(image.mask)
    if mask.size > _SAMPLE:
        chosen = np.unravel_index(np.random.default_rng(0).integers(mask.size, size=_SAMPLE), mask.shape)
        if (inside := mask[chosen]).mean() > 0.05:
            return at_pixels(image.channels, chosen)[:, inside]
    return image.channels[:, mask]


def _steps(image: Image) -> np.ndarray:
    """Some differences between adjacent pixels, (channel, n)."""
    mask = np.asarray(image.mask)
    first, second = pair_slices(np.eye(mask.ndim, dtype=int)[np.argmax(mask.shape)].tolist())
    pairs = mask[first] & mask[second]
    stride = max(1, pairs.sum() // _SAMPLE)
    return (
        image.channels[:, *first][:, pairs][:, ::stride].astype(float)
        - image.channels[:, *second][:, pairs][:, ::stride]
    )
