"""How much each stroke may count, as a mean over hypotheses of which strokes are corrections and of what those weigh.

Corrections crowd on to what was wrong, however rare that look is. Taken as typical, they lead to a map that fits the
strokes and draws its borders through flat regions. So a hypothesis is judged by its map of the unpainted image.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from mottle.core.clustering import one_hot, softmax, squared_distances
from mottle.evidence.painted.committee import Committee
from mottle.evidence.painted.experts import GreyExpert, LinearExpert, Samples
from mottle.evidence.painted.montage import Montage
from mottle.evidence.painted.strokes import FEWEST_STROKES, Strokes

_WEIGHTS = 0.025, 0.2  # of a correction, where a plain stroke has 1
_GUESSES, _REFINEMENTS, _REPEATS = 16, 8, 2
_TOLD, _INFERRED = 0.2, 0.5  # temperatures: a hypothesis that costs this much more counts 1/e as much
_MISS_COST = 3.5


@dataclass(frozen=True, eq=False)
class Weighting:
    """Weighted strokes, and the `chances`, (K, n), that they lead to at the montage's samples.

    `share_sd` is how much the hypotheses differ on each class's fraction.
    """

    strokes: Strokes
    chances: np.ndarray
    share_sd: np.ndarray

    @classmethod
    def told(cls, strokes: Strokes, painted: Samples, montage: Montage) -> "Weighting":
        """From strokes whose corrections are known."""
        weights = _WEIGHTS if strokes.corrects.any() else _WEIGHTS[:1]
        return cls._mean_of([_Trial.of(strokes.weighted(weight), painted, montage, 0) for weight in weights], _TOLD)

    @classmethod
    def inferred(cls, strokes: Strokes, painted: Samples, montage: Montage) -> "Weighting":
        """From strokes that came all at once: either all are plain, or a few of each class are and the rest correct.

        There is nothing to infer unless corrections could outnumber those few, and some stroke goes against its grey.
        """
        means = one_hot(strokes.numbers, strokes.numbers.max() + 1).T / np.bincount(strokes.numbers)
        classes = (strokes.targets @ means).argmax(0)
        by_grey = GreyExpert.fit(painted["grey"], strokes, montage.samples["grey"])[1] @ means
        if np.bincount(classes).max() < 2 * FEWEST_STROKES or np.all(by_grey.argmax(0) == classes):
            return cls.told(strokes, painted, montage)
        rng, members = np.random.default_rng(0), [np.flatnonzero(classes == k) for k in range(len(by_grey))]
        few = max(FEWEST_STROKES, min(map(len, members)) // 3)  # people paint about as much of each phase at first

        def tried(ranks: np.ndarray) -> tuple[_Trial, np.ndarray]:
            ranks = ranks + rng.gumbel(size=len(ranks))
            plain = np.concatenate([part[np.argsort(-ranks[part])[:few]] for part in members])
            guess = replace(strokes, corrects=~np.isin(strokes.numbers, plain)).weighted(0.1)
            return _Trial.of(guess, painted, montage, _MISS_COST), ranks

        # A plain stroke tends to be the nearest in looks to much of the image, and like its fellows in grey.
        nearest = squared_distances(painted["detail"].T, montage.samples["detail"].T).argmin(0)
        typical = np.log(np.bincount(strokes.numbers[nearest], minlength=len(classes)) + 10)
        tilts = rng.normal(0, 2, (_GUESSES, len(members)))[:, classes] * (painted["grey"][0] @ means)
        found = [tried(typical + tilt) for tilt in tilts]
        for _ in range(_REFINEMENTS):
            found.append(tried(min(found, key=lambda entry: entry[0].cost)[1]))
        weighting = cls._mean_of(
            [_Trial.of(strokes, painted, montage, _MISS_COST), *(trial for trial, _ in found)], _INFERRED
        )
        weighting = replace(
            weighting, strokes=replace(weighting.strokes, corrects=weighting.strokes.weights < strokes.shares / 2)
        )
        for _ in range(_REPEATS):  # a mean of unlike maps is no map yet
            weighting = replace(weighting, chances=montage.map(weighting.committee(painted, montage))[0])
        return weighting

    @classmethod
    def _mean_of(cls, trials: Sequence["_Trial"], temperature: float) -> "Weighting":
        odds, strokes = softmax(-np.array([trial.cost for trial in trials]) / temperature), trials[0].strokes
        weights = odds @ [trial.strokes.weights for trial in trials]
        weights /= ((strokes.targets > 0) * weights / strokes.shares).max(1)[strokes.classes]
        maps = np.array([trial.chances for trial in trials])
        chances = np.tensordot(odds, maps, 1)
        return cls(replace(strokes, weights=weights), chances, np.sqrt(odds @ np.square((maps - chances).mean(2))))

    def committee(self, painted: Samples, montage: Montage) -> Committee:
        """Of experts on these sets of features."""
        committee = replace(Committee.fit(painted, self.strokes, montage.samples), share_sd=self.share_sd)
        return committee.self_trained(painted, self.strokes, montage.samples, self.chances)


@dataclass(frozen=True, eq=False)
class _Trial:
    """A weighting of the strokes, and its map.

    The `cost` is low if the map has its borders on edges and is not all one class, if one linear rule accounts for
    both the map and the strokes, and, by `miss_cost`, if the experts fit the strokes.
    """

    strokes: Strokes
    chances: np.ndarray
    cost: float

    @classmethod
    def of(cls, strokes: Strokes, painted: Samples, montage: Montage, miss_cost: float) -> "_Trial":
        committee = Committee.fit(painted, strokes, montage.samples)
        chances, flatness = montage.map(committee)
        faults = (
            np.log(flatness + 0.05),
            -np.log(chances.var(1).sum() + 0.01),
            LinearExpert.fit(painted, strokes, montage.samples, chances, paint_weight=2)[1],
            np.average(np.square(committee.scores(painted) - strokes.targets).sum(0), weights=strokes.shares),
        )
        return cls(strokes, chances, float(np.dot((2, 0.8, 10, miss_cost), faults)))
