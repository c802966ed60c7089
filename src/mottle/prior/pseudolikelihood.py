"""The weights of the prior's shells, and the phases' shares, learned from labels by pseudo-likelihood."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import optimize

from mottle.core.lattice import Shell, edge_pixels
from mottle.kernels.records import OUTSIDE

_SAMPLED_SITE_PHASES = 24_000
_TOLERANCE = 0.05  # of a weight
_SOFTENING = 0.75  # at full strength the weights make a chain stick, and state too small an error
_RIDGE = 7.5e-4
_BIAS_RIDGE = 1e-2


@dataclass(frozen=True)
class Neighbourhoods:
    """A weighted sample of sites: each one's label, and its neighbours' labels counted by phase and shell."""

    labels: np.ndarray  # (n,)
    counts: np.ndarray  # (shell, K, n)
    weights: np.ndarray  # (n,): the number of sites that each stands for
    edges: int  # sites at an edge, sampled or not

    def log_conditionals(self, weights: np.ndarray, bias: np.ndarray) -> np.ndarray:
        """(K, n)"""
        scores = np.tensordot(weights, self.counts, 1) + bias[:, None]
        scores -= scores.max(0)
        return scores - np.log(np.exp(scores).sum(0))

    def log_likelihood(self, weights: np.ndarray, bias: np.ndarray) -> float:
        return float(self.weights @ self.log_conditionals(weights, bias)[self.labels, np.arange(len(self.labels))])


def sample_neighbourhoods(
    labels: Sequence[np.ndarray], shells: Sequence[Shell], phases: int, rng: np.random.Generator
) -> Neighbourhoods:
    """Sites at edges say most about the weights, so they get half the sample however rare they are."""
    halves = np.array([offset for shell in shells for offset in shell])
    offsets = np.concatenate([halves, -halves])
    membership = np.tile(np.repeat(np.eye(len(shells), dtype=np.float32), list(map(len, shells)), axis=1), 2)
    quota = max(_SAMPLED_SITE_PHASES // (2 * phases * len(labels)), 20)
    centres, around, weights, at_edges = [], [], [], 0
    for image in labels:
        reach = np.abs(halves).max()
        padded = np.pad(image, reach, constant_values=OUTSIDE)
        inside, edges = padded != OUTSIDE, np.pad(edge_pixels(image), reach)
        at_edges += int(np.count_nonzero(inside & edges))
        for stratum in np.flatnonzero(inside & edges), np.flatnonzero(inside & ~edges):
            sites = stratum if stratum.size <= quota else stratum[rng.integers(stratum.size, size=quota)]
            centres.append(padded.take(sites))
            around.append(padded.take((offsets @ padded.strides)[:, None] + sites))
            weights.append(np.full(sites.size, stratum.size / max(sites.size, 1)))
    neighbours = np.concatenate(around, axis=1)
    counts = np.stack([membership @ (neighbours == phase).astype(np.float32) for phase in range(phases)], axis=1)
    return Neighbourhoods(np.concatenate(centres), counts.astype(float), np.concatenate(weights), at_edges)


def fit_weights(sample: Neighbourhoods) -> tuple[np.ndarray, np.ndarray]:
    """The shells' weights and the phases' biases at the maximum of the penalised pseudo-likelihood.

    Smooth labels can be predicted perfectly, so the penalty grows with the edges rather than fading.
    """
    shells, phases, _ = sample.counts.shape
    sizes = sample.counts.sum(1).max(1)
    stiffness = 1 + sample.edges * np.append(_RIDGE * sizes, np.full(phases, _BIAS_RIDGE))
    stiffness[0] *= 0.3

    @lru_cache(1)  # SciPy asks for the gradient and the Hessian apart
    def derivatives(*point: float) -> tuple[np.ndarray, np.ndarray]:
        return _derivatives(sample, *np.split(np.array(point), [shells]))

    point = optimize.minimize(
        lambda point: stiffness @ point**2 / 2 - sample.log_likelihood(point[:shells], point[shells:]),
        np.eye(shells + phases)[0],
        method="trust-exact",
        jac=lambda point: stiffness * point - derivatives(*point)[0],
        hess=lambda point: np.diag(stiffness) + derivatives(*point)[1],
        tol=_TOLERANCE * stiffness.min(),
    ).x
    return point[:shells], point[shells:]


def prior_of_shapes(
    labels: Sequence[np.ndarray], shells: Sequence[Shell], classes: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """The weights and biases that suit these labels."""
    weights, bias = fit_weights(sample_neighbourhoods(labels, shells, classes, rng))
    return _SOFTENING * weights, _SOFTENING * bias


def _derivatives(sample: Neighbourhoods, weights: np.ndarray, bias: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    chances = np.exp(sample.log_conditionals(weights, bias))
    expected = chances * sample.weights
    centred = sample.counts - np.einsum("skn,kn->sn", sample.counts, chances)[:, None]
    of_label = centred[:, sample.labels, np.arange(len(sample.labels))]
    shares = np.bincount(sample.labels, sample.weights, len(bias)) - expected.sum(1)
    weighted = centred * expected
    between = weighted.sum(2)
    of_shells = weighted.reshape(len(weights), -1) @ centred.reshape(len(weights), -1).T
    of_phases = np.diag(expected.sum(1)) - expected @ chances.T
    return np.concatenate([of_label @ sample.weights, shares]), np.block([[of_shells, between], [between.T, of_phases]])
