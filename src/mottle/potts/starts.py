"""Where chains start."""

from collections.abc import Callable

import numpy as np

from mottle.core.clustering import k_means
from mottle.engine import Chain
from mottle.kernels.records import Priors
from mottle.potts.observations import Observations, neighbour_sums

_PILOT_SWEEPS = 100


def starting_levels(observed: Observations, priors: Priors, chain_from: Callable[[np.ndarray], Chain]) -> np.ndarray:
    """The known levels, or the best of a few guesses at learned ones after a short run from each.

    A level that starts away from every phase may never find one, so the prior means alone will not do.
    """
    mean, learned = priors.level_mean.ravel(), priors.level_sd.ravel() > 0
    if not learned.any():
        return mean
    smooth = observed.values(list(map(_smoothed, observed.pixels, observed.target.masks)))
    counts, edges = np.histogram(smooth, 256, tuple(np.quantile(smooth, (0.001, 0.999))))
    greys, ranks = (edges[1:, None] + edges[:-1, None]) / 2, np.argsort(np.argsort(mean, kind="stable"))
    # The root of the counts gives a rare phase its chance.
    found = [k_means(greys, weights, mean.size, np.random.default_rng(0)) for weights in (counts, np.sqrt(counts))]
    guesses = [np.where(learned, np.sort(centres[:, 0])[ranks], mean) for centres in found]
    guesses += [mean] * bool(np.ptp(mean))

    def tried(guess: np.ndarray) -> tuple[float, np.ndarray]:
        chain = chain_from(guess)
        chain.advance(_PILOT_SWEEPS)
        levels = chain.parameters.levels.ravel()
        surprise = np.sum(((levels - mean)[learned] / priors.level_sd.ravel()[learned]) ** 2) / 2
        return _predictive_score(observed, chain) - surprise, levels

    levels = max(map(tried, guesses), key=lambda trial: trial[0])[1]
    return levels if np.ptp(mean) or not learned.all() else np.sort(levels)


def _smoothed(pixels: np.ndarray, inside: np.ndarray) -> np.ndarray:
    return (pixels + neighbour_sums(pixels)) / (1 + neighbour_sums(inside))


def _predictive_score(observed: Observations, chain: Chain) -> float:
    """The log density of each pixel given its neighbours' labels, added up over the images."""
    (beta,), _, levels, variances = chain.parameters
    labels, pixels = chain.labels, observed.values()
    prior = beta * np.array(
        [observed.values([neighbour_sums(field == k) for field in labels]) for k in range(len(levels))]
    )
    joint = prior - ((pixels - levels) ** 2 / variances + np.log(variances)) / 2
    score = np.mean(np.logaddexp.reduce(joint) - np.logaddexp.reduce(prior))
    return float(score * sum(graph.sites for graph in observed.graphs))
