"""How often the 95% interval for an image's phase fractions holds the truth, and whether stated errors are right."""

from collections import defaultdict

import numpy as np

import mottle
from benchmarks.support import specimens as made
from benchmarks.support.timing import print_table

SHAPES = {
    "Rounded": lambda r, shape, size: made.blobs(r, shape, size, r.integers(2, 5)),
    "Pores": lambda r, shape, size: made.foam(r, shape, size, r.uniform(0.05, 0.5)),
    "Polygons": lambda r, shape, size: made.polygons(r, shape, size, r.integers(2, 5)),
    "Spheres": lambda r, shape, size: made.spheres(r, shape, size, r.integers(2, 4)),
    "Cracks": made.cracks,
    "Fibres": made.fibres,
}


def random_picture(rng, shape_name, shape):
    """Feature size, blur, noise and shading are all drawn at random."""
    blur, flat = rng.choice([0, 0, 0.5, 0.8, 1.2, 1.8]), len(shape) == 2
    fine = 3 if flat and blur and shape[0] < 500 else 1
    structure = SHAPES[shape_name](rng, tuple(fine * n for n in shape), rng.uniform(3, 6) * fine * max(blur, 1))
    kind = rng.choice(["white", "white", "grainy", "poisson", "ct" if flat else "white"])
    noise = rng.uniform(0.08, 0.55 if kind == "white" else 0.3)
    return made.picture(structure, rng, noise, fine=fine, blur=blur, kind=kind, shading=rng.choice([0, 0, 0.12]))


def cases(rng):
    for name in SHAPES:
        for _ in range(30):
            yield f"{name}, 128² to 320²", random_picture(rng, name, (rng.choice([128, 192, 320]),) * 2)
    for name in ["Rounded", "Pores", "Polygons", "Spheres"] * 5:
        yield "3D, 48³", random_picture(rng, name, (48,) * 3)
    for name in ["Rounded", "Pores", "Polygons", "Spheres"] * 3:
        yield "Large, 1024²", random_picture(rng, name, (1024,) * 2)


def run():
    found = defaultdict(list)
    for kind, specimen in cases(np.random.default_rng(2027)):
        result = mottle.segment(specimen.image, len(specimen.fractions), rng=0)
        estimate, truth = result.fractions, specimen.fractions
        held = np.mean((estimate.low <= truth) & (truth <= estimate.high))
        sizes = np.mean(estimate.high - estimate.low) / 2, np.mean(np.square(estimate.value - truth))
        for group in kind, "All":
            found[group].append((held, *sizes, 1 - result.probabilities.max(0).mean(), specimen.error(result.labels)))
    found["All"] = found.pop("All")

    def row(kind):
        held, half, square, stated, actual = np.mean(found[kind], 0)
        return (
            kind,
            len(found[kind]),
            f"{held:.0%}",
            f"{100 * half:.2f}",
            f"{100 * square**0.5:.2f}",
            f"{stated / actual:.2f}",
        )

    heading = "Images", "Count", "Held", "Half-width, points", "Rms error, points", "Stated / actual pixel error"
    print_table(heading, map(row, found))
