"""Candidate grey levels to start from.

No one rule is enough: least squares cuts a large phase in two before it finds a rare one, and a mixture
spends its components on tails. So several are proposed, and the spatial model chooses.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

FEW_PHASES = 6
_CELLS = 128
_RESTARTS = 8
_ITERATIONS = 40


@dataclass(frozen=True)
class Mixture:
    """Round Gaussians of one variance."""

    levels: np.ndarray  # (K, C)
    log_shares: np.ndarray  # (K,)
    variance: float

    def scores(self, values: np.ndarray) -> np.ndarray:
        """The log density of values, (C, ...), with each component, (K, ...), less what all components share."""
        linear = np.tensordot((self.levels / self.variance).astype(values.dtype), values, 1)
        constant = self.log_shares - np.square(self.levels).sum(1) / (2 * self.variance)
        linear += constant.astype(values.dtype).reshape(-1, *[1] * (values.ndim - 1))
        return linear


@dataclass(frozen=True)
class Cells:
    """Values gathered into small clusters, so that a restart costs nothing."""

    centres: np.ndarray  # (cell, C)
    masses: np.ndarray  # (cell,), summing to 1
    variance: float  # within a cell


def gaps(levels: np.ndarray) -> np.ndarray:
    """The distance from each level to the one nearest to it."""
    return np.min(np.linalg.norm(levels[:, None] - levels, axis=-1) + np.diag(np.full(len(levels), np.inf)), axis=0)


def gather(values: np.ndarray, weights: np.ndarray) -> Cells:
    """Cells of about equal width, by farthest-point traversal, so that a rare value keeps a cell of its own."""
    if len(values) == 1:
        owners = ((values[0] - values.min()) * (_CELLS - 1) / max(np.ptp(values), 1e-12)).astype(int)
    else:
        owners, nearest = np.zeros(values.shape[1], int), np.full(values.shape[1], np.inf)
        squares = np.square(values).sum(0)
        for cell in range(2 * _CELLS):
            # Every other cell goes where the mass is, or the bulk would be left to a few.
            chosen = nearest.argmax() if cell % 2 else cell * 7919 % len(nearest)
            distance = squares - 2 * values[:, chosen] @ values + squares[chosen]
            owners[distance < nearest] = cell
            np.minimum(nearest, distance, out=nearest)
    owners = np.unique(owners, return_inverse=True)[1]
    masses = np.bincount(owners, weights)
    centres = np.array([np.bincount(owners, weights * channel) for channel in values]).T / masses[:, None]
    variance = np.average(np.square(values.T - centres[owners]).mean(1), weights=weights)
    return Cells(centres, masses / masses.sum(), float(variance) + 1e-9)


def _peaks(values: np.ndarray, weights: np.ndarray, smoothing: float) -> tuple[np.ndarray, np.ndarray]:
    """The places of a histogram's peaks, and the log of how far each stands above its valleys."""
    from scipy import signal  # slow to import

    masses, edges = np.histogram(values, _CELLS, weights=weights / max(weights.sum(), 1e-9))
    height = np.log(np.pad(ndimage.gaussian_filter1d(masses, smoothing, mode="constant"), 1) + 5e-4)
    at, found = signal.find_peaks(height, prominence=0)
    return (edges[at - 1] + edges[at]) / 2, found["prominences"]


def count_peaks(values: np.ndarray, weights: np.ndarray) -> int:
    """How many peaks the histogram of values, (C, n), has in the channel that shows the most."""
    return max(1, *(int(np.sum(_peaks(channel, weights, 1.5)[1] > 0.25)) for channel in values[:3]))


