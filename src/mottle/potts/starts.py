"""Where chains start."""

from collections.abc import Callable

import numpy as np

from mottle.engine import Chain
from mottle.kernels.records import Priors
from mottle.potts.scene import Scene, neighbour_sums

_PILOT_SWEEPS = 100
_MEANS_STEPS = 50


def starting_levels(scene: Scene, priors: Priors, chain_from: Callable[[np.ndarray], Chain]) -> np.ndarray:
    """The known levels, or the best of a few guesses at learned ones after a short run from each.

    A level that starts away from every phase may never find one, so the prior means alone will not do.
    """
    mean, learned = priors.level_mean.ravel(), priors.level_sd.ravel() > 0
    if not learned.any():
        return mean
    smooth = scene.values([_smoothed(own, graph.inside) for own, graph in zip(scene.pixels, scene.graphs, strict=True)])
    shares, ranks = (np.arange(mean.size) + 0.5) / mean.size, np.argsort(np.argsort(mean, kind="stable"))
    seeds = np.quantile(smooth, shares), np.interp(shares, (0, 1), np.quantile(smooth, (0.001, 0.999)))
    guesses = [np.where(learned, _k_means(smooth, seed)[ranks], mean) for seed in seeds] + [mean] * bool(np.ptp(mean))

    def tried(guess: np.ndarray) -> tuple[float, np.ndarray]:
        chain = chain_from(guess)
        chain.advance(_PILOT_SWEEPS)
        levels = chain.parameters.levels.ravel()
        surprise = np.sum(((levels - mean)[learned] / priors.level_sd.ravel()[learned]) ** 2) / 2
        return _predictive_score(scene, chain) - surprise, levels

    levels = max(map(tried, guesses), key=lambda trial: trial[0])[1]
    return levels if np.ptp(mean) or not learned.all() else np.sort(levels)


def _smoothed(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    return (pixels + neighbour_sums(pixels)) / (1 + neighbour_sums(inside))


def _k_means(values: np.ndarray, centres: np.ndarray) -> np.ndarray:
    values = np.sort(values)
    running = np.append(0, np.cumsum(values, dtype=float))
    for _ in range(_MEANS_STEPS):
        cuts = np.r_[0, np.searchsorted(values, (centres[1:] + centres[:-1]) / 2), values.size]
        centres = np.sort(np.divide(np.diff(running[cuts]), np.diff(cuts), out=centres.copy(), where=np.diff(cuts) > 0))
    return centres


def _predictive_score(scene: Scene, chain: Chain) -> float:
    """The log density of each pixel given its neighbours' labels, added up over the images."""
    (beta,), _, levels, variances = chain.parameters
    labels, pixels = chain.labels, scene.values()
    prior = beta * np.array([scene.values([neighbour_sums(own == k) for own in labels]) for k in range(len(levels))])
    joint = prior - ((pixels - levels) ** 2 / variances + np.log(variances)) / 2
    score = np.mean(np.logaddexp.reduce(joint) - np.logaddexp.reduce(prior))
    return float(score * sum(graph.sites for graph in scene.graphs))
