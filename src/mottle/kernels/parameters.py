"""Draws of the continuous parameters given the labels."""

import math

import numpy as np

from mottle.kernels.jit import helper
from mottle.kernels.records import BY_PHASE, POOLED, Parameters, Priors


@helper
def draw_grey_levels(sums: np.ndarray, priors: Priors, parameters: Parameters, rng: np.random.Generator) -> None:
    """Levels given the variances, then variances given the levels. `sums` is `State.moments` over all bands."""
    levels, variances = parameters.levels, parameters.variances
    for channel in range(levels.shape[1]):
        all_sites = all_squares = 0.0
        for phase in range(levels.shape[0]):
            sites, residual, squares = sums[phase, 0], sums[phase, 1 + 2 * channel], sums[phase, 2 + 2 * channel]
            if priors.level_sd[phase, channel] > 0:
                known = 1 / (priors.level_sd[phase, channel] * priors.level_sd[phase, channel])
                precision = known + sites / variances[phase, channel]
                pull = known * (priors.level_mean[phase, channel] - levels[phase, channel])
                move = (pull + residual / variances[phase, channel]) / precision
                move += rng.standard_normal() / math.sqrt(precision)
                levels[phase, channel] += move
                squares += move * (sites * move - 2 * residual)
            all_sites, all_squares = all_sites + sites, all_squares + squares
            if priors.noise == BY_PHASE:
                variances[phase, channel] = _draw_variance(sites, squares, priors, channel, rng)
        if priors.noise == POOLED:
            variance = _draw_variance(all_sites, all_squares, priors, channel, rng)
            for phase in range(levels.shape[0]):
                variances[phase, channel] = variance


@helper
def _draw_variance(sites: float, squares: float, priors: Priors, channel: int, rng: np.random.Generator) -> float:
    # The floor keeps a variance finite when a vague prior meets an empty phase.
    gamma = max(rng.standard_gamma(priors.noise_shape + sites / 2), 1e-30)
    return (priors.noise_scale[channel] + max(squares, 0.0) / 2) / gamma


@helper
def _hermite(table: np.ndarray, x: float) -> float:
    low, high = 0, table.shape[1] - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if table[0, middle] <= x else (low, middle)
    width = table[0, high] - table[0, low]
    t, rise = (x - table[0, low]) / width, table[1, high] - table[1, low]
    left, right = width * table[2, low] - rise, width * table[2, high] - rise
    return table[1, low] + t * (rise + (1 - t) * ((1 - t) * left - t * right))


@helper
def draw_smoothness(beta: float, agreeing: int, table: np.ndarray, rng: np.random.Generator) -> float:
    """A slice-sampling step from `beta`. It shrinks from the whole range, so it needs no scale and no grid."""
    low, high = table[0, 0], table[0, table.shape[1] - 1]
    beta = min(max(beta, low), high)
    floor = beta * agreeing - _hermite(table, beta) + math.log(1 - rng.random())
    while high - low > 1e-12:
        proposal = low + (high - low) * rng.random()
        if proposal * agreeing - _hermite(table, proposal) >= floor:
            return proposal
        low, high = (proposal, high) if proposal < beta else (low, proposal)
    return beta
