"""The Potts energy that a model of textures gives the labels of one level."""

from typing import NamedTuple

import numpy as np

MAX_LEVELS = 8
_MOST_SMOOTHNESS = 1.5
SURE_MARGIN = 3.0
_LEAST_SMOOTHNESS = 0.04
_SMOOTHNESS_PER_NOISE = 1.1
# A volume needs less, as a stray region there has more surface.
_VOLUME_SHARE = 0.38


class Energy(NamedTuple):
    """What each site pays for each class, (K, *shape) with 0 for the cheapest, and two neighbours for differing.

    A label is sure where the costs in a Gaussian window, of sd `window` sites, prefer it to every other by `margin`.
    """

    costs: np.ndarray
    smoothness: float
    margin: float = SURE_MARGIN
    window: float = 1.0


def noise_of(scores: np.ndarray, share: np.ndarray) -> float:
    """The sd at one site of the contrast between a class and its nearest rival, as a mean over the classes."""
    axis = int(np.argmax(share.shape))
    inside = np.moveaxis(share > share.max() / 2, axis, 0)
    jumps = np.diff(np.moveaxis(scores, axis + 1, 1), axis=1)[:, inside[1:] & inside[:-1]].astype(float)
    if len(scores) < 2 or not jumps.size:
        return np.inf
    products = jumps @ jumps.T / (2 * jumps.shape[1])
    variances = np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
    np.fill_diagonal(variances, np.inf)
    return float(np.sqrt(np.maximum(variances.min(1), 0)).mean())


def smoothness_for(noise: float, shape: tuple[int, ...]) -> float:
    """Just enough to stop chance from making regions: what one gains from noise grows about as its border does."""
    share = 1 if len(shape) == 2 else max(_VOLUME_SHARE, min(shape) ** -0.5)
    return min(_LEAST_SMOOTHNESS + share * _SMOOTHNESS_PER_NOISE * noise, share * _MOST_SMOOTHNESS)
