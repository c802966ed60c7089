"""Whether an image looks like the painted ones, as it is or after a change of exposure."""

from collections.abc import Sequence

import numpy as np
import scipy

from mottle.core.clustering import k_means, squared_distances
from mottle.core.filters import LocalMean
from mottle.core.image import Image
from mottle.core.lattice import at_pixels, sample_pixels
from mottle.core.units import Units

_POINTS, _LOOKS = 1500, 48
_NEAR = 0.15  # in standard units
# In units of the misfit, which is about 0.6 on the painted image itself.
_WORTH_CHANGING, _MOST_MISFIT = 0.7, 2.2


def typical_looks(images: Sequence[Image], standard: Units) -> np.ndarray:
    """(n, 2): pairs of grey level and log roughness that stand for these images."""
    points = _looks(images, standard)[0]
    return k_means(points, np.ones(len(points)), _LOOKS, np.random.default_rng(0), restarts=1)


def exposed_alike(images: Sequence[Image], standard: Units, typical: np.ndarray) -> tuple[Units, bool]:
    """The units in which the parts of one image look `typical`, and whether they then do.

    Only its own pixels must find their like, so an image that lacks a phase keeps its exposure. Roughness scales with
    the gain, which stops its levels from sliding on to other phases.
    """
    points, means = _looks(images, standard)
    grey, roughness = points[:, 0] - points[:, 0].mean(), points[:, 1]

    def misfit(exposure: Sequence[float]) -> float:
        moved = np.column_stack([grey * np.exp(-exposure[0]) + exposure[1], roughness - exposure[0] / 2])
        return float(np.log1p(squared_distances(typical, moved).min(0) / _NEAR**2).mean())

    unchanged, log_sd = misfit((0, points[:, 0].mean())), np.log(grey.std() + 1e-30)
    if unchanged < _WORTH_CHANGING:
        return standard, True
    start = np.array([log_sd - np.log(typical[:, 0].std() + 1e-30), 0]) + np.array([[0, 0], [0.3, 0], [0, 0.3]])
    best = scipy.optimize.minimize(misfit, start[0], method="Nelder-Mead", tol=0.01, options={"initial_simplex": start})
    collapsed = best.x[0] > start[0, 0] + np.log(2.5)  # any image looks like one noisy phase, if it is made flat enough
    if collapsed or best.fun > min(unchanged - _WORTH_CHANGING, _MOST_MISFIT):
        return standard, unchanged < _MOST_MISFIT
    gain = np.exp(best.x[0])
    centre = means - gain * best.x[1] * np.linalg.pinv(standard.matrix)[:, 0]
    assert standard.limits is not None
    return Units.within((standard.limits - standard.centre) * gain + centre, centre, standard.matrix / gain), True


def _looks(images: Sequence[Image], standard: Units) -> tuple[np.ndarray, np.ndarray]:
    """Those of some pixels, (n, 2), and the means of the recorded channels."""
    rng, points, recorded = np.random.default_rng(0), [], []
    for image in images:
        mask = np.asarray(image.mask)
        pixels = sample_pixels(mask, _POINTS // len(images) + 1, rng)
        local_mean = LocalMean(mask, 2.0)
        centred = np.moveaxis(image.channels, 0, -1) - standard.centre
        values = np.where(mask, centred @ standard.matrix[0], 0)
        smooth = local_mean(values)
        roughness = local_mean(np.abs(values - smooth))[pixels]
        points.append(np.column_stack([smooth[pixels], roughness]))
        recorded.append(at_pixels(image.channels, pixels).T)
    grey, roughness = np.concatenate(points).T
    floor = 0.02 * np.subtract(*np.quantile(grey, [0.9, 0.1])) + 1e-12
    looks = np.column_stack([grey, np.log(roughness + floor) / 2])
    kept = np.abs(grey - np.median(grey)) <= 10 * np.subtract(*np.quantile(grey, [0.99, 0.01]))  # wild pixels
    return looks[kept], np.concatenate(recorded)[kept].mean(0, dtype=float)
