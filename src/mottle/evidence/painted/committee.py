"""The experts, each with the weight that it earned by predicting strokes that were left out."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np
import scipy

from mottle.core.clustering import softmax
from mottle.core.validation import stored_array
from mottle.evidence.painted.experts import GreyExpert, KernelExpert, LinearExpert, Samples
from mottle.evidence.painted.features import CONTEXT
from mottle.evidence.painted.strokes import Strokes

# A few strokes inside the phases suit every expert, and say nothing of borders, where grey is best. So the weights
# start from these, with the force of this many strokes.
_PRIOR = {"grey": 0.6, "detail": 0.1, "texture": 0.15, "direction": 0.1, "place": 0.0, "dinov2": 0.3, "given": 0.4}
_PRIOR_STROKES = 1.5
NEGLIGIBLE = 0.01  # an expert of less weight is not asked
SHARPNESS = 8.0  # from scores to log odds
_CORRECTION_WIDTH = 0.4
_PUPIL = 1.5  # its weight, where those of the experts add up to 1


@dataclass(frozen=True, eq=False)
class Committee:
    """`correction` mends what the others still get wrong of the strokes, at pixels that look just like those.

    `shares` are the classes' rough fractions, of which other weightings of the strokes leave a doubt of `share_sd`.
    `pieces` counts the pieces of stroke of each. `coherence` is the share of the grey's variance within a class that is
    slow. `missed` marks the strokes' points that were mislabelled when their stroke was left out, and is not stored.
    """

    grey: GreyExpert
    experts: dict[str, KernelExpert]
    weights: dict[str, float]
    shares: np.ndarray
    pieces: np.ndarray
    coherence: float
    share_sd: np.ndarray
    pupil: LinearExpert | None = None
    correction: KernelExpert | None = None
    missed: np.ndarray = field(default_factory=partial(np.zeros, 0, bool))

    @classmethod
    def fit(cls, painted: Samples, strokes: Strokes, everywhere: Samples) -> "Committee":
        """From the features at the strokes' points, and at a sample of all pixels."""
        targets, experts, left_out = strokes.targets, {}, {}
        grey, left_out["grey"] = GreyExpert.fit(painted["grey"], strokes, everywhere["grey"])
        for name in sorted(painted.keys() - {"grey"}):
            features = painted[name][:-CONTEXT] if name == "detail" else painted[name]
            experts[name], left_out[name] = KernelExpert.fit(features, targets, strokes)
        roots, force = np.sqrt(strokes.weights), _PRIOR_STROKES**0.5
        design = np.array([(scores * roots).ravel() for scores in left_out.values()]).T
        wanted = np.append(targets * roots, [force * _PRIOR[name] for name in left_out])
        weights = scipy.optimize.nnls(np.vstack([design, force * np.eye(len(left_out))]), wanted)[0] + 1e-3
        weighed = dict(zip(left_out, (weights / weights.sum()).tolist(), strict=True))
        pieces = (targets > 0) @ strokes.shares
        coherence = _coherence(grey.projected(painted["grey"]), strokes)
        missed = np.tensordot(weights, [*left_out.values()], 1).argmax(0) != strokes.classes
        plain = cls(grey, experts, weighed, pieces / pieces.sum(), pieces, coherence, 0 * pieces, missed=missed)
        return replace(plain, shares=softmax(SHARPNESS * plain.scores(everywhere)).mean(1, dtype=float))

    def self_trained(self, painted: Samples, strokes: Strokes, mapped: Samples, chances: np.ndarray) -> "Committee":
        """With a pupil, who learns from the strokes and from the `chances` that a map gives some `mapped` points.

        Those lie on every look and border, as strokes do not, and most of a map's mistakes fit no simple rule.
        """
        taught = replace(self, pupil=LinearExpert.fit(painted, strokes, mapped, chances, paint_weight=0.2)[0])
        misses = (strokes.targets > 0) - softmax(SHARPNESS / 2 * taught.scores(painted) + self.bias[:, None])
        misses *= _PUPIL * np.abs(misses).max(0)
        correction, _ = KernelExpert.fit(
            painted["detail"], misses, replace(strokes, weights=strokes.shares), _CORRECTION_WIDTH
        )
        return replace(taught, correction=correction.pruned(0.02))

    @property
    def prior(self) -> np.ndarray:
        """The classes' odds at a pixel. Smoothing removes fine noise, so only slow variation gives the shares a say."""
        return ((self.shares + 0.01) ** (1.6 * self.coherence)).astype(np.float32)

    @property
    def bias(self) -> np.ndarray:
        """People paint as much of a rare phase as of a common one, which this makes up for in part.

        It keeps its proportion to the scores, or a rare phase would grow each time that a pupil learned from a map.
        """
        total = 1 if self.pupil is None else 1 + _PUPIL
        return (0.3 * total * np.log(self.shares + 0.01)).astype(np.float32)

    def scores(self, samples: Samples) -> np.ndarray:
        """The weighted scores at some points, (K, n), before the correction."""
        total = self.weights["grey"] * self.grey.scores(self.grey.projected(samples["grey"]))
        return total + sum(self.set_scores(name, samples[name]) for name in self.experts)

    def set_scores(self, name: str, features: np.ndarray) -> np.ndarray:
        """What one set of features, (D, *shape), adds to them."""
        total = np.zeros((len(self.shares), *features.shape[1:]), np.float32)
        if self.weights[name] > NEGLIGIBLE:
            total += self.weights[name] * self.experts[name].scores(features)
        if self.pupil is not None:
            total += _PUPIL * self.pupil.scores(name, features)
            if name == "detail":
                total += _PUPIL * self.pupil.intercepts.astype(np.float32).reshape(-1, *[1] * (total.ndim - 1))
        return total

    def to_mapping(self) -> dict[str, Any]:
        parts: dict[str, Any] = {"grey": self.grey, **self.experts, "pupil": self.pupil, "correction": self.correction}
        return {
            "weights": self.weights,
            "shares": self.shares.tolist(),
            "share_sd": self.share_sd.tolist(),
            "pieces": self.pieces.tolist(),
            "coherence": self.coherence,
            "experts": {name: expert.to_mapping() for name, expert in parts.items()},
        }

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], components: int, sizes: Mapping[str, int]) -> "Committee":
        stored, weights = mapping["experts"], {name: float(mapping["weights"][name]) for name in ("grey", *sizes)}
        grey = GreyExpert.from_mapping(stored["grey"], components)
        shares, sd, pieces = (stored_array(mapping[key], len(grey.levels)) for key in ("shares", "share_sd", "pieces"))
        coherence = float(mapping["coherence"])
        if not all(0 <= part <= 1 for part in (*weights.values(), *shares, *sd, coherence)) or pieces.min() <= 0:
            raise ValueError("a weight, a share or a count is out of range.")
        experts = {
            name: KernelExpert.from_mapping(stored[name], size - CONTEXT * (name == "detail"), len(shares))
            for name, size in sizes.items()
        }
        correction = KernelExpert.from_mapping(stored["correction"], sizes["detail"], len(shares), _CORRECTION_WIDTH)
        pupil = LinearExpert.from_mapping(stored["pupil"], sizes, len(shares))
        return cls(grey, experts, weights, shares, pieces, coherence, sd, pupil, correction)


def _coherence(greys: np.ndarray, strokes: Strokes) -> float:
    """The share of a class's variance in grey that lies between strokes, and not within them."""
    squares, freedom = [], []
    for sets in strokes.groups, strokes.classes:
        same = np.equal.outer(sets, sets)
        squares.append(np.square(greys - greys @ same / same.sum(0)).sum())
        freedom.append(len(sets) - len(np.unique(sets)))
    within_strokes, within_classes = (np.array(squares) + 1e-9) / np.maximum(freedom, 1)
    return float(max(1 - within_strokes / within_classes, 0))
