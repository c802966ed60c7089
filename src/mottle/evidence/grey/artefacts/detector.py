"""What the detector did to single pixels: clipping at the ends of its range, and hot or dead pixels."""

from dataclasses import dataclass
from itertools import product

import numpy as np
from scipy import special

from mottle.core.lattice import at_pixels, pair_slices, sample_pixels
from mottle.core.units import Units
from mottle.evidence.grey.scan import Scan
from mottle.evidence.options import Options
from mottle.evidence.protocol import Survey, Tile

_SAMPLE = 200_000
_WILDEST = 1e4  # working units; float32 sums could not bear much more
_LEAST_GRAINS = 20
_FEW_COUNTS = 24
_MOST_DISPERSION = 1.4


@dataclass(frozen=True, eq=False)
class Detector:
    """`limits`, (2, recorded channel), are the values that are clipped, or NaN.

    A pixel is hot or dead if it lies outside `sane`, (2, C), and `jump`, (C,), or more from all its neighbours.
    """

    units: Units
    limits: np.ndarray
    sane: np.ndarray | None = None
    jump: np.ndarray | None = None
    counts: bool = False  # whether the values are a few counts, whose histogram is a comb with teeth that are no phases
    poisson: bool = False  # whether those counts also vary as much as their mean, from one pixel to the next

    @classmethod
    def perfect(cls, units: Units) -> "Detector":
        return cls(units, np.full((2, len(units.centre)), np.nan))

    @classmethod
    def of(cls, survey: Survey, units: Units, options: Options, rng: np.random.Generator) -> "Detector":
        plain, parts = cls.perfect(units), []
        for tile in survey.tiles:
            values, pixels = plain.scan(tile)[0].values, sample_pixels(tile.mask, _SAMPLE // len(survey.tiles), rng)
            calm = np.array([_despeckled(channel) for channel in values])
            steps = np.array([_least_step(channel, pixels) for channel in values])
            parts.append([*(at_pixels(array, pixels) for array in (tile.image.channels, values, calm)), steps])
        recorded, values, calm, steps = (np.concatenate(part, axis=1) for part in zip(*parts, strict=True))
        bumps = np.abs(values - calm)
        levels = np.unique(recorded[0, :20_000])
        if len(levels) < _FEW_COUNTS and np.ptp(levels.astype(float)) < 2 * _FEW_COUNTS:
            return cls(units, plain.limits, counts=True, poisson=_is_poisson(survey.tiles[0]))
        sane, jump = _sane_range(values, calm, bumps, steps) if options.outliers else (None, None)
        tame = (
            np.ones(values.shape[1], bool) if sane is None else ((sane[0] <= values.T) & (sane[1] >= values.T)).all(1)
        )
        limits = np.transpose([_piled_up(channel[tame]) for channel in recorded])
        within = ~np.any(recorded.T[:, None] == limits, (1, 2))
        # In a drawing, which has no noise, the piles are the darkest and brightest phases themselves.
        drawing = within.mean() < 0.98 and within.any() and np.mean(bumps[0, within] > 1e-4) < 0.15
        return cls(units, limits if options.clipping and not drawing else plain.limits, sane, jump)

    def scan(self, tile: Tile) -> tuple[Scan, dict[str, np.ndarray]]:
        """The tile in working units, and the pixels that are to be named."""
        mask, channels, marks = tile.mask, tile.image.channels, {}
        with np.errstate(invalid="ignore", over="ignore"):
            values = self.units.working(channels)
        np.copyto(values, 0, where=~mask)
        np.clip(values, -_WILDEST, _WILDEST, out=values)
        wild = np.zeros(mask.shape, bool)
        if self.sane is not None and self.jump is not None:
            for channel, (low, high), jump in zip(values, self.sane.T, self.jump, strict=True):
                beyond = mask & ((channel < np.float32(low)) | (channel > np.float32(high)))
                at = np.unravel_index(np.flatnonzero(beyond), mask.shape)
                if (lone := _least_step(channel, at) > jump).any():
                    at = tuple(index[lone] for index in at)
                    channel[at], wild[at] = np.median(_neighbours(channel, at), axis=0), True
                    marks["outliers"] = wild
        sides = None
        if np.isfinite(self.limits).any():
            sides = np.zeros(mask.shape, np.int8)
            for (side, limit), channel in product(zip((-1, 1), self.limits, strict=True), range(len(channels))):
                sides[mask & ~wild & (channels[channel] == limit[channel])] = side
            marks["clipped"] = sides != 0
        sides = sides if len(channels) == 1 else None  # a bound on one channel is no bound on their mixtures
        return Scan(values, mask, tile.corner, tile.extent, sides, tile.painted, tile.prior_map), marks


def draw_beyond(
    limit: np.ndarray, side: np.ndarray, mean: np.ndarray, sd: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """Normal draws that lie above `limit` where `side` is 1, and below it where it is -1."""
    log_tail = special.log_ndtr(side * (mean - limit) / sd)
    return mean - side * sd * special.ndtri_exp(log_tail - rng.standard_exponential(log_tail.shape))


def _is_poisson(tile: Tile) -> bool:
    first, second = pair_slices(np.eye(tile.mask.ndim, dtype=int)[np.argmax(tile.mask.shape)].tolist())
    pairs = tile.mask[first] & tile.mask[second]
    one, other = (tile.image.channels[:, *part][:, pairs].astype(float) for part in (first, second))
    if not pairs.any() or one.min() < 0 or np.any(one != one.round()):
        return False
    dispersion = (np.square(one - other).sum(1) + 1) / ((one + other).sum(1) + 1)
    return bool(np.all(np.abs(np.log(dispersion)) < np.log(_MOST_DISPERSION)))


def _piled_up(values: np.ndarray) -> list[float]:
    """The lowest and the highest value, each if far more pixels have it than have the next; else NaN."""
    levels, counts = np.unique(values, return_counts=True)
    least = max(10, 2e-4 * values.size)
    ends = ((0, 1), (-1, -2))
    return [
        float(levels[n]) if len(levels) > 1 and counts[n] > max(least, 2.5 * counts[m]) else np.nan for n, m in ends
    ]


def _sane_range(
    values: np.ndarray, calm: np.ndarray, bumps: np.ndarray, steps: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """All are (C, n). The range is that of the despeckled image, with a margin for the noise."""
    ends, noise = np.quantile(calm, [5e-4, 1 - 5e-4], axis=1), np.quantile(bumps, 0.88, axis=1) / 1.4
    margin = np.maximum(2.5 * noise, 0.15 * np.ptp(np.quantile(calm, [0.02, 0.98], axis=1), axis=0))
    sane, jump = ends + np.outer([-1, 1], margin), np.maximum(4.5 * noise, margin / 2)
    for channel, (end, side) in product(range(len(values)), enumerate((-1, 1))):
        lone = values[channel, (side * values[channel] > side * sane[end, channel]) & (steps[channel] > jump[channel])]
        # Lone pixels that share one level, with the usual noise about it, are a phase of very fine grain.
        if lone.size >= _LEAST_GRAINS and 0.3 * noise[channel] < lone.std() < 2 * noise[channel]:
            sane[end, channel] = side * _WILDEST
    return sane, jump


def _despeckled(values: np.ndarray) -> np.ndarray:
    """The median of three along each axis in turn, which is far quicker than a full median filter."""
    for axis in np.flatnonzero(np.array(values.shape) > 2):
        padded = np.moveaxis(np.pad(values, [(int(n == axis),) * 2 for n in range(values.ndim)], "reflect"), axis, 0)
        low, high = np.minimum(padded[:-2], padded[2:]), np.maximum(padded[:-2], padded[2:])
        values = np.moveaxis(np.clip(padded[1:-1], low, high, out=low), 0, axis)
    return values


def _neighbours(values: np.ndarray, pixels: tuple[np.ndarray, ...]) -> np.ndarray:
    """(neighbour, n), mirrored at the border."""
    found = []
    for axis, step in product(np.flatnonzero(np.array(values.shape) > 1), (-1, 1)):
        last = values.shape[axis] - 1
        found.append(values[(*pixels[:axis], last - np.abs(last - np.abs(pixels[axis] + step)), *pixels[axis + 1 :])])
    return np.array(found or [values[pixels]])


def _least_step(values: np.ndarray, pixels: tuple[np.ndarray, ...]) -> np.ndarray:
    """How far each of these pixels is from the neighbour that is most like it."""
    return np.abs(_neighbours(values, pixels) - values[pixels]).min(0)
