"""Labels under levels that vary from place to place, by mean-field inference.

Each class has a level of its own about every pixel: the mean of its sure pixels nearby, which shrinks to its plateau
where there are none. A pixel's evidence is heavy-tailed about those levels, so a border settles halfway up the edge
that is there. Classes also spread to their surroundings, but not across edges, which fills what only brightness would
cut.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.core.clustering import most_probable, squared_distances
from mottle.core.diffusion import Diffusion
from mottle.core.filters import Variances, blurred
from mottle.core.lattice import edge_pixels, pair_slices, thinned
from mottle.core.pyramid import binned, interpolated
from mottle.evidence.grey import constants
from mottle.evidence.grey.artefacts.stray import GreyRange
from mottle.evidence.grey.histogram import contrast, gaps
from mottle.evidence.grey.scan import Scan
from mottle.kernels.records import OUTSIDE

_ROUNDS, _SPREADS = 3, 2
_SAMPLE = 40_000
_SLAB = 2**16  # pixels whose scores stay in the cache
_WIDEST_EDGE = 8
_PRESENT = 0.05  # the least share of its surroundings that a class has, to count as near a pixel
_TAIL = 2.0  # nats, beyond which evidence grows only as the distance does
STEP_OVER_SLOPE = np.sqrt(2 * np.pi)  # the height of a blurred step, over its steepest slope and its width


@dataclass(frozen=True, eq=False)
class Appearance:
    """How the classes look in the smoothed image."""

    smoothing: tuple[float, ...]  # variances by axis
    plateaus: np.ndarray  # (class, C): the grey deep within each
    whitening: np.ndarray  # (C, C): makes the variation within the classes round, and of unit variance
    handicaps: np.ndarray  # (class,): log weights that move each threshold toward the class that varies less
    edge_width: float  # the standard deviation of a border's blur, smoothing included, along the finest axis
    roughness: tuple[float, ...]  # the median step between adjacent pixels, by axis
    noise: float  # the standard deviation of what the smoothing removes

    @property
    def steps(self) -> np.ndarray:
        """The length of a pixel along each axis, over the shortest."""
        return np.sqrt(max(self.smoothing) / np.array(self.smoothing))

    @property
    def margin(self) -> np.ndarray:
        """How far along each axis a cut is felt."""
        return np.ceil(constants.MEAN_FIELD.reach * self.edge_width / self.steps).astype(int)

    def keeping(self, classes: np.ndarray) -> "Appearance":
        return replace(self, plateaus=self.plateaus[classes], handicaps=self.handicaps[classes])


class Relief:
    """A scan's smoothed values, with its slopes and the edges at which a class stops spreading."""

    def __init__(self, scan: Scan, smoothing: Variances, levels: np.ndarray, noise: float) -> None:
        self.scan, self.mask, self.smoothing = scan, scan.mask, np.array(smoothing)
        self._values = GreyRange.of(levels, noise).winsorised(scan.values)
        self.smooth = blurred(self._values, smoothing, scan.mask)
        steps = np.sqrt(self.smoothing.max() / self.smoothing)
        self.slope = np.zeros(scan.mask.shape, np.float32)
        for axis, step in enumerate(steps):
            if scan.mask.shape[axis] > 1:
                self.slope += np.square(np.gradient(self.smooth, np.float32(step), axis=axis + 1)).sum(0)
        np.sqrt(self.slope, out=self.slope)

    def fine(self, fineness: float) -> np.ndarray:
        """Less smoothed, since the classes' spreading also averages."""
        return blurred(self._values, self.smoothing * fineness**2, self.mask)

    def rises(self, edge_width: float) -> list[np.ndarray]:
        """How far each pixel is from the next along each axis, at the scale of an edge; infinite across the mask's."""
        guide = blurred(self.smooth, self.smoothing / self.smoothing.max() * (edge_width / 2) ** 2, self.mask)
        found = []
        for offset in np.eye(self.mask.ndim, dtype=int).tolist():
            (first, second), rise = pair_slices(offset), np.full(self.mask.shape, np.inf, np.float32)
            squares = np.square(guide[:, *first] - guide[:, *second]).sum(0)
            np.sqrt(squares, out=rise[first], where=self.mask[first] & self.mask[second])
            found.append(rise)
        return found

    def nearest(self, levels: np.ndarray, owners: np.ndarray) -> np.ndarray:
        """Each pixel's nearest level, among those that strokes and prior maps allow."""
        return nearest_level(self.scan, self.smooth, levels, owners)


