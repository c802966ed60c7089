"""Flat-field correction: a gain and an offset for each image, which vary smoothly across it.

It is first estimated without labels, from pairs of nearby points, most of which lie in one phase. Once there are
levels, it is a regression on them, in which each tier (image, quadratic, quartic) shrinks to nothing unless the data
call for it.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache, reduce

import numpy as np
from numpy.polynomial.legendre import legvander

from mottle.core.clustering import squared_distances
from mottle.evidence.grey.artefacts.points import Points
from mottle.evidence.grey.histogram import Mixture
from mottle.evidence.grey.scan import Scan
from mottle.evidence.options import Options

_LEAST_GAIN = 0.25  # of the image's mean gain
_PAIRS, _RIVAL_PARTNERS = 6000, 16
_FIRST_STEPS, _PAIR_STEPS, _LEVEL_STEPS = 4, 10, 10
# How far the pairs' differences must narrow, in nats, for none and for all of the correction to be kept. On
# generated images without shading they narrow by less than the first.
_NARROWING = 0.05, 0.15
_RIDGE = 0.005  # holds the gain back where one phase fills a region, so that an offset would do as well
_CELL_SIDE, _MOST_CELLS = 12, {2: 10, 3: 5}
_MOST_GAIN_TERMS = 15  # the gain is less well determined than the offset
_OVERLAPPING = 4  # standard deviations between classes
_CHANCE = 3  # a tier must explain this many times what as many useless terms would
_NEGLIGIBLE = 0.015  # of the contrast


@dataclass(frozen=True, eq=False)
class FlatField:
    """Recorded = gain × even + offset, where each is a Legendre series with coefficients (C, term)."""

    gain: np.ndarray
    offset: np.ndarray

    @classmethod
    def none(cls, channels: int) -> "FlatField":
        return cls(np.ones((channels, 1)), np.zeros((channels, 1)))

    @property
    def uniform(self) -> bool:
        return not (self.gain[:, 1:].any() or self.offset[:, 1:].any())

    def after(self, gain: np.ndarray, offset: np.ndarray) -> "FlatField":
        """This one, for even values that first get a uniform gain and offset, each (C,)."""
        return FlatField(self.gain * gain[:, None], self.offset + self.gain * offset[:, None])

    def mean_over(self, points: Points) -> tuple[np.ndarray, np.ndarray]:
        """The gain and the offset. Under a mask they are not the constant terms, which also average over the rest."""
        terms = _terms(points, self.gain.shape[1]).mean(1)
        return self.gain @ terms, self.offset @ terms

    def even_points(self, points: Points) -> Points:
        terms = _terms(points, self.gain.shape[1])
        gain = np.maximum(self.gain @ terms, _LEAST_GAIN * self.gain[:, :1])
        return replace(points, values=(points.values - self.offset @ terms) / gain)

    def even(self, scan: Scan) -> Scan:
        if self.uniform and np.all(self.gain[:, 0] == 1) and not self.offset.any():
            return scan
        gain, offset = self.surfaces(scan.corner, scan.mask.shape, scan.extent)
        values = scan.values - offset
        values /= gain
        return replace(scan, values=values)

    def surfaces(self, corner: Sequence[int], shape: Sequence[int], extent: Sequence[int]) -> list[np.ndarray]:
        """The gain and the offset within a box of the image, each broadcastable to (C, *shape)."""
        found, ndim = [], len(shape)
        powers = _exponents(ndim)[: 1 if self.uniform else self.gain.shape[1]]
        for coefficients in self.gain, self.offset:
            surface = np.zeros((len(coefficients), *[powers.max() + 1] * ndim), np.float32)
            surface[:, *powers.T] = coefficients[:, : len(powers)]
            for start, size, whole in () if self.uniform else zip(corner, shape, extent, strict=True):
                axis = legvander(_centred(np.arange(start, start + size), whole), powers.max())
                surface = np.tensordot(surface, axis.astype(np.float32), (1, 1))
            found.append(surface)
        return [np.maximum(found[0].T, np.float32(_LEAST_GAIN * self.gain[:, 0])).T, found[1]]


def from_pairs(points: Points, options: Options, rng: np.random.Generator) -> FlatField:
    """The quadratic shading under which nearby points most often agree."""
    channels, count = points.values.shape
    size = _term_count(len(points.extent), 2 if options.shading is None else min(options.shading, 2))
    if size == 1 or count < 50 * size:
        return FlatField.none(channels)
    pairs = min(_PAIRS, count)
    first, partners = rng.integers(count, size=pairs), rng.integers(count, size=(_RIVAL_PARTNERS, pairs))
    places = (points.places.T / points.extent).T.astype(np.float32, order="C")
    second = partners[np.argmin(sum(np.square(at[partners] - at[first]) for at in places), 0), np.arange(pairs)]
    terms, both = _terms(points, size)[1:], np.array([first, second])
    terms = (terms - terms.mean(1, keepdims=True)).take(both, 1)
    centre, trusted = np.median(points.values, axis=1), points.weights[both].prod(0)
    values = points.values[:, both] - centre[:, None, None]
    gain, offset, widths = np.zeros((channels, size - 1)), np.zeros((channels, size - 1)), []
    for _ in range(_PAIR_STEPS):
        gains = np.maximum(1 + np.tensordot(gain, terms, 1), _LEAST_GAIN)
        even = (values - np.tensordot(offset, terms, 1)) / gains
        differences, slopes = even[:, 0] - even[:, 1], terms[:, 0] - terms[:, 1]
        lengths = np.linalg.norm(differences * gains.mean(1), axis=0)
        widths.append(np.quantile(lengths, 0.35) + 1e-9 * lengths.max() + 1e-30)
        if len(widths) == _FIRST_STEPS and np.log(widths[0] / widths[-1]) < _NARROWING[0] / 4 and not options.shading:
            break
        weights = trusted / (1 + (lengths / (2 * widths[-1])) ** 2) ** 2
        for c, level in enumerate(even.mean(1)):
            design = np.concatenate([slopes * level, slopes]) / gains[c].mean(0)
            gram, ridge = design * weights @ design.T, _RIDGE * weights.sum() * level.var()
            gram += np.diag(np.repeat([ridge + 1e-30, 1e-5 * weights.sum()], size - 1))
            step = np.linalg.solve(gram, design @ (weights * differences[c]))
            gain[c], offset[c] = gain[c] + step[: size - 1], offset[c] + step[size - 1 :]
    kept = 1 if options.shading else np.interp(np.log(widths[0] / widths[-1]), _NARROWING, (0, 1))
    means = _terms(points, size)[1:].mean(1)
    gain, offset = (kept * np.column_stack([-part @ means, part]) for part in (gain, offset - gain * centre[:, None]))
    return FlatField(gain + np.eye(1, size), offset)


def from_levels(points: Points, start: FlatField, mixture: Mixture, options: Options, exposure: bool) -> FlatField:
    """The flat field that brings the points to the mixture's means. Without `exposure`, the mean grey stays."""
    ndim = len(points.extent)
    testable = [degree for degree in (2, 4) if _term_count(ndim, degree) < 0.7 * _cuts(points).prod()]
    degrees = [0, *testable] if options.shading is None else sorted({0, options.shading})
    field = _regressed(points, start, mixture, options, degrees)
    # Where a phase keeps to the middle, a polynomial can take its place. The classes then merge, where true shading
    # would leave them more distinct.
    while options.shading is None and not field.uniform and len(degrees) > 1:
        degrees.pop()
        plainer = _regressed(points, start, mixture, options, degrees)
        if _unexplained(points, field, mixture) < _unexplained(points, plainer, mixture):
            break
        field = plainer
    if exposure:
        return field
    (gain, offset), (new_gain, new_offset) = start.mean_over(points), field.mean_over(points)
    return field.after(gain / new_gain, (offset - new_offset) / new_gain)


