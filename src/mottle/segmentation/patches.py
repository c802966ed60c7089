"""The parts of large images on which the model is learned, so that learning costs the same at any size."""

from collections.abc import Sequence

import numpy as np

from mottle.core.lattice import Window
from mottle.segmentation.sketch import Points, window_about

_BUDGET = {2: 100_000, 3: 128_000}
_SIZE = {2: 128**2, 3: 40**3}
_CANDIDATES = 40


def choose_patches(
    shapes: Sequence[tuple[int, ...]], points: Sequence[Points], levels: np.ndarray, rng: np.random.Generator
) -> list[tuple[int, Window]]:
    """(image, window) pairs that together hold each of the grey `levels`, the rare ones above all."""
    budget = _BUDGET[len(shapes[0])]
    if sum(int(np.prod(shape)) for shape in shapes) <= 1.3 * budget:
        return [(image, tuple(map(slice, shape))) for image, shape in enumerate(shapes)]
    bins = [np.square(own.values - levels[..., None]).sum(1).argmin(0) for own in points]
    kinds, sizes = np.concatenate(bins), [len(own) for own in bins]
    chances = 1 / np.bincount(kinds)[kinds]
    drawn = rng.choice(len(kinds), _CANDIDATES, p=chances / chances.sum())
    images = np.repeat(range(len(sizes)), sizes)[drawn]
    seeds = zip(images.tolist(), drawn - np.cumsum([0, *sizes])[images], strict=True)
    candidates, contents = [], []
    for image, index in seeds:
        window = window_about([axis[index] for axis in points[image].pixels], shapes[image], _SIZE[len(shapes[0])])
        inside = np.all(
            [(at >= w.start) & (at < w.stop) for at, w in zip(points[image].pixels, window, strict=True)], 0
        )
        candidates.append((image, window))
        contents.append(np.bincount(bins[image][inside], minlength=len(levels)) / len(inside))
    chosen, held, worth = [], np.zeros(len(levels)), np.ones(len(candidates))
    while budget > 0 and worth.any():
        # The square root rewards what is not yet held.
        gains = np.sqrt(held + contents).sum(1) - np.sqrt(held).sum()
        best = int(np.argmax(worth * gains))
        image, window = candidates[best]
        chosen.append(candidates[best])
        held, budget = held + contents[best], budget - int(np.prod([w.stop - w.start for w in window]))
        worth *= [1 if other != image else (1 - _overlap(window, own)) ** 2 for other, own in candidates]
    return chosen


def _overlap(first: Window, second: Window) -> float:
    shares = (
        max(0, min(a.stop, b.stop) - max(a.start, b.start)) / (a.stop - a.start)
        for a, b in zip(first, second, strict=True)
    )
    return float(np.prod(list(shares)))
