"""One full iteration on one core: every label, the tallies, and the draws of levels, noise and smoothness."""

import numpy as np

from benchmarks.support import specimens
from benchmarks.support.timing import print_table, seconds, uniform_seconds
from mottle.core.lattice import neighbour_shells
from mottle.engine import Chain, Target, parameters_of, priors_of

CASES = [
    *(((side, side), 3, 1) for side in (64, 512, 4096)),
    *(((512, 512), phases, 1) for phases in (2, 6, 16)),
    ((128, 128, 128), 3, 1),
    ((512, 512), 3, 10),
    ((128, 128, 128), 3, 6),
]


def iteration_seconds(shape, phases, reach):
    rng = np.random.default_rng(0)
    specimen = specimens.picture(specimens.blobs(rng, shape, 4, phases), rng, 0.8)
    shells, sites = neighbour_shells(len(shape), reach), specimen.truth.size
    start = parameters_of(1, np.eye(len(shells))[0], np.arange(phases)[:, None])
    # Any convex table costs the same to draw from, so a parabola stands in for the log partition function.
    table = [[0, 3], [0, 4.5 * 1.5 * sites], [0, 3 * 1.5 * sites]]
    priors = priors_of(start, level_sd=10, noise="pooled", smoothness=table)
    target = Target([np.ones(shape, bool)], shells, data=[specimen.image[None]])
    chain, iterations = Chain(target, [specimen.truth], start, rng, priors), 100_000_000 // sites
    return seconds(lambda: chain.advance(iterations)) / (iterations * sites)


def run():
    def row(shape, phases, reach):
        time, neighbours = iteration_seconds(shape, phases, reach), sum(map(len, neighbour_shells(len(shape), reach)))
        return "×".join(map(str, shape)), phases, 2 * neighbours, 1e9 * time, time / uniform_seconds()

    print_table(["Lattice", "Phases", "Neighbours", "ns a pixel", "NumPy uniforms a pixel"], (row(*c) for c in CASES))
