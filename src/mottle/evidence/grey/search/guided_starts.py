"""Starting levels from the user's means, strokes or prior maps."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from mottle.core.clustering import k_means
from mottle.evidence.grey.histogram import Histogram, Mixture, gaps
from mottle.evidence.grey.scan import Scan
from mottle.evidence.grey.search.starts import Start, propose

_MOST_LEVELS = 3
_LEAST_DAB = 8  # pixels
_APART = 5  # standard deviations


def guided_starts(
    histogram: Histogram,
    scans: Sequence[Scan],
    smooth: Sequence[np.ndarray],
    phases: int,
    means: np.ndarray | None,
    rng: np.random.Generator,
) -> list[Start]:
    """`means` is (phase, C) in working units. Means come first, then strokes, then prior maps."""
    known = {} if means is None else {row: level[None] for row, level in enumerate(means)}
    known = known or _painted_levels(scans, smooth, phases, rng)
    if len(known) == phases:
        return [_start(known)]
    candidates = propose(histogram, phases, rng)
    if any(scan.prior_map is not None for scan in scans):
        hints = _prior_levels(scans, smooth, phases)
        hinted = {row: level[None] for row, level in enumerate(hints)} | known
        return [_start(hinted), *(_start(_filled(levels, known, hints)) for levels in candidates)]
    return [_start(_filled(levels, known)) for levels in candidates]


def _start(known: dict[int, np.ndarray]) -> Start:
    rows = sorted(known)
    return Start(np.concatenate([known[row] for row in rows]), np.repeat(rows, [len(known[row]) for row in rows]))


def _filled(levels: np.ndarray, known: dict[int, np.ndarray], hints: np.ndarray | None = None) -> dict[int, np.ndarray]:
    """Give the rows that are not known those of `levels` that no known row claims, by `hints` or in rising order."""
    claims = np.reshape([np.square(levels - row[:, None]).sum(-1).min(0) for row in known.values()], (-1, len(levels)))
    spare = np.delete(levels, optimize.linear_sum_assignment(claims)[1], axis=0)
    rows = [row for row in range(len(levels)) if row not in known]
    order = np.argsort(spare[:, 0]) if hints is None else optimize.linear_sum_assignment(-hints[rows] @ spare.T)[1]
    return known | {row: level[None] for row, level in zip(rows, spare[order], strict=True)}


def _prior_levels(scans: Sequence[Scan], smooth: Sequence[np.ndarray], phases: int) -> np.ndarray:
    """The mean grey where each phase is most expected."""
    sums, masses = 0.0, 1e-30
    for scan, values in zip(scans, smooth, strict=True):
        if scan.prior_map is not None and (log_prior := scan.log_prior(np.arange(phases))) is not None:
            weights = np.exp(3 * log_prior[:, scan.mask])
            sums, masses = sums + weights @ values[:, scan.mask].T, masses + weights.sum(1, keepdims=True)
    return np.asarray(sums / masses, float)


def _painted_levels(
    scans: Sequence[Scan], smooth: Sequence[np.ndarray], phases: int, rng: np.random.Generator
) -> dict[int, np.ndarray]:
    """One level for each painted phase, or several if its strokes fall into clearly separate greys."""
    pairs = [(scan.painted, values) for scan, values in zip(scans, smooth, strict=True) if scan.painted is not None]
    if not pairs:
        return {}
    rows = np.concatenate([painted[painted > 0] for painted, _ in pairs]) - 1
    values = np.concatenate([values[:, painted > 0] for painted, values in pairs], axis=1).astype(float)
    modes = {row: _modes(values[:, rows == row], rng) for row in range(phases) if (rows == row).any()}
    return {row: _without_blends(modes[row], [modes[other] for other in modes if other != row]) for row in modes}


def _without_blends(levels: np.ndarray, others: Sequence[np.ndarray]) -> np.ndarray:
    """A stroke across two greys of one phase also covers their blend, which may be just the grey of another phase."""
    if len(levels) < 3 or not others:
        return levels
    middle = np.linalg.norm(levels - levels.mean(0), axis=1).argmin()
    claimed = np.linalg.norm(np.concatenate(others) - levels[middle], axis=1).min() < gaps(levels)[middle] / 2
    return np.delete(levels, middle, 0) if claimed else levels


def _modes(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    levels, histogram = np.median(values, axis=1)[None], Histogram.of(values, np.ones(values.shape[1]))
    for count in range(2, min(_MOST_LEVELS, len(histogram.masses)) + 1):
        mixture = Mixture.about(histogram, k_means(histogram.centres, histogram.masses, count, rng))
        apart = gaps(mixture.means).min() > _APART * np.sqrt(mixture.shares @ mixture.sds**2)
        if apart and mixture.shares.min() > max(0.08, _LEAST_DAB / values.shape[1]):
            levels = mixture.means
    return levels
