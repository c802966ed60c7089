"""From the chains' classes to the result's phases."""

import numpy as np

from mottle.core.records import Phase
from mottle.kernels.records import Trace
from mottle.segmentation.posterior import most_visited
from mottle.segmentation.stored import Fitted


def label_table(fitted: Fitted) -> np.ndarray:
    """The label of each class, counted from 1; 0 stays 0."""
    return np.append(0, np.take(fitted.labels, fitted.model.owners)).astype(np.uint8)


def membership(fitted: Fitted) -> np.ndarray:
    """(row, class)"""
    return np.equal.outer(np.arange(len(fitted.labels)), fitted.model.owners).astype(np.float32)


def by_phase(fitted: Fitted, chances: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows' probabilities and the labels, from the classes' probabilities."""
    if not np.array_equal(fitted.model.owners, range(len(fitted.labels))):
        chances = np.tensordot(membership(fitted), chances, 1)
    table = np.zeros(256, np.uint8)
    table[: len(fitted.labels)] = fitted.labels
    return chances, table[most_visited(chances, mask)]


def phase_records(fitted: Fitted, trace: Trace) -> tuple[Phase, ...]:
    """A phase of several classes gets their mean level, with their spread as its doubt; an absent one, all of them."""
    model = fitted.model
    sizes = trace.sizes.mean((0, 1)).sum(0) + 1
    levels = trace.levels.mean((0, 1))
    noise = trace.variances.mean((0, 1)) if np.ptp(trace.variances, axis=(0, 1)).any() else model.variances
    power = model.correlation.ceiling if model.correlation else model.tempering or 1
    doubts = np.maximum(trace.levels.var((0, 1)), power * noise / sizes[:, None])
    records = []
    for members, label, name in zip(membership(fitted), fitted.labels, fitted.names, strict=True):
        weights = sizes * members if members.any() else sizes
        level = np.average(levels, 0, weights)
        variances = (np.average(own, 0, weights) for own in (doubts + (levels - level) ** 2, noise))
        parts = fitted.units.recorded(level), *map(fitted.units.recorded_sd, variances)
        records.append(Phase(label, name, *(tuple(part.tolist()) for part in parts)))
    return tuple(records)
