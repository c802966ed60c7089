"""Generated images whose phases differ in more than grey, and a simulated person who paints them."""

import numpy as np
from scipy import ndimage


def regions(rng, shape, size, phases=3):
    """Labels from 1."""
    fields = ndimage.gaussian_filter(rng.standard_normal((phases, *shape)), (0, *[size] * len(shape)), mode="wrap")
    return (1 + fields.argmax(0)).astype(np.uint8)


def rock(seed=0, shape=(160, 192), size=12):
    """Dark pores, and two solids of one mean grey: a smooth one and a speckled one."""
    rng = np.random.default_rng(seed)
    truth, speckle = regions(rng, shape, size), ndimage.gaussian_filter(rng.standard_normal(shape), 1)
    clean = np.choose(truth - 1, [60, 150, 150 + 28 * speckle / speckle.std()])
    return rng.normal(ndimage.gaussian_filter(clean, 0.7), 5).astype(np.float32), truth


def dabs(truth, seed=0, count=4, radius=3):
    """Dabs on each phase, away from its borders."""
    rng, strokes = np.random.default_rng(seed), np.zeros_like(truth)
    for label in np.unique(truth[truth > 0]):
        depth, centres = ndimage.distance_transform_edt(truth == label), np.ones(truth.shape, bool)
        centres.flat[rng.choice(np.flatnonzero(depth >= np.median(depth[depth > 0])), count)] = False
        strokes[(ndimage.distance_transform_edt(centres) <= radius) & (truth == label)] = label
    return strokes


def corrected(strokes, labels, truth, count=6):
    """With more dabs, on the middles of the widest mistakes."""
    strokes, depth = strokes.copy(), ndimage.distance_transform_edt(np.pad(labels != truth, 1))[1:-1, 1:-1]
    for _ in range(count):
        if depth.max() > 1:
            centre = np.unravel_index(depth.argmax(), depth.shape)
            distance = np.linalg.norm(np.indices(truth.shape).T - centre, axis=-1).T
            strokes[(distance <= 3) & (truth == truth[centre])] = truth[centre]
            depth[distance <= 20] = 0
    return strokes


def error(labels, truth):
    return np.mean(labels[labels > 0] != truth[labels > 0])
