"""The paper's model: one Gauss-Markov field for each class, with coarse parameters derived from the fine ones."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from operator import add
from typing import Any

import numpy as np

from mottle import gmrf
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.pyramid import Block, Pyramid, binned
from mottle.core.units import Units
from mottle.evidence.texture.energy import SURE_MARGIN, Energy, noise_of, smoothness_for
from mottle.evidence.texture.layers import Filters
from mottle.evidence.texture.stack import Stack, StackLayout

_ORDER = {2: 4, 3: 2}
_MISFIT = 6.0
_WINDOW_EVIDENCE = 20.0
# No one site may outweigh its neighbourhood, however unlike two classes are.
_MOST_COST = 3.0
# Fits to real textures end on the edge of validity, where coarse parameters mean little and are slow to derive.
_DAMPING = 0.997


@dataclass(frozen=True, eq=False)
class Fields:
    """A field for each class, in the image's own units."""

    fields: tuple[gmrf.GMRF, ...]
    top = 2
    rechecks = True  # coarse levels may mislead, so a label is sure only once the finer level confirms it

    @property
    def classes(self) -> int:
        return len(self.fields)

    @property
    def cell(self) -> Block:
        return (8, 8) if self.fields[0].ndim == 2 else (4, 4, 4)

    def suited_to(self, images: Sequence[Image]) -> "PlainModel":
        """The model for these images. Its levels halve every axis, as the paper's do."""
        shape = np.min([image.shape for image in images], axis=0)
        levels = max(0, int(shape.min()).bit_length() - 4)
        pyramid = Pyramid(tuple((1 << level,) * len(shape) for level in range(levels + 1)), (1.0,) * len(shape))
        reach = max(1, *(abs(step) for texture in self.fields for offset in texture.theta for step in offset))
        return PlainModel(self.fields, StackLayout(Units.standard(images, principal=False), pyramid, 0.0, reach))

    def to_mapping(self) -> dict[str, Any]:
        return {"fields": [texture.to_mapping() for texture in self.fields]}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], ndim: int, channels: int) -> "Fields":
        fields = tuple(map(gmrf.GMRF.from_mapping, mapping["fields"]))
        if {(texture.ndim, np.size(texture.mean)) for texture in fields} != {(ndim, channels)}:
            raise ValueError("its fields do not have its axes and channels.")
        return cls(fields)


@dataclass(frozen=True, eq=False)
class PlainModel(Fields):
    view: StackLayout

    def energy(self, stack: Stack, level: int) -> Energy:
        """Half the negative log of each site's local conditional: the pseudo-likelihood meets each pair twice."""
        filters, log_determinants = _whiteners([_coarse(fine, level) for fine in self.fields], self.view.units)
        layer = stack.layer(level)
        costs = layer.responses(filters, (1,) * len(layer.shape)).reshape(self.classes, -1, *layer.shape).sum(1)
        costs += np.multiply.outer(log_determinants, layer.share)
        costs -= costs.min(0)
        costs /= 4
        np.minimum(costs, _MOST_COST, out=costs)
        block = (4,) * len(layer.shape)
        noise = noise_of(binned(costs, block), layer.counts(block)) / 2 ** len(block)
        # True log odds have a mean of half their variance. Those of a field that fits badly are far noisier.
        margin = SURE_MARGIN + _MISFIT * noise**2
        # The fainter the contrast, the more sites it takes to be sure.
        sites = np.clip(_WINDOW_EVIDENCE / max(noise**2 / 2, 1e-9), 50, 800)
        window = sites ** (1 / len(block)) / np.sqrt(4 * np.pi)
        return Energy(costs, smoothness_for(noise, layer.shape), margin, window)


def fit_field(images: Sequence[Image], regions: Sequence[np.ndarray], name: str) -> gmrf.GMRF:
    """One field for a class that covers these regions of the images."""
    order = _ORDER[len(images[0].shape)]
    parts = [gmrf.Moments.of(image, order, mask) for image, mask in zip(images, regions, strict=True) if mask.any()]
    try:
        fitted = gmrf.fit_moments(reduce(add, parts))
    except InputError as error:
        raise InputError(f"No Gauss-Markov field can be fitted to {name}. {error}") from None
    return replace(fitted, theta={offset: _DAMPING * weight for offset, weight in fitted.theta.items()})


def _coarse(fine: gmrf.GMRF, level: int) -> gmrf.GMRF:
    # A first-order field is far from first order once it is coarsened.
    order = None if len(fine.theta) > len(gmrf.neighbours(2, fine.ndim)) else 2
    return fine.coarsen(level, order, averaging=True) if level else fine


def _whiteners(fields: Sequence[gmrf.GMRF], units: Units) -> tuple[Filters, np.ndarray]:
    """Filters that give each field's innovations with unit covariance, and the log determinants of the covariances."""
    offsets = [(0,) * fields[0].ndim, *{offset: None for texture in fields for offset in texture.theta}]
    lags = np.concatenate([offsets, np.negative(offsets)[1:]])
    taps = np.concatenate([np.column_stack([np.full(len(lags), c), lags]) for c in range(len(units.matrix))])
    rows, log_determinants = [], []
    for texture in fields:
        stencil = np.append(1, [-texture.theta.get(offset, 0) for offset in offsets[1:]] * 2)
        root = np.linalg.cholesky(units.matrix @ np.atleast_2d(texture.variance) @ units.matrix.T)
        whiten = np.linalg.inv(root)
        constants = -stencil.sum() * whiten @ units.matrix @ (texture.mean - units.centre)
        rows.append(np.column_stack([np.kron(whiten, stencil), constants]))
        log_determinants.append(2 * np.log(root.diagonal()).sum())
    return Filters(taps, np.concatenate(rows)), np.array(log_determinants, np.float32)
