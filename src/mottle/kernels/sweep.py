"""The Gibbs update of the labels, a vector of sites at a time. Log weights are in base 2 here."""

from typing import Any, NamedTuple

import numpy as np

from mottle.kernels.compiling import helper
from mottle.kernels.philox import uniforms
from mottle.kernels.records import STENCIL_ROW, Likelihood, Sites, State
from mottle.kernels.simd import LANES, bits, convert, load, loader, lowest_bit, repeat, store, view, where

LOG2_E = float(np.log2(np.e))
_ROUNDER = 1.5 * 2**23  # adding this to a float32 leaves its nearest integer in the low bits
_load_row = loader(STENCIL_ROW)


class Workspace(NamedTuple):
    """The parameters as the sweep wants them, and room for one vector of sites. All float32 but `before`."""

    weights: np.ndarray  # (shell,)
    constants: np.ndarray  # (image, K)
    levels: np.ndarray  # (K, C)
    curvatures: np.ndarray  # (K, C)
    values: np.ndarray  # (C, LANES)
    scores: np.ndarray  # (K, LANES)
    before: np.ndarray  # uint8 (LANES,)


@helper
def maximum(first: Any, second: Any) -> Any:
    return where(first > second, first, second)


@helper
def exp2(x: Any) -> Any:
    """For x <= 0, to 2 parts in 10**7. The coefficients are a least-squares fit on [-1/2, 1/2]."""
    x = maximum(x, -60.0)
    rounded = x + _ROUNDER
    f = x - (rounded - _ROUNDER)
    series = ((((f * 0.0013266980 + 0.0096754694) * f + 0.055507427) * f + 0.24022122) * f + 0.69314695) * f + 1.0
    return view(view(series, np.uint32) + (view(rounded, np.uint32) << 23), np.float32)


@helper
def _score_phases(sites: Sites, evidence: Likelihood, labels: Any, work: Workspace, place: Any) -> Any:
    """Fill `work.scores` with each phase's log weight, and return the greatest."""
    image, colour, at = place
    best = repeat(np.float32(-np.inf))
    for phase in range(work.scores.shape[0]):
        score = repeat(work.constants[image, phase])
        n = 0
        for shell in range(sites.shell_ends.size):
            agreeing = repeat(np.uint8(0))
            while n < sites.shell_ends[shell]:
                for side in range(2):
                    neighbours = load(labels, at + sites.shifts[image, colour, np.uint64(n + side)])
                    agreeing = where(neighbours == phase, agreeing + 1, agreeing)
                n += 2
            score += convert(agreeing, np.float32) * work.weights[shell]
        for channel in range(work.values.shape[0]):
            residual = load(work.values, channel * LANES) - work.levels[phase, channel]
            score += residual * residual * work.curvatures[phase, channel]
        if evidence.field.shape[0]:
            score += load(evidence.field, phase * labels.size + at) * LOG2_E
        store(work.scores, phase * LANES, score)
        best = maximum(score, best)
    return best


@helper
def _draw_phases(scores: Any, best: Any, uniform: Any) -> Any:
    running = repeat(np.float32(0))
    for phase in range(scores.shape[0]):
        running += exp2(load(scores, phase * LANES) - best)
        store(scores, phase * LANES, running)
    target = uniform * running
    drawn = repeat(np.uint8(0))
    for phase in range(scores.shape[0] - 1):
        drawn = where(target > load(scores, phase * LANES), drawn + 1, drawn)
    return drawn


@helper
def _spread_change(evidence: Likelihood, image: int, site: int, change: float) -> None:
    """Tell the sites that share pixels with `site` that its level changed."""
    for row in range(evidence.stencil.shape[0]):
        at = site + evidence.stencil_shifts[image, row]
        store(evidence.data, at, _load_row(evidence.data, at) - _load_row(evidence.stencil, row * STENCIL_ROW) * change)


@helper
def _update(sites: Sites, evidence: Likelihood, state: State, work: Workspace, place: Any, step: int) -> None:
    image, colour, at = place
    free = load(sites.free, at) != 0
    if not bits(free):
        return
    labels, colours, coupled = state.labels, sites.shifts.shape[1], evidence.stencil.shape[0] > 0
    flat = (at - colour * sites.slots) * colours + colour
    for channel in range(work.values.shape[0]):
        if coupled:
            for lane in range(LANES):
                work.values[channel, lane] = evidence.data[channel, np.uint64(flat + lane * colours)]
        else:
            store(work.values, channel * LANES, load(evidence.data, channel * labels.size + at))

    uniform = uniforms(at, step, state.key)
    best = _score_phases(sites, evidence, labels, work, place)
    before = load(labels, at)
    after = where(free, _draw_phases(work.scores, best, uniform), before)
    store(labels, at, after)

    if coupled:
        store(work.before, 0, before)
        changed = bits(after != before)
        while changed:
            lane = lowest_bit(changed)
            changed &= changed - 1
            for channel in range(work.values.shape[0]):
                change = work.levels[labels[at + lane], channel] - work.levels[work.before[lane], channel]
                _spread_change(evidence, image, channel * labels.size + flat + lane * colours, change)


@helper
def sweep_band(sites: Sites, evidence: Likelihood, state: State, work: Workspace, band: int, step: int) -> None:
    """Redraw each free label of a band once."""
    image, start, end = sites.bands[band, 0], sites.bands[band, 1], sites.bands[band, 2]
    for run in range(start, end, sites.run):
        for colour in range(sites.shifts.shape[1]):
            for slot in range(run, min(run + sites.run, end), LANES):
                _update(sites, evidence, state, work, (image, colour, colour * sites.slots + slot), step)
