"""Where three phases meet: points in 2D, lines in 3D."""

import itertools
from collections.abc import Iterator

import numpy as np

from mottle.core.records import Estimate
from mottle.measure.calibration import Z95, bounded, estimated, unresolved, widened
from mottle.measure.ensemble import Ensemble
from mottle.measure.grid import Grid, other_axes, ratio
from mottle.measure.measurement import Measurement, Quantity
from mottle.measure.resolution import too_thin
from mottle.measure.subject import Subject

# Rounds of averaging that take the staircase out of a line, and the relative sd that the grid leaves. Set on
# straight lines in all directions, and on generated grains against a grid three times as fine.
_SMOOTHINGS, _GRID_DOUBT = 3, 0.03
_SENSITIVITY = 0.6  # the relative sd that the phases' ambiguity brings: close junctions are lost in pairs
_METHOD = "Triple boundaries were located between the pixels of three phases, and any lines were smoothed."


def triple_boundaries(ensemble: Ensemble) -> Estimate:
    """(K, K, K), the same in every order of three different phases, and otherwise 0."""
    ambiguity, thin = (_worst_of_three(values) for values in (ensemble.ambiguity, too_thin(ensemble)))
    found = estimated(junctions, ensemble, _SENSITIVITY * ambiguity)
    # A junction, or a loop a few pixels across, is found or lost as a whole.
    piece = 1.0 if ensemble.ndim == 2 else 10 * float(np.mean(ensemble.spacing))
    possible = _worst_of_three(np.ones(len(ensemble.values)))
    doubt = Z95 * np.sqrt((_GRID_DOUBT * found.value) ** 2 + ambiguity * piece * (found.value + piece * possible))
    return unresolved(bounded(widened(found, doubt, doubt)), thin > 0)


def _worst_of_three(values: np.ndarray) -> np.ndarray:
    first, second, third = np.indices((len(values),) * 3)
    different = (first != second) & (second != third) & (first != third)
    return np.maximum.reduce([values[first], values[second], values[third]]) * different


def junctions(grid: Grid) -> np.ndarray:
    """The count or length for each three phases, from the squares of four pixels that hold all three."""
    bits = np.append(1, 2 << np.arange(grid.phases)).astype(np.min_scalar_type(1 << grid.phases))[grid.labels]
    ndim, found = bits.ndim, np.zeros((grid.phases,) * 3)
    cubes = _merged(bits, range(ndim))
    squares = [_merged(bits, other_axes(3, axis)) for axis in range(3)] if ndim == 3 else [cubes]
    places = [np.nonzero((np.bitwise_count(square) > 2) & (square & 1 == 0)) for square in squares]
    kinds = [square[at].astype(np.int64) for square, at in zip(squares, places, strict=True)]
    rows = ([row for row in range(grid.phases) if kind >> row & 2] for kind in np.unique(np.concatenate(kinds)))
    for triple in {triple for present in rows for triple in itertools.combinations(present, 3)}:
        wanted = sum(2 << row for row in triple)
        hits = [np.array(at)[:, kind & wanted == wanted] for at, kind in zip(places, kinds, strict=True)]
        amount = hits[0].shape[1] if ndim == 2 else _length(hits, cubes, grid.spacing)
        found[tuple(zip(*itertools.permutations(triple), strict=True))] = amount
    # Junctions are seen only between pixels, which leaves out half a pixel along every edge of the image or mask.
    return found * ratio(grid.pixels, int(np.count_nonzero(cubes & 1 == 0)), 0)


def _merged(bits: np.ndarray, axes: range | tuple[int, ...]) -> np.ndarray:
    """The labels among each two neighbours along every one of `axes`. Bit 0 is the masked part."""
    for axis in axes:
        bits = np.delete(bits, 0, axis) | np.delete(bits, -1, axis)
    return bits


def _length(squares: list[np.ndarray], cubes: np.ndarray, spacing: tuple[float, ...]) -> float:
    """Of the smoothed line from the centre of each square, (3, n) for each axis, to those of the cubes beside it."""
    centres, ends, sides, count = [], [], [], 0
    for axis, at in enumerate(squares):
        centres.append(at + 0.5 * (np.arange(3) != axis)[:, None])
        for beside in at, at - (np.arange(3) == axis)[:, None]:
            within = np.flatnonzero((beside[axis] >= 0) & (beside[axis] < cubes.shape[axis]))
            within = within[cubes[*beside[:, within]] & 1 == 0]
            ends.append(count + within)
            sides.append(np.ravel_multi_index(beside[:, within], cubes.shape))
        count += at.shape[1]
    points, square = np.hstack(centres) * np.array(spacing)[:, None], np.concatenate(ends)
    cube = np.unique(np.concatenate(sides), return_inverse=True)[1]

    def mean(group: np.ndarray, values: np.ndarray, groups: int = 0) -> np.ndarray:
        return ratio(np.array([np.bincount(group, row, groups) for row in values]), np.bincount(group, None, groups))

    inner = np.bincount(square, minlength=count) == 2  # the ends of a line stay where they are
    for _ in range(round(_SMOOTHINGS * np.sqrt(max(spacing) / min(spacing)))):
        points = np.where(inner, mean(square, mean(cube, points[:, square])[:, cube], count), points)
    return float(np.linalg.norm(points[:, square] - mean(cube, points[:, square])[:, cube], axis=0).sum())


def _quantities(subject: Subject) -> Iterator[Quantity]:
    if len(subject.values) > 2:
        found, power = TRIPLE_BOUNDARY.of(subject), subject.ndim - 2
        yield Quantity("triple_boundary", "Triple boundary", found, power, "phases", main=True, pooling="sum")


TRIPLE_BOUNDARY = Measurement("triple_boundary", triple_boundaries, _quantities, costly=True, method=_METHOD)
