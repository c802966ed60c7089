"""Numbers that say how well a reading suits an image, whatever its scale, channels and number of phases."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from mottle.core.clustering import squared_distances
from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels, thinned
from mottle.evidence.grey.histogram import gaps
from mottle.evidence.grey.mean_field import STEP_OVER_SLOPE, Appearance, Relief
from mottle.evidence.posterior import Labels
from mottle.kernels.records import OUTSIDE

_SAMPLE = 25_000
_CLEAR_EDGES = 2, 3.5  # median slopes
_NEAR = 0.05  # the density of border, in edge widths, that counts as near one


class _Pixels:
    """A sample of the pixels under a reading. `near` ones lie within about two edge widths of a `border`."""

    def __init__(self, reliefs: Sequence[Relief], labels: Labels, look: Appearance) -> None:
        borders = [edge_pixels(found) & ~edge_pixels(found == OUTSIDE) for found in labels]
        densities = [blurred(border, np.square(look.edge_width / look.steps)) for border in borders]
        maps = labels, borders, densities, [relief.slope for relief in reliefs]
        members, border, density, slopes = (thinned([array[None] for array in arrays], _SAMPLE)[0] for arrays in maps)
        inside = members != OUTSIDE
        self.members, self.border, self.slopes = members[inside], border[inside], slopes[inside].astype(float)
        self.values = thinned([relief.smooth for relief in reliefs], _SAMPLE)[:, inside].astype(float)
        self.near, self.flat = density[inside] > _NEAR / look.edge_width, self.slopes <= np.median(self.slopes)
        self.counts = np.bincount(self.members, minlength=len(look.plateaus))
        self.stride = sum(found.size for found in labels) / len(members)

    def by_class(self, values: np.ndarray, where: np.ndarray | bool = True) -> np.ndarray:
        """The mean in each class that is present."""
        sums, counts = (
            np.bincount(self.members, weights * where, len(self.counts)) for weights in (values, np.ones(len(values)))
        )
        return (sums / (counts + 1))[self.counts > 0]


def reading_traits(reliefs: Sequence[Relief], labels: Labels, look: Appearance) -> np.ndarray | None:
    """None if the reading has no borders."""
    pixels = _Pixels(reliefs, labels, look)
    if not pixels.border.any() or pixels.border.all() or len(look.plateaus) == 1:
        return None
    return np.array([*_shapes(pixels, look), *_edges(pixels, look), *_greys(pixels, look)])


def _log(value: float, floor: float = 0.03) -> float:
    return float(np.log(max(value, 0) + floor))


def _shapes(pixels: _Pixels, look: Appearance) -> list[float]:
    shares = pixels.counts[pixels.counts > 0] / pixels.counts.sum()
    least_border = np.bincount(pixels.members, pixels.border, len(pixels.counts)).min() * pixels.stride
    return [
        np.log(len(pixels.counts)),
        np.log(look.edge_width),
        np.log(shares.min()),
        special.entr(shares).sum(),
        np.log(pixels.border.mean()),
        pixels.near.mean(),
        _log(least_border / look.edge_width ** (len(look.smoothing) - 1), 3),  # a few specks have little
        pixels.by_class(pixels.border).max() ** 2,  # a rim is all border
        _log(pixels.by_class(pixels.flat).min()),  # and is nowhere flat
    ]


def _edges(pixels: _Pixels, look: Appearance) -> list[float]:
    """Whether the borders lie on edges, and the edges on borders."""
    border, near = pixels.border, pixels.near
    slopes = pixels.slopes / (np.median(pixels.slopes) + 1e-3 * pixels.slopes.mean() + 1e-30)
    steepness = np.log(slopes + 0.3)
    found: list[float] = []
    for threshold in _CLEAR_EDGES:
        edges = 1 - 1 / (1 + (slopes / threshold) ** 6)
        found += edges[border].mean(), edges[near].sum() / (edges.sum() + 1), _log(np.mean(edges * ~near), 1e-3)
    steps = STEP_OVER_SLOPE * look.edge_width * pixels.slopes / (gaps(look.plateaus)[pixels.members] + 1e-9)
    return [
        *found,
        steepness[border].mean(),
        steepness[border].std(),
        np.quantile(steepness[border], 0.15),
        pixels.by_class(steepness, border).min(),
        np.log(steps[border] + 0.1).mean(),  # an edge that is higher than the gap between its classes skips a level
    ]


def _greys(pixels: _Pixels, look: Appearance) -> list[float]:
    """Whether each class keeps to its plateau, in units of the gap to the next."""
    members, near, flat = pixels.members, pixels.near, pixels.flat
    plateaus, values = look.plateaus @ look.whitening.T, look.whitening @ pixels.values
    gap, offsets = gaps(plateaus) + 1e-9, values - plateaus[members].T
    onward = plateaus[np.argsort(squared_distances(plateaus, plateaus), 1)[:, 1]] - plateaus
    toward = np.sum(offsets * (onward / gap[:, None] ** 2)[members].T, 0)
    distances, overshoots = np.linalg.norm(offsets, axis=0) / gap[members], np.clip(-toward, 0, 2)
    bulk = np.linalg.norm(np.ptp(np.quantile(pixels.values, [0.03, 0.97], axis=1), axis=0)) + 1e-9
    return [
        _log(min(gap.min(), 20), 0.1),
        _log(gaps(look.plateaus).min() / bulk, 0.02),
        _log(float(np.linalg.norm(np.ptp(look.plateaus, axis=0)) / bulk), 0.02),
        min(_log(bulk / (np.median(pixels.slopes) + 1e-9), 1), 5),
        *(_log(np.sum(distances * where) / (where.sum() + 1)) for where in (near, ~near, flat)),
        _log(pixels.by_class(distances, flat).max()),
        *(_log(pixels.by_class(overshoots, where).max()) for where in (near, ~near)),
        _log(np.mean(distances[near] > 0.7), 0.01),
        _log(np.mean(toward[flat] > 0.35), 0.005),  # flat places between two classes
        _log(np.mean(squared_distances(plateaus, values.T).argmin(0) != members), 0.01),
    ]
