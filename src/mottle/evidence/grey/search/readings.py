"""The readings that several starts lead to, and the chance that each is the one meant.

Summed over pixels, any likelihood is absurdly sure. So readings are weighed by traits of the whole map, in a
conditional logit that was fitted to generated images: a good one explains much of the image, and has its borders on
edges.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np
from scipy import optimize, special

from mottle.core.lattice import thinned
from mottle.evidence.grey import mean_field
from mottle.evidence.grey.mean_field import Appearance, Relief
from mottle.evidence.grey.network import fitted_network
from mottle.evidence.grey.search.starts import Start, confusion, overlap
from mottle.evidence.grey.search.traits import reading_traits
from mottle.evidence.posterior import Labels
from mottle.kernels.records import OUTSIDE

_SAMPLE = 60_000
_UNLIKELY = -50.0
LEAST_WEIGHT = 0.05  # of a reading that is kept
_SAME = 0.9  # the least overlap of every class, for two readings to be one


@dataclass(frozen=True, eq=False)
class Candidate:
    """A start, and the reading that it led to on the patches."""

    start: Start
    look: Appearance
    labels: Labels
    traits: np.ndarray | None  # None if it has no borders

    @classmethod
    def of(cls, start: Start, plain: Sequence[Relief], noise: float, fixed: bool) -> "Candidate":
        """`plain` are reliefs that no reading has winsorised, on which all are judged alike."""
        reliefs = [Relief(relief.scan, relief.smoothing, start.levels, noise) for relief in plain]
        look, labels = mean_field.learn(reliefs, start.levels, start.owners, noise, fixed)
        return cls(start, look, labels, reading_traits(plain, labels, look))

    @property
    def score(self) -> float:
        """The log of its odds, less a constant."""
        return _UNLIKELY if self.traits is None else fitted_network("reading")(self.traits).item()


def consensus(scores: np.ndarray, labels: Sequence[Labels]) -> np.ndarray:
    """Weights that put first the likely reading with the fewest pixels wrong, on average over which one is meant.

    They are inversely as that risk, which for two readings leaves their chances as they are.
    """
    weights = special.softmax(scores)
    likely = np.flatnonzero(weights >= min(LEAST_WEIGHT, weights.max()))
    risks = np.full(len(weights), 1e-9)
    for one, other in combinations(likely.tolist(), 2):
        table = confusion(*_paired(labels[one], labels[other]))
        differing = 1 - table[optimize.linear_sum_assignment(-table)].sum() / max(table.sum(), 1)
        risks[[one, other]] += differing * weights[[other, one]]
    weights[likely] = weights[likely].sum() * special.softmax(-np.log(risks[likely]))
    return weights


def same_labels(first: Labels, second: Labels) -> bool:
    """Whether two labellings of the same patches are one reading."""
    one, other = _paired(first, second)
    return bool(one.size) and overlap(one, other) > _SAME


def _paired(first: Labels, second: Labels) -> tuple[np.ndarray, np.ndarray]:
    """Both labels of some of the pixels."""
    (one,), (other,) = (thinned([found[None] for found in labels], _SAMPLE) for labels in (first, second))
    inside = (one != OUTSIDE) & (other != OUTSIDE)
    return one[inside], other[inside]
