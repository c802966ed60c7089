"""The Gibbs update of the labels, a vector of sites at a time."""

from typing import Any, NamedTuple

import numpy as np

from mottle.kernels.jit import helper
from mottle.kernels.records import OUTSIDE, REST, STENCIL_ROW, WHOLE, Likelihood, Sites, State
from mottle.kernels.simd import (
    FRACTION,
    HALF,
    LANES,
    ONE,
    bits,
    convert,
    gatherer,
    join,
    load,
    load_half,
    loader,
    lowest_bit,
    prefetch,
    repeat,
    repeat_half,
    store,
    view,
    where,
)
from mottle.kernels.xoshiro import next_words, seed_stream

PER_NAT = float(2**23 * np.log2(np.e))  # a score is a log weight in units of 2**-23 bits
MOST_VOTES = 32_000  # the range of int16, less room for rounding each neighbour's votes up
_load_row, _gather_half = loader(STENCIL_ROW), gatherer(HALF)


class Workspace(NamedTuple):
    """The parameters as the sweep wants them, and room for one vector of sites. Unmarked arrays are float32."""

    vote: np.ndarray  # (1,): the score of one vote
    votes_by_shell: np.ndarray  # int16 (shell,): what a neighbour casts for its own phase
    constants: np.ndarray  # (image, K)
    levels: np.ndarray  # (K, C)
    scales: np.ndarray  # (K, C): what makes the square of a residual a score
    stream: np.ndarray  # uint32 (LANES,)
    before: np.ndarray  # uint8, at least (LANES,)
    values: np.ndarray  # (C, LANES)
    scores: np.ndarray  # (K, LANES)
    members: np.ndarray  # int8 (tally.PIECE,)
    votes: np.ndarray  # int16, at least (K, LANES): over those for the first phase, whose row stays 0


@helper
def maximum(first: Any, second: Any) -> Any:
    return where(first > second, first, second)


@helper
def weight_of(score: Any) -> Any:
    """exp(score / PER_NAT), for score <= 0, to 3 parts in 10**6. The coefficients are a minimax fit on [1, 2]."""
    fixed = convert(maximum(score, -60 * 2.0**23), np.uint32)  # its fields are those of a float32
    m = view((fixed & FRACTION) | ONE, np.float32)
    series = (((m * 0.013534168 - 0.0021252058) * m + 0.16661336) * m + 0.31201606) * m + 0.50996421
    return view(view(series, np.uint32) + (fixed & ~FRACTION), np.float32)


@helper
def _count_votes(sites: Sites, ballots: np.ndarray, work: Workspace, place: Any) -> None:
    image, colour, at = place
    shifts = sites.shifts[image, colour]
    for phase in range(1, work.scores.shape[0]):
        votes, n, here = repeat(np.int16(0)), np.uint64(0), (phase - 1) * ballots.shape[1] + at
        for shell in range(sites.shell_ends.size):
            lead = repeat(np.int8(0))
            while True:
                lead += load(ballots, here + shifts[n]) + load(ballots, here + shifts[n + np.uint64(1)])
                n += np.uint64(2)
                if n >= np.uint64(sites.shell_ends[shell]):
                    break
            votes += convert(lead, np.int16) * work.votes_by_shell[shell]
        store(work.votes, phase * LANES, votes)


@helper
def _score_phases(evidence: Likelihood, work: Workspace, image: int, at: int, half: int) -> Any:
    """Fill half of `work.scores`, and return the best."""
    best, scores = repeat_half(np.float32(-np.inf)), work.scores
    for phase in range(scores.shape[0]):
        votes = convert(load_half(work.votes, phase * LANES + half), np.float32)
        score = votes * work.vote[0] + work.constants[image, phase]
        for channel in range(work.values.shape[0]):
            scale = work.scales[phase, channel]
            residual = load_half(work.values, channel * LANES + half) * scale - work.levels[phase, channel] * scale
            score -= residual * residual
        if evidence.field.shape[0]:
            score += load_half(evidence.field, phase * evidence.field.shape[1] + at + half) * PER_NAT
        store(scores, phase * LANES + half, score)
        best = maximum(score, best)
    return best


@helper
def _sum_weights(scores: np.ndarray, best: Any, half: int) -> Any:
    """Replace the scores by the running sum of their weights over the best one's, and return the total."""
    running = repeat_half(np.float32(0))
    for phase in range(scores.shape[0]):
        running += weight_of(load_half(scores, phase * LANES + half) - best)
        store(scores, phase * LANES + half, running)
    return running


@helper
def _draw_phases(sites: Sites, state: State, work: Workspace, total: Any, at: int, half: int) -> None:
    words = next_words(work.stream)
    target, drawn = convert((words >> 8) | 1, np.float32) * (total * 2.0**-24), repeat_half(np.uint32(0))
    for phase in range(work.scores.shape[0] - 1):
        drawn = where(target > load_half(work.scores, phase * LANES + half), drawn + 1, drawn)
    free, before = load_half(sites.free, at) != 0, load_half(state.labels, at)
    after = where(free, convert(drawn, np.uint8), before)
    store(state.labels, at, after)
    against = where(after == 0, repeat_half(np.int8(-1)), 0)
    for row in range(state.ballots.shape[0]):
        store(state.ballots, row * state.labels.size + at, where(after == row + 1, against + 1, against))
    for phase in range(state.chances.shape[0]):
        # Fourteen more bits are rounded off at random, which leaves no bias in a small chance.
        fine = convert(load_half(work.scores, phase * LANES + half) / total * (WHOLE * 2.0**14), np.uint32)
        chance, place = convert((fine + (words >> 18)) >> 14, np.uint16), phase * state.labels.size + at
        store(state.chances, place, load_half(state.chances, place) + chance)


