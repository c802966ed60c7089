"""The parametric bootstrap: known structures like the result, imaged through the fitted model and segmented again."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import ndimage

from mottle.core.clustering import most_probable
from mottle.core.filters import blurred
from mottle.core.lattice import boxes
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.evidence.protocol import Observation
from mottle.measure.rehearsal import Rehearsal
from mottle.pipeline.model import Model
from mottle.pipeline.outcome import Outcome
from mottle.pipeline.sampler import sample_labels

_SIDE = {2: 128, 3: 40}
_FEWEST, _MOST = 2, {2: 6, 3: 2}


@dataclass(frozen=True, eq=False)
class Bootstrap:
    """It runs when a measurement first calls it. `structures` are each row's weight in windows of the result."""

    model: Model
    simulate: Callable[[np.ndarray, np.ndarray, np.random.Generator], Observation]
    structures: Sequence[np.ndarray]
    spacing: tuple[float, ...] | None
    seed: int

    @classmethod
    def of(
        cls, model: Model, seen: Observation, outcomes: Sequence[Outcome], spacing: tuple | None, seed: int
    ) -> "Bootstrap | None":
        """On the windows with the most even mix of phases. A few draws have small features, but no speckle."""
        if seen.simulate is None or len(set(model.evidence.owners.tolist())) < 2:
            return None
        ndim, windows = seen.mask.ndim, []
        for outcome in outcomes[: 4 * _MOST[ndim]]:
            for _, _, window in boxes(outcome.labels.shape, _SIDE[ndim], 0):
                counts = np.bincount(outcome.labels[window][(slice(None, None, 2),) * ndim].ravel())[1:]
                windows.append((np.sqrt(counts).sum(), outcome.draws[-1:, *window], outcome.probabilities[:, *window]))
        # Every other one from the richer half, or the richest would stand for all.
        ranked = sorted((entry for entry in windows if entry[0]), key=lambda entry: -entry[0])
        chosen = ranked[: max(len(ranked) // 2, _MOST[ndim]) : max(len(ranked) // (2 * _MOST[ndim]), 1)][: _MOST[ndim]]
        values = np.array(model.labels, np.uint8)
        structures = [0.6 * chances + np.float32(0.4) * np.equal.outer(values, draw[0]) for _, draw, chances in chosen]
        return cls(replace(model, rivals=()), seen.simulate, structures * -(-_FEWEST // len(chosen)), spacing, seed)

    def __call__(self) -> Sequence[Rehearsal]:
        return self._rehearsals

    @cached_property
    def _rehearsals(self) -> list[Rehearsal]:
        rng, values = np.random.default_rng(self.seed), np.array(self.model.labels, np.uint8)
        masks = [weights.max(0) > 0 for weights in self.structures]
        smooth = [blurred(w, (0.25,) * mask.ndim, mask) for w, mask in zip(self.structures, masks, strict=True)]
        observations = [self.simulate(_area_shares(w), mask, rng) for w, mask in zip(smooth, masks, strict=True)]
        classes, found = len(self.model.evidence.owners), []
        samples = sample_labels(observations, classes, Options(chains=3, sweeps=60), rng, Workers())
        for weights, seen, sample in zip(smooth, observations, samples, strict=True):
            again, truth = Outcome.of(self.model, seen, sample, ()), values[most_probable(weights)] * seen.mask
            found.append(Rehearsal(truth, again.labels, again.probabilities, again.draws[-4:], seen.mask, self.spacing))
        return found


def _area_shares(weights: np.ndarray) -> np.ndarray:
    """Each row's share of each pixel, for borders that fall within pixels."""
    ndim, shares = weights.ndim - 1, np.zeros(weights.shape, np.float32)
    for corner in np.ndindex((2,) * ndim):
        shifted = weights
        for axis, side in enumerate(corner, 1):
            shifted = ndimage.correlate1d(shifted, [0.3 * side, 0.7, 0.3 * (1 - side)], axis)
        shares += np.equal.outer(np.arange(len(weights), dtype=np.uint8), most_probable(shifted))
    return shares / 2**ndim
