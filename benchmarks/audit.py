"""How often an audit's 95% intervals hold the truth, which answers its points, on maps of any quality."""

from collections import defaultdict
from dataclasses import replace

import numpy as np
from scipy import ndimage

import mottle
from benchmarks.support import specimens as made
from benchmarks.support.timing import print_table

IMAGES, AUDITS, BATCH = 12, 20, 50
SHAPE = (192, 192)


def segmented(structure, rng, noise):
    picture = made.picture(structure, rng, noise, blur=1.0)
    return mottle.segment(picture.image, int(structure.max()) + 1, rng=0)


def with_labels(result, labels):
    """A map that is sure of itself."""
    probabilities = np.array([labels == phase.label for phase in result.phases], np.float32)
    return replace(result, labels=labels.astype(np.uint8), probabilities=probabilities, audits=[])


def cases(rng):
    """A result, the truth, and what the user answers, both as labels."""
    for index in range(IMAGES):
        structure = [made.blobs, made.foam, made.polygons][index % 3](rng, SHAPE, rng.uniform(3, 6))
        good, truth = segmented(structure, rng, 0.25), structure + 1
        noisy = made.picture(structure, rng, 0.5, blur=1.0, shading=0.3).image
        thresholded = with_labels(good, 1 + ndimage.gaussian_filter(noisy, 1).round().clip(0, structure.max()))
        yield "Good: mottle's own", good, truth, truth
        yield (
            "Poor: a threshold on a noisy, shaded image",
            replace(thresholded, image=mottle.Image(noisy)),
            truth,
            truth,
        )
        swollen = np.where(ndimage.binary_dilation(truth == 1, iterations=2), 1, good.labels)
        yield "Poor: one phase swollen by 2 pixels", with_labels(good, swollen), truth, truth
        yield "Wrong: upside down", with_labels(good, good.labels[::-1]), truth, truth
        yield "Wrong: labels exchanged", with_labels(good, good.labels % truth.max() + 1), truth, truth
        yield "Wrong: all one phase", with_labels(good, np.ones_like(truth)), truth, truth
        unseen = np.where(made.foam(rng, SHAPE, 3, rng.uniform(0.01, 0.1)), truth, truth % truth.max() + 1)
        yield "Good, but 1 to 10% is another phase of the same grey", good, unseen, unseen
        border = ndimage.maximum_filter(truth, 2) != ndimage.minimum_filter(truth, 2)
        yield (
            'Good; "cannot tell" on a third of the borders',
            good,
            truth,
            truth * ~(border & (rng.random(SHAPE) < 1 / 3)),
        )

        structure = made.foam(rng, SHAPE, 2, rng.uniform(0.005, 0.03))
        rare, truth = segmented(structure, rng, 0.2), structure + 1
        yield "Rare phase, 0.5 to 3%: mottle's own", rare, truth, truth
        eroded = np.where(ndimage.binary_erosion(truth == 1), 1, 2)
        yield "Rare phase: eroded by a pixel", with_labels(rare, eroded), truth, truth
        yield "Rare phase: missed altogether", with_labels(rare, np.full_like(truth, 2)), truth, truth


def run(seed=2029):
    rng, found = np.random.default_rng(seed), defaultdict(list)
    for kind, result, truth, answers in cases(rng):
        wanted = np.bincount(truth.ravel())[1:] / truth.size
        for _ in range(AUDITS):
            audit, held = result.audit(rng=rng), []
            for _ in range(4):
                audit.tell(answers[tuple(audit.ask(BATCH).T)])
                estimate = audit.fractions
                held.append(np.mean((estimate.low <= wanted) & (wanted <= estimate.high)))
            half = np.mean(estimate.high - estimate.low) / 2
            worth = 1.96**2 * np.mean(wanted * (1 - wanted)) / half**2
            found[kind].append((np.mean(result.labels != truth), held[0], held[-1], half, worth))
    found["All"] = [entry for entries in found.values() for entry in entries]

    def row(kind):
        (error, early, held, _, _), (*_, half, worth) = np.mean(found[kind], 0), np.median(found[kind], 0)
        return kind, f"{error:.1%}", f"{early:.0%}", f"{held:.0%}", f"{100 * half:.1f}", f"{round(worth, -1):.0f}"

    heading = (
        "Map",
        "Pixels wrong",
        "Held at 50 points",
        "Held at 200",
        "Half-width, points",
        "Random points as precise",
    )
    print_table(heading, map(row, found))