@helper
def _spread_change(evidence: Likelihood, image: int, site: int, change: float) -> None:
    """Tell the sites that share pixels with `site` that its level changed."""
    shifts = evidence.stencil_shifts[image]
    for row in range(evidence.stencil.shape[0]):
        at = site + shifts[row]
        store(evidence.data, at, _load_row(evidence.data, at) - _load_row(evidence.stencil, row * STENCIL_ROW) * change)


@helper
def _prefetch_next_run(sites: Sites, evidence: Likelihood, state: State, at: int) -> None:
    """Each colour of each array is a stream, and there are more than the processor can follow."""
    size = state.labels.size
    prefetch(state.labels, at)
    prefetch(sites.free, at)
    for row in range(state.ballots.shape[0]):
        prefetch(state.ballots, row * size + at + sites.reach)
    for row in range(state.chances.shape[0]):
        for half in range(0, LANES, HALF):
            prefetch(state.chances, row * size + at + half)
    for row in range(evidence.field.shape[0]):
        _prefetch_floats(evidence.field, row * size + at)


@helper
def _prefetch_floats(array: np.ndarray, at: int) -> None:
    for quarter in range(0, LANES, LANES // 4):
        prefetch(array, at + quarter)


@helper
def _fetch_values(sites: Sites, evidence: Likelihood, work: Workspace, place: Any, flat: int) -> None:
    (image, colour, at), colours, data = place, sites.shifts.shape[1], evidence.data
    shifts = evidence.stencil_shifts[image]
    for channel in range(work.values.shape[0]):
        first = channel * data.shape[1]
        if shifts.size:
            # Each colour asks for its share of a later run, in the farthest planes that a change is spread to.
            ahead = first + flat + 2 * sites.run * colours + colour * (LANES - 1)
            _prefetch_floats(data, ahead + shifts[0])
            _prefetch_floats(data, ahead + shifts[shifts.size - 1])
            for half in range(0, LANES, HALF):
                store(work.values, channel * LANES + half, _gather_half(data, first + flat + half * colours, colours))
        else:
            _prefetch_floats(data, first + at + sites.run)
            store(work.values, channel * LANES, load(data, first + at))


@helper
def _update(sites: Sites, evidence: Likelihood, state: State, work: Workspace, place: Any) -> None:
    image, colour, at = place
    labels, colours = state.labels, sites.shifts.shape[1]
    before = load(labels, at)
    if not bits(before != OUTSIDE):
        return
    flat = (at - colour * sites.slots) * colours + colour
    if colours > 2:
        _prefetch_next_run(sites, evidence, state, at + sites.run)
    _fetch_values(sites, evidence, work, place, flat)
    _count_votes(sites, state.ballots, work, place)
    store(work.before, 0, before)

    # Each stage waits on the last, so the two halves take turns to keep the processor busy.
    best = _score_phases(evidence, work, image, at, 0), _score_phases(evidence, work, image, at, HALF)
    totals = _sum_weights(work.scores, best[0], 0), _sum_weights(work.scores, best[1], HALF)
    if state.calm:
        doubtful = bits(join(totals[0], totals[1]) > 1 + state.calm) & bits(load(sites.free, at) != 0)
        state.resting[at // LANES] = not doubtful
    _draw_phases(sites, state, work, totals[0], at, 0)
    _draw_phases(sites, state, work, totals[1], at + HALF, HALF)

    if evidence.stencil.shape[0]:
        changed = bits(load(labels, at) != load(work.before, 0))
        while changed:
            lane = np.uint64(lowest_bit(changed))
            changed &= changed - 1
            now, then = labels[np.uint64(at) + lane], work.before[lane]
            for channel in range(work.values.shape[0]):
                site = channel * labels.size + flat + np.int64(lane) * colours
                _spread_change(evidence, image, site, work.levels[now, channel] - work.levels[then, channel])


@helper
def _rest(state: State, at: int) -> None:
    """A label that is left alone is a draw from the posterior too, so it can stand in for its chances."""
    labels, whole = convert(load(state.labels, at), np.uint16), repeat(np.uint16(WHOLE))
    for phase in range(state.chances.shape[0]):
        place = phase * state.labels.size + at
        sums = load(state.chances, place)
        store(state.chances, place, where(labels > phase, sums, sums + whole))


@helper
def sweep_band(sites: Sites, evidence: Likelihood, state: State, work: Workspace, band: int, step: int) -> None:
    """Redraw each free label of a band once, unless it is resting.

    A strip is taken through all the band's planes before the next, so that its neighbours stay in the cache.
    """
    image, start, end = sites.bands[band, 0], sites.bands[band, 1], sites.bands[band, 2]
    plane, wake = sites.planes[image], (step + 1) % REST == 0
    seed_stream(work.stream, band, step, state.key)
    for strip in range(0, plane, sites.run):
        for run in range(start + strip, end, plane):
            stop = min(run + min(sites.run, plane - strip), end)
            for colour in range(sites.shifts.shape[1]):
                for at in range(colour * sites.slots + run, colour * sites.slots + stop, LANES):
                    if wake or not state.resting[at // LANES]:
                        _update(sites, evidence, state, work, (image, colour, at))
                    else:
                        _rest(state, at)