def level_scores(smooth: np.ndarray, levels: np.ndarray) -> np.ndarray:
    """Less half the squared distance to each level, in units of the contrast, but for what all levels share."""
    scaled = (levels / (contrast(levels) or 1) ** 2).astype(np.float32)
    scores = np.tensordot(scaled, smooth, 1)
    scores -= np.float32(0.5) * (scaled * levels.astype(np.float32)).sum(1).reshape(-1, *[1] * (smooth.ndim - 1))
    return scores


def nearest_level(scan: Scan, smooth: np.ndarray, levels: np.ndarray, owners: np.ndarray) -> np.ndarray:
    """With `OUTSIDE` beyond the mask."""
    labels, log_prior = np.full(scan.mask.shape, OUTSIDE, np.uint8), scan.log_prior(owners)
    rows = max(_SLAB // labels[0].size, 1)
    for slab in (slice(first, first + rows) for first in range(0, len(labels), rows)):
        scores = level_scores(smooth[:, slab], levels)
        if log_prior is not None:
            scores += log_prior[:, slab] / 10
        np.copyto(labels[slab], most_probable(scores), where=scan.mask[slab])
    return labels


class _Field:
    """The mean field of one relief. `scores` are the log weights of the classes, (class, *shape)."""

    def __init__(
        self,
        relief: Relief,
        labels: np.ndarray,
        look: Appearance,
        rises: list[np.ndarray],
        owners: np.ndarray,
        evenness: float = 0,
    ) -> None:
        self.relief, self.log_prior = relief, relief.scan.log_prior(owners)
        self.chances = np.equal.outer(np.arange(len(owners), dtype=np.uint8), labels).astype(np.float32)
        self.scores = self.nearby = self.chances
        tuning, steepest = constants.MEAN_FIELD, _span(look) / (STEP_OVER_SLOPE * look.edge_width)
        # Even phases have no uneven places to fill, so the smoothing takes over part of the spreading's work.
        self.cohesion = np.float32(tuning.cohesion * min(1 - evenness / 2, tuning.volume if labels.ndim == 3 else 1))
        self.fine = relief.fine(tuning.fineness + evenness * (1 - tuning.fineness) / 2)
        # An edge is a step that is high for this image's interiors, or is a fair part of a border's.
        scales = 1 / np.hypot(1 / (tuning.edge * np.array(look.roughness)), 1 / (tuning.stop * steepest * look.steps))
        links = zip(rises, scales.astype(np.float32), look.steps.astype(np.float32), strict=True)
        self.diffusion = Diffusion([np.exp(-np.square(rise / scale)) / step**2 for rise, scale, step in links])
        self.flatness = relief.mask / np.square(1 + np.float32(tuning.flatness / steepest**2) * np.square(relief.slope))

    def sure(self, look: Appearance) -> np.ndarray:
        """The weight of each pixel in each class's level: near 1 where it is flat and deep within the class."""
        depth = constants.MEAN_FIELD.depth * look.edge_width / look.steps
        self.nearby = blurred(self.chances, depth**2, self.relief.mask)
        weights = np.maximum(2 * self.nearby - 1, 0)
        for _ in range(2):
            np.square(weights, out=weights)
        weights += np.float32(1e-3) * (self.chances > 0.5)  # a class of thin features has no deep pixels
        weights *= self.flatness
        return weights

    def update(self, look: Appearance, sure: np.ndarray) -> None:
        tuning, whitening = constants.MEAN_FIELD, look.whitening.astype(np.float32)
        smooth, fine = (np.tensordot(whitening, values, 1) for values in (self.relief.smooth, self.fine))
        plateaus = (look.plateaus @ look.whitening.T).astype(np.float32)
        reach = tuning.reach * look.edge_width / look.steps
        farthest = np.float32(tuning.drift * (contrast(plateaus) or 4))
        levels = np.array([_local_level(smooth, *pair, reach, farthest) for pair in zip(plateaus, sure, strict=True)])
        fine -= self._overshoot(smooth, levels, look)
        evidence = (np.square(fine - levels).sum(1).T / np.float32(-2) + look.handicaps.astype(np.float32)).T
        _discount_blends(evidence, self.relief.slope, look)
        evidence = np.float32(_TAIL) * (1 - np.sqrt(1 + np.float32(2 / _TAIL) * (evidence.max(0) - evidence)))
        if self.log_prior is not None:
            evidence += self.log_prior
        self.scores, self.chances = evidence, softmax(evidence)
        for _ in range(_SPREADS if len(evidence) > 1 else 0):
            around = self.diffusion(self.chances[1:], tuning.spread * look.edge_width)
            self.scores = evidence + self.cohesion * np.concatenate([1 - around.sum(0)[None], around])
            self.chances = softmax(self.scores)

    def _overshoot(self, smooth: np.ndarray, levels: np.ndarray, look: Appearance) -> np.ndarray:
        """How far a bright rim or a dark fringe moves the middle of an edge from that of the classes' local levels."""
        tuning, absent = constants.MEAN_FIELD, np.float32(1e6) * (self.nearby < _PRESENT)[:, None]
        beyond = smooth - np.minimum(np.maximum(smooth, (levels + absent).min(0)), (levels - absent).max(0))
        on_border = np.minimum((1 - self.nearby.max(0)) / np.float32(4 * _PRESENT), 1)
        beyond = blurred(beyond * self.relief.mask, np.square(tuning.rim_reach * look.edge_width / look.steps))
        return np.float32(tuning.rim) * on_border * self.relief.mask * beyond

    @property
    def labels(self) -> np.ndarray:
        return np.where(self.relief.mask, most_probable(self.scores), np.uint8(OUTSIDE))


def learn(
    reliefs: Sequence[Relief], levels: np.ndarray, owners: np.ndarray, noise: float, fixed: bool
) -> tuple[Appearance, list[np.ndarray]]:
    """The appearance that these starting levels lead to, with its labels. `fixed` levels stay the plateaus."""
    labels, (classes, channels) = [relief.nearest(levels, owners) for relief in reliefs], levels.shape
    width = _edge_width(reliefs, labels, levels)
    rises = [relief.rises(width) for relief in reliefs]
    roughness = tuple(_median_rise(along) + 0.002 * (contrast(levels) or 1) for along in zip(*rises, strict=True))
    smoothing = tuple(reliefs[0].smoothing.tolist())
    look = Appearance(smoothing, levels, np.eye(channels), np.zeros(classes), width, roughness, noise)
    fields = [
        _Field(relief, found, look, rise, owners) for relief, found, rise in zip(reliefs, labels, rises, strict=True)
    ]
    for _ in range(_ROUNDS):
        sure = [field.sure(look) for field in fields]
        look = _refitted(look, fields, sure, fixed)
        look = replace(look, edge_width=_edge_width(reliefs, labels, look.plateaus))
        for field, weights in zip(fields, sure, strict=True):
            field.update(look, weights)
        labels = [field.labels for field in fields]
    return look, labels


def log_weights(scan: Scan, look: Appearance, owners: np.ndarray, evenness: float) -> np.ndarray:
    """Of each class, (class, *shape), under a known appearance. `evenness` is 1 if only noise varies within a phase."""
    relief = Relief(scan, look.smoothing, look.plateaus, look.noise)
    field = _Field(relief, relief.nearest(look.plateaus, owners), look, relief.rises(look.edge_width), owners, evenness)
    for _ in range(_ROUNDS):
        field.update(look, field.sure(look))
    return field.scores - field.scores.max(0)


def softmax(scores: np.ndarray) -> np.ndarray:
    chances = scores - scores.max(0)
    np.exp(chances.clip(-30, 0, out=chances), out=chances)
    chances /= chances.sum(0)
    return chances


def _span(look: Appearance) -> float:
    return contrast(look.plateaus) or 4 * look.noise + 1e-6


def _local_level(
    values: np.ndarray, plateau: np.ndarray, weights: np.ndarray, reach: np.ndarray, farthest: np.float32
) -> np.ndarray:
    """A weighted Gaussian mean, shrunk to the plateau, on a coarser lattice. `reach` is its standard deviation."""
    block = tuple(2 ** max(int(np.log2(length / 2)), 0) for length in reach)
    sums = binned(np.concatenate([(values.T - plateau).T.clip(-farthest, farthest) * weights, weights[None]]), block)
    sums = blurred(sums, np.square(reach / block), mirrored=False)
    departures = sums[:-1] / (sums[-1] + np.float32(constants.MEAN_FIELD.shrinkage * np.prod(block)))
    return interpolated((departures.T + plateau).T, block, weights.shape)


def _discount_blends(evidence: np.ndarray, slope: np.ndarray, look: Appearance) -> None:
    """A class whose level lies between two others is less likely on a step that is too high to end at it."""
    offsets = look.plateaus[None] - look.plateaus[:, None]
    lengths = np.linalg.norm(offsets, axis=-1)
    if len(evidence) < 3:
        return
    steps = np.float32(STEP_OVER_SLOPE * look.edge_width) * (slope - np.median(slope.ravel()[::11]))  # less the noise's
    for k in range(len(evidence)):
        between = offsets[k] @ offsets[k].T < -0.5 * np.outer(lengths[k], lengths[k])
        if between.any():
            higher = np.maximum.outer(lengths[k], lengths[k])[between].min()
            excess = np.maximum(steps - np.float32(higher), 0)
            evidence[k] -= np.float32(np.square(look.whitening).sum() / len(look.whitening)) * np.square(excess)


def _edge_width(reliefs: Sequence[Relief], labels: Sequence[np.ndarray], levels: np.ndarray) -> float:
    """From the slopes on the borders, of which the steepest count most: the gentle ones may be no edges."""
    sums = np.zeros(2)
    for relief, found in zip(reliefs, labels, strict=True):
        border = edge_pixels(found) & relief.mask
        slopes = relief.slope[border].astype(float)
        sums += gaps(levels)[found[border]] @ slopes if len(levels) > 1 else 0, slopes @ slopes
    least = max(0.7, float(np.sqrt(reliefs[0].smoothing.max())) / 2)
    return float(np.clip(sums[0] / (STEP_OVER_SLOPE * sums[1] + 1e-30), least, _WIDEST_EDGE))


def _median_rise(rises: Sequence[np.ndarray]) -> float:
    values = np.concatenate([rise.ravel()[::7] for rise in rises])
    return float(np.median(values[np.isfinite(values)])) if np.isfinite(values).any() else 0.0


def _refitted(look: Appearance, fields: Sequence[_Field], sure: Sequence[np.ndarray], fixed: bool) -> Appearance:
    tuning, channels = constants.MEAN_FIELD, look.plateaus.shape[1]
    values, weights = thinned([field.relief.smooth for field in fields], _SAMPLE), thinned(sure, _SAMPLE).astype(float)
    shares = thinned([field.chances * field.relief.mask for field in fields], _SAMPLE).sum(1, dtype=float) + 1e-9
    masses = weights.sum(1, keepdims=True) + 1e-6
    plateaus = look.plateaus if fixed else (weights @ values.T + 1e-6 * look.plateaus) / masses
    departures = values - plateaus[..., None]
    covariances = departures * weights[:, None] @ departures.swapaxes(1, 2) / masses[..., None]
    # However even a class is, the pixels at its border are blends.
    covariances += (tuning.blend * _span(replace(look, plateaus=plateaus))) ** 2 * np.eye(channels)
    whitening = np.linalg.inv(np.linalg.cholesky(np.tensordot(shares / shares.sum(), covariances, 1)))
    handicaps = _handicaps(plateaus @ whitening.T, whitening @ covariances @ whitening.T, shares)
    return replace(look, plateaus=plateaus, whitening=whitening, handicaps=handicaps)


def _handicaps(plateaus: np.ndarray, covariances: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """Log weights that put the threshold between close classes where both are equally many deviations away."""
    tuning = constants.MEAN_FIELD
    offsets, squares = plateaus[None] - plateaus[:, None], squared_distances(plateaus, plateaus)
    spreads = (np.einsum("ija,iab,ijb->ij", offsets, covariances, offsets) + 1e-30) ** (tuning.asymmetry / 2)
    wanted = (spreads / (spreads + spreads.T) - 0.5) * squares + tuning.share * np.log(shares[:, None] / shares)
    weights = np.where(squares > 0, 1 / (squares + 1) ** 4, 0)
    laplacian = np.diag(weights.sum(1)) - weights
    return np.linalg.lstsq(laplacian, (weights * wanted).sum(1))[0]
