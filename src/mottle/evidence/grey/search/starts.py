"""Grey levels to start from.

No one rule is enough. Least squares cuts a large phase in two before it finds a rare one, and gives a phase to a few
extreme pixels; a mixture spends its components on tails. So several are proposed, and each is followed to its reading.
"""

from typing import NamedTuple

import numpy as np

from mottle.core.clustering import k_means, squared_distances
from mottle.evidence.grey.histogram import Histogram, Mixture

FEW_PHASES = 6
_FLATTENING = 0.4  # the power of the masses that lets a rare phase count
_TAIL, _LONG_TAIL = 0.001, 6  # a share, and its distance in median deviations; normal noise reaches 5
_SAME = 0.8  # the least overlap of every class, for two starts to be one


class Start(NamedTuple):
    """Levels, (class, C), with the row of the phase that owns each."""

    levels: np.ndarray
    owners: np.ndarray


def propose(histogram: Histogram, phases: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Distinct sets of levels, (phase, C)."""
    masses, flattened = histogram.masses, histogram.masses**_FLATTENING
    mild, strong = histogram.companded(4), histogram.companded(1)
    views = [(strong, masses), (mild, masses), (mild, flattened), (histogram.centres, flattened)]
    if histogram.centres.shape[1] > 1:  # a phase may vary more along one colour than phases differ along another
        spread = np.cov(mild.T, aweights=masses, ddof=0)
        whitening = np.linalg.inv(np.linalg.cholesky(spread + 1e-3 * spread.trace() * np.eye(len(spread))))
        views.append((mild @ whitening.T, flattened))
    candidates = [_clusters(histogram, *view, phases, rng) for view in views]
    candidates.append(Mixture.fitted(histogram, candidates[2]).means)
    # One level too many: less the lightest, which may be stray matter, or with two that are close as one.
    more = Mixture.about(histogram, _clusters(histogram, mild, flattened, phases + 1, rng))
    candidates.append(np.delete(more.means, more.shares.argmin(), 0))
    pairs = np.transpose(np.triu_indices(phases + 1, 1))
    for pair in pairs[np.argsort(squared_distances(more.means, more.means)[*pairs.T])[:2]]:
        candidates.append(
            np.vstack([np.delete(more.means, pair, 0), np.average(more.means[pair], 0, more.shares[pair])])
        )
    if 1 < phases <= FEW_PHASES:
        candidates += _with_a_minor_phase(histogram, _clusters(histogram, mild, masses, phases - 1, rng))
    if phases > FEW_PHASES and histogram.centres.shape[1] == 1:
        # Among many levels least squares hardly cares where each lies, but the peaks do.
        places, heights = histogram.peaks(smoothing=1)
        candidates += [places[np.argsort(-heights)[:phases], None]] if len(places) >= phases else []
    distinct: list[np.ndarray] = []
    for levels in candidates:
        if not any(overlap(histogram.nearest(levels), histogram.nearest(other), masses) > _SAME for other in distinct):
            distinct.append(levels)
    return distinct


def confusion(first: np.ndarray, second: np.ndarray, masses: np.ndarray | None = None) -> np.ndarray:
    """How much has each pair of labels."""
    size = int(max(first.max(initial=0), second.max(initial=0))) + 1
    return np.bincount(first.astype(int) * size + second, masses, size**2).reshape(size, size)


def overlap(first: np.ndarray, second: np.ndarray, masses: np.ndarray | None = None) -> float:
    """The Jaccard index of the class that two labellings agree on least, whatever its number in each."""
    table = confusion(first, second, masses)
    indices = table / (table.sum(0) + table.sum(1)[:, None] - table + 1e-300)
    return float(min(indices.max(1)[table.any(1)].min(), indices.max(0)[table.any(0)].min()))


def _with_a_minor_phase(histogram: Histogram, levels: np.ndarray) -> list[np.ndarray]:
    """With one more level, for a phase too rare or too thin to make a cluster: in a long tail, or in the widest gap."""
    levels, grey = levels[np.argsort(levels[:, 0])], histogram.centres[:, 0]
    typical = np.sqrt(
        np.quantile(
            squared_distances(levels, histogram.centres).min(0), 0.5, weights=histogram.masses, method="inverted_cdf"
        )
    )
    tails = [grey <= histogram.quantile(_TAIL)[0], grey >= histogram.quantile(1 - _TAIL)[0]]
    ends = [histogram.quantile(0.5, tail) for tail in tails]
    added = [end for end in ends if np.linalg.norm(levels - end, axis=1).min() > _LONG_TAIL * typical]
    if len(levels) > 1:
        widest = np.linalg.norm(np.diff(levels, axis=0), axis=1).argmax()
        added.append(levels[widest : widest + 2].mean(0))
    return [np.vstack([levels, level]) for level in added]


def _clusters(
    histogram: Histogram, view: np.ndarray, weights: np.ndarray, count: int, rng: np.random.Generator
) -> np.ndarray:
    """The medians of the clusters that k-means finds in a view of the cells."""
    owners = squared_distances(k_means(view, weights, count, rng), view).argmin(0)
    return np.array([histogram.quantile(0.5, owners == k) for k in range(count)])
