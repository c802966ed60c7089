"""What is counted after a sweep."""

import numpy as np

from mottle.kernels.jit import helper
from mottle.kernels.records import OUTSIDE, Likelihood, Sites, State
from mottle.kernels.simd import (
    HALF,
    LANES,
    bits,
    convert,
    count_bits,
    load,
    load_half,
    repeat,
    repeat_half,
    store,
    total,
    view,
    where,
)
from mottle.kernels.sweep import Workspace

PIECE = 64 * LANES  # short enough to stay in the cache, and for float32 sums to keep their digits


@helper
def tally_band(sites: Sites, evidence: Likelihood, state: State, work: Workspace, band: int, moments: bool) -> None:
    """Add a band's labels to the counts and find its phase sizes; with `moments`, its residual sums too."""
    labels, found, levels, members = state.labels, state.moments, work.levels, work.members
    for phase in range(found.shape[1]):
        for column in range(found.shape[2]):
            found[band, phase, column] = 0
    for colour in range(sites.shifts.shape[1]):
        end = colour * sites.slots + sites.bands[band, 2]
        for start in range(colour * sites.slots + sites.bands[band, 1], end, PIECE):
            piece = range(start, min(start + PIECE, end), LANES)
            for phase in range(found.shape[1]):
                size = 0
                for at in piece:
                    member = load(labels, at) == phase
                    store(members, at - start, where(member, repeat(np.int8(-1)), 0))
                    if state.counts.size:
                        count = load(state.counts, phase * labels.size + at)
                        store(state.counts, phase * labels.size + at, where(member, count + 1, count))
                    size += count_bits(bits(member))
                found[band, phase, 0] += size
                for channel in range(levels.shape[1] if moments else 0):
                    sums = squares = repeat_half(np.float32(0))
                    for at in range(piece.start, piece.stop, HALF):
                        residual = load_half(evidence.data, channel * labels.size + at) - levels[phase, channel]
                        kept = convert(load_half(members, at - start), np.int32)
                        residual = view(view(residual, np.int32) & kept, np.float32)
                        sums, squares = sums + residual, squares + residual * residual
                    found[band, phase, 1 + 2 * channel] += total(sums)
                    found[band, phase, 2 + 2 * channel] += total(squares)


@helper
def agreeing_pairs(sites: Sites, labels: np.ndarray) -> int:
    """The pairs of the first shell that have one label."""
    pairs = 0
    for band in range(sites.bands.shape[0]):
        for colour in range(sites.shifts.shape[1]):
            first = colour * sites.slots
            for n in range(0, sites.shell_ends[0], 2):
                shift = sites.shifts[sites.bands[band, 0], colour, n]
                for at in range(first + sites.bands[band, 1], first + sites.bands[band, 2], LANES):
                    label = load(labels, at)
                    pairs += count_bits(bits((label == load(labels, at + shift)) & (label != OUTSIDE)))
    return pairs
