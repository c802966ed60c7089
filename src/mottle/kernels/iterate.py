"""Whole iterations of a chain, with no return to the interpreter between them."""

import math

import numpy as np

from mottle.kernels.jit import helper, kernel
from mottle.kernels.parameters import draw_grey_levels, draw_smoothness
from mottle.kernels.records import FIXED, Likelihood, Parameters, Priors, Sites, State, Trace
from mottle.kernels.sweep import MOST_VOTES, PER_NAT, Workspace, sweep_band
from mottle.kernels.tally import agreeing_pairs, tally_band


@kernel
def iterate(
    model: tuple[Sites, Likelihood, Priors],
    chain: tuple[State, Parameters],
    scratch: tuple[Workspace, np.ndarray],
    trace: Trace,
    bands: np.ndarray,
    steps: tuple[int, int],
    rng: np.random.Generator,
) -> None:
    """For each step in a range, sweep `bands`; then, if `trace` has rows, draw the parameters and fill a row.

    Threads share an iteration by sweeping some bands each with an empty trace, before one call with no bands.
    """
    (sites, evidence, priors), (state, parameters), (work, sums) = model, chain, scratch
    moments = priors.noise != FIXED
    for sd in priors.level_sd.flat:
        moments |= sd > 0
    for step in range(steps[0], steps[1]):
        _prepare(sites, parameters, work)
        for band in bands:
            sweep_band(sites, evidence, state, work, band, step)
            tally_band(sites, evidence, state, work, band, moments)
        if trace.beta.size:
            row = step - steps[0]
            _add_bands(sites, state, sums, trace, row)
            draw_grey_levels(sums, priors, parameters, rng)
            if priors.smoothness.size:
                trace.agreeing[row] = agreeing = agreeing_pairs(sites, state.labels)
                parameters.weights[0] = draw_smoothness(parameters.weights[0], agreeing, priors.smoothness, rng)
            _record(parameters, trace, row)


@helper
def _prepare(sites: Sites, parameters: Parameters, work: Workspace) -> None:
    # The greatest weight is a whole number of votes, so that the weight of a lone shell is not rounded.
    greatest = total = 1e-30
    for shell in range(work.votes_by_shell.size):
        neighbours = sites.shell_ends[shell] - (sites.shell_ends[shell - 1] if shell else 0)
        greatest = max(greatest, abs(parameters.weights[shell]))
        total += neighbours * abs(parameters.weights[shell])
    vote = greatest / math.floor(MOST_VOTES * greatest / total)
    work.vote[0] = PER_NAT * vote
    for shell in range(work.votes_by_shell.size):
        work.votes_by_shell[shell] = math.floor(parameters.weights[shell] / vote + 0.5)
    for phase in range(work.levels.shape[0]):
        normaliser = 0.0
        for channel in range(work.levels.shape[1]):
            work.levels[phase, channel] = parameters.levels[phase, channel]
            work.scales[phase, channel] = math.sqrt(PER_NAT / (2 * parameters.variances[phase, channel]))
            normaliser += math.log(parameters.variances[phase, channel]) / 2
        for image in range(work.constants.shape[0]):
            work.constants[image, phase] = PER_NAT * (parameters.bias[image, phase] - normaliser)


@helper
def _add_bands(sites: Sites, state: State, sums: np.ndarray, trace: Trace, row: int) -> None:
    for phase in range(sums.shape[0]):
        for column in range(sums.shape[1]):
            sums[phase, column] = 0
        for band in range(sites.bands.shape[0]):
            trace.sizes[row, sites.bands[band, 0], phase] += state.moments[band, phase, 0]
            for column in range(sums.shape[1]):
                sums[phase, column] += state.moments[band, phase, column]


@helper
def _record(parameters: Parameters, trace: Trace, row: int) -> None:
    trace.beta[row] = parameters.weights[0]
    for phase in range(parameters.levels.shape[0]):
        for channel in range(parameters.levels.shape[1]):
            trace.levels[row, phase, channel] = parameters.levels[phase, channel]
            trace.variances[row, phase, channel] = parameters.variances[phase, channel]
