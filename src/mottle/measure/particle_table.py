"""A row for each particle or pore, and the image of their numbers."""

import numpy as np
from scipy.spatial import KDTree

from mottle.measure.ensemble import Ensemble, rehearsed
from mottle.measure.gaps import hidden_gaps
from mottle.measure.grid import ratio
from mottle.measure.measurement import Arrays, in_memory
from mottle.measure.regions import Regions, split_at_necks
from mottle.measure.runs import Runs
from mottle.measure.shapes import boundaries, feret_diameters, moments
from mottle.measure.subject import Subject

_PRIOR_PARTICLES = 2  # how many rehearsed particles of a size it takes to move the chances of that size halfway


def particle_map(ensemble: Ensemble, split: bool = False) -> np.ndarray:
    """The `number` of each pixel's row in the table, or 0."""
    numbers = _counted(ensemble, split)
    whole = np.zeros(ensemble.labels.shape, np.uint16 if numbers.max() < 2**16 else np.uint32)
    whole[ensemble.box] = numbers
    return whole


def particle_table(subject: Subject, split: bool = False) -> Arrays:
    """Of all the phases, from the most probable labels."""
    ensemble = in_memory(subject, "A table of particles")
    if (key := ("particle_table", split)) not in ensemble.found:
        ensemble.found[key] = _table(ensemble, _counted(ensemble, split))
    return ensemble.found[key]


def _counted(ensemble: Ensemble, split: bool) -> np.ndarray:
    runs = split_at_necks(ensemble.best, hidden_gaps(ensemble)) if split else Runs.connected(ensemble.best.labels)
    kept = np.append(False, Regions.of(ensemble.best, runs).counted)
    return (kept * np.cumsum(kept)).astype(np.min_scalar_type(kept.sum()))[runs.numbers()]


def _table(ensemble: Ensemble, numbers: np.ndarray) -> Arrays:
    spacing, ndim, flat = ensemble.spacing, ensemble.ndim, ensemble.ndim == 2
    runs = Runs.of(numbers)
    regions, count = Regions.of(ensemble.best, runs), runs.count
    centroids, covariances = moments(runs, spacing)
    variances, axes = np.linalg.eigh(covariances)
    lengths = 2 * np.sqrt((ndim + 2) * variances.T)  # of the ellipse or ellipsoid with these moments
    major = axes[..., -1] * np.where(axes[:, -1:, -1] < 0, -1, 1)
    least, most = feret_diameters(runs, axes, spacing)
    size, boundary = regions.size * np.prod(spacing), boundaries(numbers, count, spacing)
    # The boundary of the circle or sphere of equal size, over the particle's.
    roundness = np.minimum(np.pi * regions.diameter ** (ndim - 1) / boundary, 1)
    positions = centroids + np.multiply([span.start for span in ensemble.box], spacing)
    tilt = np.degrees(np.arctan2(-major[:, 0], major[:, -1]))
    return {
        "number": np.arange(1, count + 1),
        "label": np.array(ensemble.values)[regions.row],
        **dict(zip("xyz", positions.T[::-1], strict=False)),
        "area" if flat else "volume": size,
        "diameter": regions.diameter,
        "feret_max": most,
        "feret_min": least,
        "major_axis": lengths[-1],
        **({} if flat else {"middle_axis": lengths[1]}),
        "minor_axis": lengths[0],
        "aspect_ratio": lengths[-1] / lengths[0],
        **({"orientation": tilt} if flat else {f"orientation_{x}": major[:, -n] for n, x in enumerate("xyz", 1)}),
        "perimeter" if flat else "surface_area": boundary,
        "circularity" if flat else "sphericity": roundness ** (2 if flat else 1),
        "nearest_neighbour": _nearest(centroids, regions.row),
        "touches_edge": regions.cut,
        "probability": _chances(ensemble, numbers, regions),
    }


def _nearest(centroids: np.ndarray, rows: np.ndarray) -> np.ndarray:
    """The distance to the nearest centroid of the same phase; NaN for the only one."""
    distances = np.empty(len(rows))
    for row in np.unique(rows):
        distances[rows == row] = KDTree(centroids[rows == row]).query(centroids[rows == row], 2)[0][:, 1]
    return np.where(np.isinf(distances), np.nan, distances)


def _surest(ensemble: Ensemble, numbers: np.ndarray, count: int) -> np.ndarray:
    """The highest probability that any pixel of each region has for the region's phase."""
    surest = np.zeros(count + 1, np.float32)
    np.maximum.at(surest, numbers.ravel(), ensemble.probabilities[:, *ensemble.box].max(0).ravel())
    return surest[1:].astype(float)


def _chances(ensemble: Ensemble, numbers: np.ndarray, regions: Regions) -> np.ndarray:
    """That each particle is real, lowered as far as the rehearsals made up more of its phase and size than expected."""

    def kind(found: Regions) -> tuple[np.ndarray, np.ndarray]:
        return found.row, np.log2(found.size).astype(np.intp)

    real, expected = np.full((2, len(ensemble.values), 64), float(_PRIOR_PARTICLES))
    for truth, trial in rehearsed(ensemble):
        runs = Runs.connected(trial.best.labels)
        found, theirs = Regions.of(trial.best, runs), runs.numbers()
        hits = np.bincount(theirs[truth.labels == trial.best.labels], minlength=len(found.size) + 1)[1:]
        np.add.at(real, kind(found), hits > 0)
        np.add.at(expected, kind(found), _surest(trial, theirs, len(found.size)))
    return _surest(ensemble, numbers, len(regions.size)) * np.minimum(ratio(real, expected), 1)[kind(regions)]
