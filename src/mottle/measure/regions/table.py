"""A row for each particle or pore, and the image of their numbers."""

from collections.abc import Iterable

import numpy as np
from scipy.spatial import KDTree

from mottle.core.lattice import Window
from mottle.measure.crofton import offsets
from mottle.measure.ensemble import Ensemble, rehearsed
from mottle.measure.grid import ratio
from mottle.measure.measurement import Arrays, in_memory
from mottle.measure.regions.pieces import Fragments, ReadFragments, stored_pieces, whole_piece
from mottle.measure.regions.regions import Regions
from mottle.measure.regions.runs import Runs
from mottle.measure.regions.shapes import boundaries, extents, moments, outlines
from mottle.measure.subject import Subject

_PRIOR_PARTICLES = 2  # how many rehearsed particles of a size it takes to move the chances of that size halfway


def particle_map(ensemble: Ensemble, split: bool = False) -> np.ndarray:
    """The `number` of each pixel's row in the table, or 0."""
    numbers = whole_piece(ensemble, split)[1].numbers
    whole = np.zeros(ensemble.labels.shape, np.uint16 if numbers.max() < 2**16 else np.uint32)
    whole[ensemble.box] = numbers
    return whole


def particle_table(subject: Subject, split: bool = False) -> Arrays:
    """Of all the phases, from the most probable labels."""
    if (key := ("particle_table", split)) not in subject.found:
        if split or isinstance(subject, Ensemble):
            regions, piece = whole_piece(in_memory(subject, "Splitting particles"), split)
            subject.found[key] = _table(subject, regions, lambda: [piece])
        else:
            subject.found[key] = _table(subject, *stored_pieces(subject))
    return subject.found[key]


def _table(subject: Subject, regions: Regions, pieces: ReadFragments) -> Arrays:
    spacing, ndim, flat, count = subject.spacing, subject.ndim, subject.ndim == 2, len(regions.size)
    positions, products = np.zeros((count, ndim)), np.zeros((count, ndim, ndim))
    projected, surest, parts = np.zeros((count, len(offsets(ndim)))), np.zeros(count), np.zeros(count, int)
    for piece in pieces():
        runs, rows = piece.runs, piece.rows
        centres, covariances = moments(runs, spacing)
        centres += np.multiply(piece.corner, spacing)
        shares = np.bincount(runs.region, runs.length, runs.count)[:, None] / regions.size[rows, None]
        np.add.at(positions, rows, shares * centres)
        np.add.at(products, rows, shares[..., None] * (covariances + centres[:, None] * centres[..., None]))
        np.add.at(projected, rows, outlines(piece.numbers, piece.framed, runs.count, spacing))
        np.maximum.at(surest, rows, _surest(subject, piece.window, piece.numbers, runs.count))
        np.add.at(parts, rows, 1)
    variances, axes = np.linalg.eigh(products - positions[:, None] * positions[..., None])
    lengths = 2 * np.sqrt((ndim + 2) * variances.T)  # of the ellipse or ellipsoid with these moments
    major = axes[:, subject.xyz, -1]
    major *= np.where(major[:, :1] < 0, -1, 1)
    least, most = _feret_diameters(pieces(), parts, axes, spacing)
    size, boundary = regions.size * np.prod(spacing), boundaries(projected, spacing)
    # The boundary of the circle or sphere of equal size, over the particle's.
    roundness = np.minimum(np.pi * regions.diameter ** (ndim - 1) / boundary, 1)
    tilt = np.degrees(np.arctan2(-major[:, 1], major[:, 0]))
    return {
        "number": np.arange(1, count + 1),
        "label": np.array(subject.values)[regions.row],
        **dict(zip("xyz", positions.T[subject.xyz], strict=False)),
        "area" if flat else "volume": size,
        "diameter": regions.diameter,
        "feret_max": most,
        "feret_min": least,
        "major_axis": lengths[-1],
        **({} if flat else {"middle_axis": lengths[1]}),
        "minor_axis": lengths[0],
        "aspect_ratio": lengths[-1] / lengths[0],
        **({"orientation": tilt} if flat else {f"orientation_{x}": major[:, n] for n, x in enumerate("xyz")}),
        "perimeter" if flat else "surface_area": boundary,
        "circularity" if flat else "sphericity": roundness ** (2 if flat else 1),
        "nearest_neighbour": _nearest(positions, regions.row),
        "touches_edge": regions.cut,
        "probability": surest * _real_share(subject, regions),
    }


def _feret_diameters(
    pieces: Iterable[Fragments], parts: np.ndarray, axes: np.ndarray, spacing: tuple[float, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The least and the greatest. A particle's extents are held only until the last of its `parts` has come."""
    least, most, left = np.zeros(len(parts)), np.zeros(len(parts)), parts.copy()
    held: dict[int, np.ndarray] = {}
    for piece in pieces:
        for batch, reach in extents(piece.runs, axes[piece.rows], piece.corner, spacing):
            rows = piece.rows[batch]
            for at in np.flatnonzero(parts[rows] > 1):
                reach[:, at] = np.maximum(reach[:, at], held.pop(rows[at], -np.inf))
                left[rows[at]] -= 1
                if left[rows[at]]:
                    held[rows[at]] = reach[:, at].astype(np.float32)
            np.maximum.at(least, rows, reach.sum(0).min(1))
            np.maximum.at(most, rows, reach.sum(0).max(1))
    return least, most


def _nearest(centroids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The distance to the nearest centroid of the same phase; NaN for the only one."""
    distances = np.empty(len(rows))
    for row in np.unique(rows):
        distances[rows == row] = KDTree(centroids[rows == row]).query(centroids[rows == row], 2)[0][:, 1]
    return np.where(np.isinf(distances), np.nan, distances)


def _surest(subject: Subject, window: Window, numbers: np.ndarray, count: int) -> np.ndarray:
    """The highest probability that any pixel of each region has for the region's phase."""
    surest = np.zeros(count + 1, np.float32)
    np.maximum.at(surest, numbers.ravel(), np.asarray(subject.probabilities[:, *window].max(0)).ravel())
    return surest[1:].astype(float)


def _real_share(subject: Subject, regions: Regions) -> np.ndarray:
    """Under 1 for a particle as far as the rehearsals made up more of its phase and size than expected."""

    def kind(found: Regions) -> tuple[np.ndarray, np.ndarray]:
        return found.row, np.log2(found.size).astype(np.intp)

    real, expected = np.full((2, len(subject.values), 64), float(_PRIOR_PARTICLES))
    for truth, trial in rehearsed(subject):
        runs = Runs.connected(trial.best.labels)
        found, theirs = Regions.of(trial.best, runs), runs.numbers()
        hits = np.bincount(theirs[truth.labels == trial.best.labels], minlength=len(found.size) + 1)[1:]
        np.add.at(real, kind(found), hits > 0)
        np.add.at(expected, kind(found), _surest(trial, trial.box, theirs, len(found.size)))
    return np.minimum(ratio(real, expected), 1)[kind(regions)]
