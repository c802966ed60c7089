"""From the experts' scores to each pixel's log weights, with the borders put on the image's edges.

The cells are labelled by mean field, under a Potts prior that is weak across an edge. In each round every class takes
a local grey level from its sure cells nearby, so that a border settles halfway between the levels on its two sides.
"""

from functools import reduce

import numpy as np

from mottle.core.clustering import one_hot, softmax
from mottle.core.lattice import Window, boxes
from mottle.core.pyramid import binned
from mottle.engine import Workers
from mottle.evidence.painted.committee import SHARPNESS, Committee
from mottle.evidence.painted.features import LEVELS, Features
from mottle.evidence.painted.grid import CELLS, PATCHES, PIXELS, Resolutions, diffused

# The log weight that a class gets from the experts, from its local level and from its neighbours, each at most.
_EXPERTS, _LEVELS, _NEIGHBOURS = 4.0, 2.3, 4.2
_FINE_GREY = 8.0  # in place of _EXPERTS at the pixels, where nothing else sees a thin feature
_KEPT = 0.6  # of the neighbours' weight, at the pixels: the sampler adds a prior of its own
_ROUNDS, _SWEEPS = 2, 2
_LEVEL_SD = 8  # pixels
_FAR = 0.01  # a share of the sure cells nearby that is too small to give a level
_TILE, _MARGIN = {2: 256, 3: 64}, {2: 20, 3: 10}  # in cells, and in pixels


def field_within(
    window: Window, committee: Committee, features: Features, painted: np.ndarray | None, workers: Workers, smooth: bool
) -> tuple[np.ndarray, np.ndarray]:
    """The log weights in a window, (K, *pixels), and the experts' own scores, (K, *cells), found a tile at a time.

    Unless they are to be `smooth`, the log weights owe nothing to the neighbours' labels.
    """
    grid, shape, cells = features.grid, features.grey.shape[1:], features.grid.window(window, CELLS)
    log_weights, scores = (
        np.empty((len(committee.shares), *(span.stop - span.start for span in part)), np.float32)
        for part in (window, cells)
    )

    def fill(part: Window) -> None:
        core = tuple(slice(c.start + p.start, c.start + p.stop) for c, p in zip(cells, part, strict=True))
        spans = zip(core, grid.pyramid.blocks[CELLS], window, strict=True)
        pixels = tuple(slice(max(c.start * step, w.start), min(c.stop * step, w.stop)) for c, step, w in spans)
        outer = grid.widened(pixels, _MARGIN[len(shape)], shape)
        strokes = None if painted is None else painted[outer]
        odds, found = _field(committee, features.part(outer), strokes, _within(pixels, outer), smooth)
        log_weights[:, *_within(pixels, window)] = odds
        scores[:, *part] = found[:, *_within(core, grid.window(outer, CELLS))]

    side = _TILE[2 if min(scores.shape[1:]) == 1 else len(shape)]
    workers.map(fill, [part for *_, part in boxes(scores.shape[1:], side, 0)])
    return log_weights, scores


def cell_chances(committee: Committee, features: Features) -> np.ndarray:
    """(K, *cells), with no pixel pinned."""
    cells = features.grid.coarser(committee.grey.projected(features.grey), PIXELS, CELLS)
    scores = _feature_scores(committee, features) + committee.weights["grey"] * committee.grey.scores(cells)
    return _mean_field(committee, features, cells, scores, None)[0]


def _field(
    committee: Committee, features: Features, painted: np.ndarray | None, core: Window, smooth: bool
) -> tuple[np.ndarray, np.ndarray]:
    grid, grey = features.grid, committee.grey.projected(features.grey)
    cells, others = grid.coarser(grey, PIXELS, CELLS), _feature_scores(committee, features)
    scores = others + committee.weights["grey"] * committee.grey.scores(cells)
    _, local, neighbours = _mean_field(committee, features, cells, scores, painted)

    # Only the grey levels are known more finely than the cells, so only they are asked again at the pixels.
    outer, bias = grid.widened(core, 4, grey.shape[1:]), committee.bias[:, *[None] * len(core)]
    grey, coarse = grey[:, *outer], _EXPERTS * others + bias + neighbours * np.float32(smooth * _KEPT)
    odds = _LEVELS * _nearness(
        grey, grid.finer(local[:, :, *grid.window(outer, PATCHES)], PATCHES, PIXELS, grey.shape[1:]), committee.shares
    )
    odds += grid.finer(coarse[:, *grid.window(outer, CELLS)], CELLS, PIXELS, grey.shape[1:])
    odds += np.float32(_FINE_GREY * committee.weights["grey"]) * committee.grey.scores(grey)
    return odds[:, *_within(core, outer)], scores


