"""Fitting the rich model to labels, and labels to the model, in turn."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mottle.core.pyramid import binned
from mottle.evidence.texture.descent import label_level
from mottle.evidence.texture.design import Design
from mottle.evidence.texture.discriminant import CellTable
from mottle.evidence.texture.layers import Filters
from mottle.evidence.texture.predictors import causal_taps, fit_predictors
from mottle.evidence.texture.rich import RichModel
from mottle.evidence.texture.stack import Stack

Labels = Sequence[np.ndarray]

_POOL = 1 << 15
_PAINTED_SITES = 4000
# A class with less paint than this also learns from the pixels round its strokes.
_LITTLE_PAINT = 400
_SITES_PER_PAINTED = 2
_REFITS = 3


class Trainer:
    """Holds a sample of the stacks' sites, so that a refit costs the same on any image."""

    def __init__(self, stacks: Sequence[Stack], design: Design, rng: np.random.Generator) -> None:
        self.stacks, self.design, self.rng = stacks, design, rng
        self.cells = CellTable(stacks, design)
        channels = len(stacks[0].view.units.matrix)
        self._taps = {level: causal_taps(offsets, channels) for level, offsets in design.levels.items()}
        self._sites = {level: self._chosen(level, [s.share(level) > 0 for s in stacks], _POOL) for level in self._taps}
        self._pool = {level: self._design(level, sites) for level, sites in self._sites.items()}
        self._products = {level: _mean_products(pool) for level, pool in self._pool.items()}
        self._painted: dict[int, list[np.ndarray]] = {}

    def from_paint(self, classes: int) -> RichModel:
        """The model of the painted pixels. They stay part of every later fit."""
        painted = enough_paint([s.pins(0) for s in self.stacks], [s.mask for s in self.stacks], classes)
        for level in self._taps:
            coarse = [binned(paint, self.stacks[0].pyramid.blocks[level], np.maximum) for paint in painted]
            chosen = (self._chosen(level, [paint == k + 1 for paint in coarse], _PAINTED_SITES) for k in range(classes))
            self._painted[level] = [self._design(level, sites) for sites in chosen]
        predictors = tuple(self._fit(level, designs) for level, designs in self._painted.items())
        cell = self.stacks[0].pyramid.blocks[self.design.top]
        amounts = [
            np.array([binned((paint == k + 1).astype(np.float32), cell) for k in range(classes)]) for paint in painted
        ]
        return RichModel(
            self.stacks[0].view, self.design, classes, predictors, self.cells.discriminant_of_paint(amounts)
        )

    def from_labels(self, labels: Labels, classes: int, *, predicting: bool = True) -> RichModel:
        """The model of the classes that `labels` give the cells."""
        predictors = tuple(
            self._fit(level, self._samples(level, labels, classes)) for level in self._taps if predicting
        )
        discriminant = self.cells.classes(labels, classes).discriminant()
        return RichModel(self.stacks[0].view, self.design, classes, predictors, discriminant)

    def labels(self, model: RichModel, level: int | None = None) -> list[np.ndarray]:
        """The cells' labels under `model`, found at their own level or at another."""
        level = model.top if level is None else level
        return [stack.moved(label_level(stack, model, level).labels, level, model.top) for stack in self.stacks]

    def refined(self, model: RichModel, level: int) -> RichModel:
        """The model after it has learned from its own labels at `level` a few times."""
        for _ in range(_REFITS):
            model = self.from_labels(self.labels(model, level), model.classes)
        return model

    def _samples(self, level: int, labels: Labels, classes: int) -> list[np.ndarray]:
        parts = zip(self.stacks, labels, self._sites[level], strict=True)
        owners = np.concatenate(
            [stack.moved(grid, self.design.top, level).ravel()[sites] for stack, grid, sites in parts]
        )
        samples = [self._pool[level].take(np.flatnonzero(owners == k), axis=1) for k in range(classes)]
        if not self._painted:
            return samples
        # The paint keeps a fair share of each sample, or a class could drift away from what the user meant.
        pairs = zip(samples, self._painted[level], strict=True)
        return [
            np.hstack([sample[:, :: sample.shape[1] // (_SITES_PER_PAINTED * paint.shape[1] + 1) + 1], paint])
            for sample, paint in pairs
        ]

    def _fit(self, level: int, designs: Sequence[np.ndarray]) -> Filters:
        return fit_predictors(self._taps[level], designs, self._products[level])

    def _chosen(self, level: int, masks: Sequence[np.ndarray], most: int) -> list[np.ndarray]:
        """About `most` flat sites in all, at random: a regular choice could fall in step with a weave."""
        away = [mask & (stack.layer(level).share > 0.2) for mask, stack in zip(masks, self.stacks, strict=True)]
        masks = away if 2 * sum(map(np.count_nonzero, away)) > sum(map(np.count_nonzero, masks)) else masks
        share = min(1, most / max(1, sum(map(np.count_nonzero, masks))))
        found = [np.flatnonzero(mask) for mask in masks]
        return [sites[self.rng.random(len(sites), np.float32) < share] for sites in found]

    def _design(self, level: int, sites: Sequence[np.ndarray]) -> np.ndarray:
        parts = zip(self.stacks, sites, strict=True)
        return np.hstack([stack.layer(level).design(self._taps[level], flat) for stack, flat in parts])


def _mean_products(design: np.ndarray) -> np.ndarray:
    design = design.astype(float)
    return design @ design.T / design.shape[1]


def enough_paint(painted: Labels, masks: Sequence[np.ndarray], classes: int) -> Labels:
    """The paint, from 1, with the strokes of sparsely painted classes widened by up to 4 pixels."""
    for _ in range(4):
        sparse = (
            np.sum([np.bincount(paint[paint > 0], minlength=classes + 1) for paint in painted], axis=0) < _LITTLE_PAINT
        )
        if not sparse[1:].any():
            break
        painted = [widened(paint, paint * sparse[paint], mask) for paint, mask in zip(painted, masks, strict=True)]
    return painted


def widened(painted: np.ndarray, strokes: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """`painted`, with `strokes` spread by one pixel into the unpainted part of the mask."""
    return np.where(painted > 0, painted, ndimage.maximum_filter(strokes, 3) * mask)
