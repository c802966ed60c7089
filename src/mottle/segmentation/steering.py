"""Starting levels from the user's strokes, means or prior maps."""

from collections.abc import Sequence

import numpy as np
from scipy import optimize

from mottle.segmentation import starts
from mottle.segmentation.scan import Scan
from mottle.segmentation.selection import Start, unguided_starts

_MOST_LEVELS = 3
_LEAST_DAB = 8


def guided_starts(
    cells: starts.Cells,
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
        return [_start(cells, known)]
    candidates = unguided_starts(cells, phases, rng)
    if any(scan.log_prior is not None for scan in scans):
        hints = _prior_levels(scans, smooth)
        hinted = {row: level[None] for row, level in enumerate(hints)} | known
        matched = [_fill(mixture.levels, known, hints) for mixture, _ in candidates]
        return [_start(cells, own) for own in (hinted, *matched)]
    return [_start(cells, _fill(mixture.levels, known)) for mixture, _ in candidates] if known else candidates


def _start(cells: starts.Cells, known: dict[int, np.ndarray]) -> Start:
    rows = sorted(known)
    mixture = starts.refine(cells, np.concatenate([known[row] for row in rows]), iterations=0)[0]
    return mixture, np.repeat(rows, [len(known[row]) for row in rows])


def _fill(levels: np.ndarray, known: dict[int, np.ndarray], hints: np.ndarray | None = None) -> dict[int, np.ndarray]:
    """Give the rows that are not known those of `levels` that no known row claims, by `hints` or in rising order."""
    claims = np.array([np.square(levels - own[:, None]).sum(-1).min(0) for own in known.values()]).reshape(
        -1, len(levels)
    )
    spare = np.delete(levels, optimize.linear_sum_assignment(claims)[1], axis=0)
    rows = [row for row in range(len(levels)) if row not in known]
    order = np.argsort(spare[:, 0]) if hints is None else optimize.linear_sum_assignment(-hints[rows] @ spare.T)[1]
    return known | {row: level[None] for row, level in zip(rows, spare[order], strict=True)}


def _prior_levels(scans: Sequence[Scan], smooth: Sequence[np.ndarray]) -> np.ndarray:
    """The mean grey where each phase is most expected."""
    sums, masses = 0.0, 1e-30
    for scan, values in zip(scans, smooth, strict=True):
        if scan.log_prior is not None:
            weights = np.exp(3 * scan.log_prior[:, scan.mask])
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
    values = np.concatenate([own[:, painted > 0] for painted, own in pairs], axis=1).astype(float)
    return {row: _modes(values[:, rows == row], rng) for row in range(phases) if (rows == row).any()}


def _modes(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    levels = np.median(values, axis=1)[None]
    cells = starts.gather(values, np.ones(values.shape[1]))
    for count in range(2, min(_MOST_LEVELS, len(cells.masses)) + 1):
        mixture = starts.propose(cells, count, rng)[0]
        shares = np.exp(mixture.log_shares)
        apart = starts.gaps(mixture.levels).min() > 5 * np.sqrt(mixture.variance)
        if apart and shares.min() > max(0.08, _LEAST_DAB / values.shape[1]):
            levels = mixture.levels
    return levels
