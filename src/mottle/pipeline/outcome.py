"""From the classes that were sampled to the phases of one image or block, with their uncertainty."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.core.clustering import most_probable
from mottle.core.filters import looked_up
from mottle.core.lattice import Window
from mottle.core.records import Estimate, Phase, Reading
from mottle.evidence.protocol import Doubt, Evidence, GreyLevels, Observation, Tile
from mottle.pipeline.model import Model
from mottle.pipeline.sampler import Sample
from mottle.uncertainty.intervals import fraction_interval
from mottle.uncertainty.rivals import keep_most_probable, mix_in


@dataclass(frozen=True, eq=False)
class Outcome:
    """Maps and numbers by row. The first of the `readings` is this one."""

    labels: np.ndarray
    probabilities: np.ndarray
    draws: np.ndarray
    fractions: Estimate
    traces: np.ndarray  # the fractions, (chain, draw, row)
    readings: tuple[Reading, ...]
    wrong_pixels: float  # how many labels the probabilities expect to be wrong, if this reading is the one meant

    @classmethod
    def of(
        cls,
        model: Model,
        seen: Observation,
        sample: Sample,
        rival_maps: Sequence[np.ndarray],
        core: Window = (),
        outside: np.ndarray | None = None,
    ) -> "Outcome":
        """`rival_maps` are the labels of the model's rivals. Of a block, only the `core` is kept.

        What is `outside` was sampled only for the light that it throws on the specimen.
        """
        owned = np.equal.outer(np.arange(len(model.labels)), model.evidence.owners).astype(np.float32)
        probabilities, mask = sample.probabilities, (seen.mask if outside is None else seen.mask & ~outside)[core]
        if not np.array_equal(model.evidence.owners, range(len(owned))):
            probabilities = np.tensordot(owned, probabilities, 1)
        pixels = int(np.count_nonzero(mask)) or 1
        value = np.array([row[core].sum(dtype=float, where=outside is None or mask) for row in probabilities])
        value /= max(value.sum(), 1e-30)
        traces = sample.fractions @ owned.T
        traces += value - traces.mean((0, 1))  # the chains of a block count its margin too
        best_rows = most_probable(probabilities[:, *core])
        doubt = seen.doubt(probabilities) if seen.doubt else Doubt(probabilities, np.zeros(len(owned)))
        probabilities = np.ascontiguousarray(doubt.probabilities[:, *core])
        rivals = [
            Reading(
                rival.weight,
                np.bincount(labels[core][mask], minlength=256)[[*model.labels]] / pixels,
                labels[core] * mask,
            )
            for rival, labels in zip(model.rivals, rival_maps, strict=True)
        ]
        if outside is not None:
            probabilities *= mask
        wrong = pixels - sum(slab.max(0).sum(dtype=float) for slab in np.array_split(probabilities, 16, axis=1))
        mix_in(probabilities, model.labels, rivals)
        if seen.keeps_labels:
            keep_most_probable(probabilities, best_rows)
        labels = np.array(model.labels, np.uint8)[most_probable(probabilities)] * mask
        # Even the surest map may have a pixel wrong, unless the image has no noise and so needs no prior.
        sd = np.sqrt(traces.var((0, 1)) + doubt.fraction_sd**2 + seen.prior.weights.any() / pixels**2)
        draws, table = sample.draws[:, *core], label_table(model, model.evidence)
        for draw in draws:
            np.multiply(looked_up(table[None], draw)[0], mask, out=draw)
        best = Reading(1.0 - sum(rival.weight for rival in rivals), value, labels)
        return cls(
            labels, probabilities, draws, fraction_interval(value, sd, rivals), traces, (best, *rivals), float(wrong)
        )


def label_table(model: Model, evidence: Evidence) -> np.ndarray:
    """The label of each class, counted from 1; 0 stays 0."""
    return np.append(0, np.take(model.labels, evidence.owners)).astype(np.uint8)


def rival_map(model: Model, evidence: Evidence, seen: Observation, mask: np.ndarray) -> np.ndarray:
    """A rival is not sampled: its start is its map."""
    return label_table(model, evidence)[1:][np.minimum(seen.start, len(evidence.owners) - 1)] * mask


def phase_records(model: Model, grey: GreyLevels) -> tuple[Phase, ...]:
    rows = zip(model.labels, model.names, *grey, strict=True)
    return tuple(Phase(label, name, *(tuple(part.tolist()) for part in parts)) for label, name, *parts in rows)


def measured_levels(model: Model, tiles: Sequence[Tile], labels: Sequence[np.ndarray]) -> GreyLevels:
    """The mean and spread of the pixels of each label; of all pixels, for a label that has none."""
    rows = np.concatenate([found[found > 0] for found in labels])
    values = np.concatenate([t.image.channels[:, found > 0] for t, found in zip(tiles, labels, strict=True)], axis=1)
    members = [values[:, rows == label] if np.any(rows == label) else values for label in model.labels]
    level, sd = (np.array([moment(part, 1, float) for part in members]) for moment in (np.mean, np.std))
    return GreyLevels(level, sd / np.sqrt([[part.shape[1]] for part in members]), sd)
