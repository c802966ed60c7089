"""How often the 95% interval for an image's phase fractions holds the truth, and whether stated errors are right."""

from collections import defaultdict

import numpy as np

import mottle
from benchmarks.support.micrographs import STRUCTURES, flawed, ideal, uneven
from benchmarks.support.timing import print_table


def cases(rng):
    for kind in STRUCTURES:
        for _ in range(30):
            yield kind, ideal(rng, kind, (rng.choice([128, 192]),) * 2)
    for kind in ["Pores", "Polygons", "Spheres"] * 7:
        yield "3D, 48³", ideal(rng, kind, (48,) * 3)
    for kind in ["Pores", "Polygons", "Spheres"] * 4:
        yield "Large, 1024²", ideal(rng, kind, (1024,) * 2)
    for kind in list(STRUCTURES) * 2:
        yield "Uneven", uneven(rng, kind, (160,) * 2)
    for kind in list(STRUCTURES) * 4:
        yield "With flaws, 256²", flawed(rng, kind, (256,) * 2)


def run(seed=2027):
    found = defaultdict(list)
    for kind, specimen in cases(np.random.default_rng(seed)):
        result = mottle.segment(specimen.image, len(specimen.fractions), rng=0)
        specimen = specimen.numbered_as(result.labels, result.fractions.value)
        estimate, truth = result.fractions, specimen.fractions
        held = np.mean((estimate.low <= truth) & (truth <= estimate.high))
        sizes = np.mean(estimate.high - estimate.low) / 2, np.mean(np.abs(estimate.value - truth))
        parts = [f"With flaws, and {result.verdict}"] * kind.startswith("With flaws")
        for group in kind, *parts, "All":
            found[group].append((held, *sizes, 1 - result.probabilities.max(0).mean(), specimen.error(result.labels)))
    found["All"] = found.pop("All")

    def row(kind):
        held, _, _, stated, actual = np.mean(found[kind], 0)
        half, miss = np.median(found[kind], 0)[1:3]
        return (
            kind,
            len(found[kind]),
            f"{held:.0%}",
            f"{100 * half:.2f}",
            f"{100 * miss:.2f}",
            f"{stated / actual:.2f}",
        )

    heading = "Images", "Count", "Held", "Half-width, points", "Miss, points", "Stated / actual pixel error"
    print_table(heading, map(row, found))
