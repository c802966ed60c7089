"""Labels from coarse to fine. Each level hands down which of its labels are sure, and only the rest are revisited."""

from dataclasses import dataclass

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import edge_pixels
from mottle.evidence.texture.energy import Energy
from mottle.evidence.texture.minimiser import best_labels
from mottle.evidence.texture.plain import PlainModel
from mottle.evidence.texture.rich import RichModel
from mottle.evidence.texture.stack import Stack

TextureModel = RichModel | PlainModel


@dataclass(frozen=True, eq=False)
class Labelling:
    """The labels of one level, from 0, with the energy behind them and the sites that were free to change."""

    labels: np.ndarray
    energy: Energy
    free: np.ndarray


def label_level(stack: Stack, model: TextureModel, level: int, above: Labelling | None = None) -> Labelling:
    """The best labels at one level. Given those of the level `above`, only the doubtful ones are revisited."""
    inside, pins, energy = stack.share(level) > 0, stack.pins(level), model.energy(stack, level)
    labels, free = np.zeros(inside.shape, np.uint8), inside & (pins == 0)
    if above is not None:
        labels = stack.moved(above.labels, level + 1, level)
        doubt = edge_pixels(above.labels, stack.share(level + 1) > 0)
        if model.rechecks:
            free &= stack.moved(doubt, level + 1, level) | _unsure(labels, energy)
        else:
            doubt |= _unsure(above.labels, above.energy) & (above.free | (stack.pins(level + 1) > 0))
            free &= stack.moved(doubt, level + 1, level)
    labels = np.where(pins > 0, pins - np.uint8(1), labels)
    betas = energy.smoothness * stack.pyramid.faces(level)
    return Labelling(best_labels(energy.costs, betas, inside, free, labels), energy, free)


def descend(stack: Stack, model: TextureModel, top: int) -> Labelling:
    """The labels of the pixels, starting from level `top`."""
    found = label_level(stack, model, top)
    for level in reversed(range(top)):
        found = label_level(stack, model, level, found)
    return found


def _unsure(labels: np.ndarray, energy: Energy) -> np.ndarray:
    """Where the evidence nearby does not rule out another class.

    The margin comes from the evidence and not from the smoothed labels, which look sure of themselves even between
    two classes that the level cannot tell apart.
    """
    means = blurred(energy.costs, [energy.window**2] * labels.ndim, mirrored=False)
    margin = np.float32(energy.margin / (4 * np.pi * energy.window**2) ** (labels.ndim / 2))
    return (means < np.take_along_axis(means, labels[None], 0) + margin).sum(0, dtype=np.uint8) > 1