def _mean_field(
    committee: Committee, features: Features, cells: np.ndarray, scores: np.ndarray, painted: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """From the cells' greys and scores: their chances, the local levels, and the log weights due to neighbours."""
    grid, shape = features.grid, cells.shape[1:]
    fixed = _EXPERTS * scores + committee.bias[:, *[None] * len(shape)]
    if painted is not None:
        pins = binned(painted, grid.pyramid.blocks[CELLS], np.maximum)
        pinned = np.nonzero(pins)
        fixed[:, *pinned] += 30 * one_hot(pins[pinned] - np.uint8(1), len(scores))
    chances = softmax(SHARPNESS * grid.blur(scores, 1.5, CELLS))
    for _ in range(_ROUNDS):
        local = _local_levels(chances, cells, committee.grey.levels, grid)
        odds = fixed + _LEVELS * _nearness(cells, grid.finer(local, PATCHES, CELLS, shape), committee.prior)
        for _ in range(_SWEEPS):
            neighbours = _NEIGHBOURS * diffused(chances, features.links)
            chances = softmax(odds + neighbours)
    return chances, local, neighbours


def _feature_scores(committee: Committee, features: Features) -> np.ndarray:
    """Those of all but the grey expert, at the cells."""
    parts = [(LEVELS[name], committee.set_scores(name, features.sets[name])) for name in committee.experts]
    fine, coarse = (reduce(np.add, (part for at, part in parts if at == level)) for level in (CELLS, PATCHES))
    if committee.correction is not None:
        fine += committee.correction.scores(features.sets["detail"])
    return fine + features.grid.finer(coarse, PATCHES, CELLS, features.links.shape[1:])


def _local_levels(chances: np.ndarray, cells: np.ndarray, usual: np.ndarray, grid: Resolutions) -> np.ndarray:
    """At the patches, (K, D + 1, *shape): each class's level, and last its variance about that.

    Far from a class's sure cells it has its `usual` level, and the variance of the others.
    """
    sure = chances * np.square(grid.blur(chances, 1.6, CELLS))
    powers = np.concatenate([np.ones_like(cells[:1]), cells, np.square(cells).sum(0, keepdims=True)])
    means = grid.blur(grid.coarser(sure[:, None] * powers, CELLS, PATCHES), _LEVEL_SD, PATCHES)
    counts, sums, squares = means[:, :1], means[:, 1:-1], means[:, -1:]
    levels = (sums + _FAR * usual.astype(np.float32)[..., *[None] * (cells.ndim - 1)]) / (counts + _FAR)
    spread = np.maximum(squares + (levels * (counts * levels - 2 * sums)).sum(1, keepdims=True), 0)
    pooled = spread.sum(0) / (counts.sum(0) + 1e-6)
    return np.concatenate([levels, (spread + 2 * _FAR * pooled) / (counts + 2 * _FAR) + 2e-3], axis=1)


def _nearness(grey: np.ndarray, local: np.ndarray, prior: np.ndarray) -> np.ndarray:
    """The chance of each class from the prior and its local level, by Student's t with 3 degrees of freedom."""
    gaps, scales = local[:, :-1] - grey, 3 * local[:, -1]
    density = np.einsum("kd...,kd...->k...", gaps, gaps)
    density += scales
    np.divide(scales, np.square(density, out=density), out=density)
    density *= np.sqrt(scales, out=scales)
    density *= prior[:, *[None] * (grey.ndim - 1)]
    density /= density.sum(0)
    return density


def _within(inner: Window, outer: Window) -> Window:
    return tuple(slice(a.start - b.start, a.stop - b.start) for a, b in zip(inner, outer, strict=True))