def _cuts(points: Points) -> np.ndarray:
    """How many cells each axis has."""
    return np.clip(np.floor_divide(points.extent, _CELL_SIDE), 1, _MOST_CELLS[len(points.extent)])


def _unexplained(points: Points, field: FlatField, mixture: Mixture) -> float:
    """The share of the even values' variance that lies within the classes."""
    means, margin = mixture.means, mixture.contrast + 3 * mixture.sds.max()
    values = field.even_points(points).values.T.clip(means.min(0) - margin, means.max(0) + margin)
    members = np.equal.outer(np.arange(len(means)), squared_distances(means, values).argmin(0)) * points.weights
    distances = squared_distances(members @ values / (members.sum(1, keepdims=True) + 1e-30), values)
    total = points.weights @ np.square(values - np.average(values, 0, points.weights)).sum(1)
    return float(np.sum(members * distances) / (total + 1e-30))


def _regressed(points: Points, start: FlatField, mixture: Mixture, options: Options, degrees: list[int]) -> FlatField:
    field, cuts, sizes = start, _cuts(points), [_term_count(len(points.extent), degree) for degree in degrees]
    terms = _terms(points, sizes[-1])
    cells = np.ravel_multi_index(tuple((points.places.T * cuts // points.extent).T), cuts)
    forced = [bool(options.gains), *[options.shading is not None] * (len(sizes) - 1)]
    for _ in range(_LEVEL_STEPS):
        distances = squared_distances(mixture.means, field.even_points(points).values.T)
        classes, spread = distances.argmin(0), len(mixture.means.T) * mixture.shares @ mixture.sds**2
        weights = points.weights / (1 + distances.min(0) / (4 * spread)) ** 2
        weights *= distances.min(0) < 4 * mixture.contrast**2 + 25 * spread
        if weights.sum() < 20:
            break
        series = []
        for recorded, expected, unit in zip(points.values, mixture.means[classes].T, field.gain[:, 0], strict=True):
            regression = _Regression(terms, expected, recorded, weights / weights.sum(), cells, mixture, unit)
            series.append(regression.shrunk(sizes, forced))
        before, field = field, FlatField(*np.stack(series, 1))
        if not np.all(field.gain[:, 0] > 0.1 * before.gain[:, 0]):
            return start
        if largest_move(before, field, points) < _NEGLIGIBLE / 2 * mixture.contrast:
            break
    return field


def largest_move(before: FlatField, after: FlatField, points: Points) -> float:
    """The root mean square by which the even values differ, but for the wildest."""
    few = replace(points, places=points.places[:, ::8], values=points.values[:, ::8], terms={})
    squares = np.square(before.even_points(few).values - after.even_points(few).values).sum(0)
    return float(np.sqrt(np.minimum(squares, np.quantile(squares, 0.997)).mean()))


@dataclass(frozen=True, eq=False)
class _Regression:
    """Of one channel's recorded values on those `expected`. `unit` is the gain that the image had so far."""

    terms: np.ndarray
    expected: np.ndarray
    recorded: np.ndarray
    weights: np.ndarray
    cells: np.ndarray
    mixture: Mixture
    unit: float

    def shrunk(self, sizes: Sequence[int], forced: Sequence[bool]) -> np.ndarray:
        """The gain's and the offset's coefficients. A tier is judged by cells, since nearby points err alike."""
        centre, total = self.weights @ self.expected, sizes[-1]
        design = np.concatenate([self.terms * (self.expected - centre), self.terms])
        change = self.recorded - self.unit * self.expected
        gram, cross = design * self.weights @ design.T, design @ (self.weights * change)
        gram += np.diag(np.repeat([_RIDGE * self.mixture.contrast**2 / 4, 1e-6], total))
        columns = [np.r_[: min(size, _MOST_GAIN_TERMS), total : total + size] for size in sizes]
        fits = np.zeros((len(sizes), 2 * total))
        for fit, used in zip(fits, columns, strict=True):
            fit[used] = np.linalg.solve(gram[np.ix_(used, used)], cross[used])
        fits[:, [0, total]] += self.unit - 1, (self.unit - 1) * centre
        masses = np.bincount(self.cells, self.weights)
        residual = self.recorded - self.expected - fits[-1] @ design
        scatter = np.square(np.bincount(self.cells, self.weights * residual)) @ (1 / (masses + 1e-300))
        chance = scatter / max(np.count_nonzero(masses) - total, 0.01)
        chance *= 1 + (_OVERLAPPING / self.mixture.separation) ** 6  # misplaced points hide part of the scatter
        found = np.zeros(2 * total)
        steps = np.diff(fits, axis=0, prepend=0), np.diff([0, *map(len, columns)])
        for tier, (step, count) in enumerate(zip(*steps, strict=True)):
            needed = _CHANCE * count * chance + (_NEGLIGIBLE * self.mixture.contrast * self.unit) ** 2
            kept = 1 if forced[tier] else max(1 - (needed / (step @ gram @ step + 1e-100)) ** 2, 0)
            found += step * kept
        gain, offset = found.reshape(2, total)
        return np.array([gain + np.eye(1, total)[0], offset - centre * gain])


@cache
def _exponents(ndim: int) -> np.ndarray:
    """The degree along each axis of each term, (term, axis). Lower degrees come first."""
    return np.array(sorted((term for term in np.ndindex((5,) * ndim) if sum(term) <= 4), key=sum))


def _term_count(ndim: int, degree: int) -> int:
    return int(np.count_nonzero(_exponents(ndim).sum(1) <= degree))


def _centred(index: np.ndarray, size: int) -> np.ndarray:
    return (2 * index + 1) / size - 1


def _terms(points: Points, count: int) -> np.ndarray:
    """(term, point)"""
    if count not in points.terms:
        powers = _exponents(len(points.extent))[:count]
        axes = zip(points.places, points.extent, powers.T, strict=True)
        factors = (legvander(_centred(at, size), powers.max()).T[degrees] for at, size, degrees in axes)
        points.terms[count] = reduce(np.multiply, factors)
    return points.terms[count]
