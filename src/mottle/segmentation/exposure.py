"""The gain and offset that bring a new image to the levels of a stored model."""

import numpy as np

from mottle.evidence.options import Options
from mottle.observation.shading import Shading
from mottle.segmentation import starts
from mottle.segmentation.model import Model
from mottle.segmentation.sketch import Points

_LEAST_GAIN = 0.25  # nats a pixel
_WIDEST_GAIN = 3


def match_exposure(points: Points, model: Model, options: Options, rng: np.random.Generator) -> Shading:
    """None is needed if the image's peaks lie at the model's levels, even if it lacks some of them."""
    cells, none = starts.gather(points.values, points.weights), Shading.none(model.levels.shape[1])
    if options.gains is False or not 1 < len(model.levels) <= len(cells.masses):
        return none
    best, height = none, starts.refine(cells, model.levels, move=False)[1] + _LEAST_GAIN
    stored = model.levels[np.argsort(model.levels[:, 0])]
    centred = stored - stored.mean(0)
    for mixture in starts.propose(cells, len(stored), rng):
        found = mixture.levels[np.argsort(mixture.levels[:, 0])]
        gain = np.sum(found * centred) / np.sum(centred**2)
        offset = found.mean(0) - gain * stored.mean(0)
        reached = starts.refine(cells, gain * stored + offset, move=False)[1]
        if 1 / _WIDEST_GAIN < gain < _WIDEST_GAIN and reached > height:
            best, height = Shading(0, np.full((len(offset), 1), gain - 1), offset[:, None]), reached + _LEAST_GAIN / 5
    return best