def propose(cells: Cells, phases: int, rng: np.random.Generator) -> list[Mixture]:
    """Distinct candidates, the likeliest mixture first."""
    flattened = Cells(cells.centres, cells.masses**0.4 / np.sum(cells.masses**0.4), cells.variance)
    even, spread = (_k_means(own, phases, rng) for own in (cells, flattened))
    candidates = [max((refine(cells, levels) for levels in (even, spread)), key=lambda found: found[1])[0]]
    for levels in even, spread, _merged(cells, _k_means(flattened, phases + 1, rng)):
        candidate = refine(cells, levels, iterations=0)[0]
        if not any(_alike(cells, candidate, other) for other in candidates):
            candidates.append(candidate)
    if phases > FEW_PHASES and cells.centres.shape[1] == 1:
        # Among many levels least squares hardly cares where each lies, but the peaks do.
        places, heights = _peaks(cells.centres[:, 0], cells.masses, 1)
        if len(places) >= phases:
            candidates.append(refine(cells, places[np.argsort(-heights)[:phases], None], iterations=0)[0])
    return candidates


def refine(cells: Cells, levels: np.ndarray, iterations: int = _ITERATIONS, move: bool = True) -> tuple[Mixture, float]:
    """Expectation-maximisation from `levels`, and the mean log density that it reaches."""
    phases, channels = levels.shape
    distances = np.square(cells.centres - levels[:, None]).sum(-1)
    variance = cells.masses @ distances.min(0) / channels + cells.variance
    log_shares, height = np.full(phases, -np.log(phases)), -np.inf
    for _ in range(iterations):
        scores = log_shares[:, None] - (distances + channels * cells.variance) / (2 * variance)
        top = scores.max(0)
        chances = np.exp(scores - top)
        height = cells.masses @ (top + np.log(chances.sum(0))) - channels * np.log(variance) / 2
        chances *= cells.masses / chances.sum(0)
        shares = chances.sum(1) + 1e-12
        if move:
            levels = (chances @ cells.centres + 1e-12 * levels) / shares[:, None]
            distances = np.square(cells.centres - levels[:, None]).sum(-1)
        log_shares, variance = np.log(shares), np.sum(chances * distances) / channels + cells.variance
    return Mixture(levels, log_shares, float(variance)), float(height)


def _k_means(cells: Cells, phases: int, rng: np.random.Generator) -> np.ndarray:
    """Least squares, from several sets of seeds."""
    centres, masses = cells.centres, cells.masses
    levels, nearest = np.empty((_RESTARTS, phases, centres.shape[1])), np.full((_RESTARTS, len(masses)), 1e6)
    for phase in range(phases):
        # The best of a few seeds drawn by squared distance: with many phases, one draw often lands badly.
        seeds = (np.log(masses * nearest + 1e-300) + rng.gumbel(size=(4, *nearest.shape))).argmax(-1)
        trials = np.minimum(nearest, np.square(centres - centres[seeds][..., None, :]).sum(-1))
        best = (trials @ masses).argmin(0), np.arange(_RESTARTS)
        levels[:, phase], nearest = centres[seeds[best]], trials[best]
    return lloyd(cells, levels)


def lloyd(cells: Cells, levels: np.ndarray) -> np.ndarray:
    """The best levels that k-means reaches from any of several starts, (start, K, C)."""
    centres, masses, phases = cells.centres, cells.masses, levels.shape[1]
    for _ in range(_ITERATIONS):
        distances = np.square(levels).sum(-1)[..., None] - 2 * levels @ centres.T
        members = (distances.argmin(1)[:, None] == np.arange(phases)[:, None]) * masses
        levels = (members @ centres + 1e-12 * levels) / (members.sum(-1, keepdims=True) + 1e-12)
    return levels[(distances.min(1) @ masses).argmin()]


def _merged(cells: Cells, levels: np.ndarray) -> np.ndarray:
    """One level fewer: of the closest two, the one with less mass goes."""
    owners = np.square(cells.centres - levels[:, None]).sum(-1).argmin(0)
    pair = np.argsort(gaps(levels))[:2]
    return np.delete(levels, pair[np.bincount(owners, cells.masses, len(levels))[pair].argmin()], axis=0)


def _alike(cells: Cells, first: Mixture, second: Mixture) -> bool:
    """Whether each component of one holds mostly the same values as a component of the other."""
    table = np.zeros((len(first.levels),) * 2)
    np.add.at(table, tuple(own.scores(cells.centres.T).argmax(0) for own in (first, second)), cells.masses)
    union = table.sum(0) + table.sum(1)[:, None] - table
    return bool(np.all((table / (union + 1e-12)).max(1) > 0.7))
