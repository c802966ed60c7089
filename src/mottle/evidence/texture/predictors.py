"""Causal autoregressions with heavy tails, one for each class, channel and level. Their likelihood is a proper one."""

from collections.abc import Sequence

import numpy as np

from mottle.core.pyramid import Block
from mottle.evidence.texture.layers import Filters, Layer

# The degrees of freedom of the residuals' Student distribution.
TAILS = 5.0
# Each class counts this many sites of the whole image as its own, which keeps a sparse or flat class regular.
_PRIOR_SITES = 3.0
_MOST_SITES = 4000


def causal_taps(offsets: np.ndarray, channels: int) -> np.ndarray:
    """For each channel in turn, the site itself and then its neighbours that come before it in raster order."""
    lags = np.pad(-offsets, [(1, 0), (0, 0)])
    return np.concatenate([np.column_stack([np.full(len(lags), channel), lags]) for channel in range(channels)])


def fit_predictors(taps: np.ndarray, designs: Sequence[np.ndarray], everywhere: np.ndarray) -> Filters:
    """Filters that give the standardised residual of each class and channel, (K × C) of them.

    `designs` has a sample of each class's sites, from `Layer.design`, and `everywhere` the mean products of a sample
    of all sites. A channel is predicted from its own neighbours, and from the channels before it.
    """
    prior = _PRIOR_SITES * (everywhere + 1e-6 * np.eye(len(everywhere)))
    terms = _terms(taps)
    weights = np.zeros((len(designs), len(terms), len(taps) + 1))
    for rows, design in zip(weights, designs, strict=True):
        design = design[:, :: design.shape[1] // _MOST_SITES + 1]
        for row, used in zip(rows, terms, strict=True):
            row[used] = _student_fit(design[used], prior[np.ix_(used, used)])
    return Filters(taps, weights.reshape(-1, len(taps) + 1))


def log_likelihoods(filters: Filters, layer: Layer, block: Block) -> np.ndarray:
    """The log likelihood of each block under each class, (K, *blocks). A block's residuals share one scale."""
    gains = gains_of(filters)
    counts, energy = layer.counts(block), layer.responses(filters, block)
    energy *= np.float32(1 / TAILS)
    energy = np.log1p(energy, out=energy).reshape(*gains.shape, *counts.shape)
    energy = energy.sum(1) if gains.shape[1] > 1 else energy[:, 0]
    energy *= (TAILS + counts) / -2
    energy += np.multiply.outer(np.log(gains).sum(1).astype(np.float32), counts)
    return energy


def gains_of(filters: Filters) -> np.ndarray:
    """The reciprocal of the residuals' scale, (K, C)."""
    centres = np.flatnonzero(~filters.taps[:, 1:].any(1))
    return filters.weights.reshape(-1, len(centres), len(filters.taps) + 1)[:, range(len(centres)), centres]


def _terms(taps: np.ndarray) -> list[np.ndarray]:
    """The rows of a design that each channel's regression uses, the predicted one first."""
    near = np.abs(taps[:, 1:]).max(1) <= 1
    return [
        np.concatenate([np.flatnonzero(taps[:, 0] == c), np.flatnonzero(near & (taps[:, 0] < c)), [len(taps)]])
        for c in range(taps[:, 0].max() + 1)
    ]


def _student_fit(design: np.ndarray, prior: np.ndarray) -> np.ndarray:
    design = design.astype(float)
    stencil = _regression(design @ design.T + prior, design.shape[1])
    # The fewer the sites, the more a blemish among them matters, and the cheaper a step is.
    for _ in range(5 if design.shape[1] < _MOST_SITES / 2 else 2):
        weights = (TAILS + 1) / (TAILS + (stencil @ design) ** 2)
        weighted = design * np.sqrt(weights)
        # Dividing by the weights' sum, not the count, reaches the same fit sooner (Kent, Tyler and Vardi 1994).
        stencil = _regression(weighted @ weighted.T + prior, weights.sum())
    return stencil


def _regression(products: np.ndarray, count: float) -> np.ndarray:
    column = np.linalg.solve(products, np.eye(len(products))[0])
    return column * np.sqrt((count + _PRIOR_SITES) / column[0])
