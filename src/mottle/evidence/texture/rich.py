"""The default model: heavy-tailed autoregressions at several resolutions, joined with discriminants on features."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.image import Image
from mottle.core.pyramid import Block, Pyramid, binned, interpolated
from mottle.core.units import Units
from mottle.core.validation import stored_array
from mottle.evidence.texture.design import REACH, Design
from mottle.evidence.texture.discriminant import Discriminant
from mottle.evidence.texture.energy import Energy, noise_of, smoothness_for
from mottle.evidence.texture.features import cover_of, feature_count, features_of
from mottle.evidence.texture.layers import Filters
from mottle.evidence.texture.predictors import causal_taps, gains_of, log_likelihoods
from mottle.evidence.texture.stack import Stack, StackLayout

# A real texture is no autoregression, so its likelihood overstates the evidence by about this factor.
_OVERSTATEMENT = 8.0
# The sites of coarser levels are fewer and less alike, so each counts for more.
_COARSE_WEIGHT = 2.0
# The residuals of a block of this many sites share one scale.
_SCALE_SITES = 16
# Costs beyond this grow only by their logarithm, so that a blemish does not become a region.
_KNEE = 3.0
# The discriminant's noise partly cancels between neighbouring cells, so only this much of it calls for smoothing.
_FEATURE_NOISE = 0.18


def rich_view(units: Units, pyramid: Pyramid) -> StackLayout:
    return StackLayout(units, pyramid, smoothing=0.213, reach=REACH, rim=2.25)


@dataclass(frozen=True, eq=False)
class RichModel:
    """`predictors` has an entry for each level of the design. Early in learning it may have none."""

    view: StackLayout
    design: Design
    classes: int
    predictors: tuple[Filters, ...]
    discriminant: Discriminant
    rechecks = False

    @property
    def top(self) -> int:
        return self.design.top

    @property
    def cell(self) -> Block:
        """The smallest block of pixels whose texture can be judged."""
        return self.view.pyramid.blocks[self.top]

    def suited_to(self, images: Sequence[Image]) -> "RichModel":
        return self

    def energy(self, stack: Stack, level: int) -> Energy:
        if stack.memo[0] is not self:
            stack.memo = self, self._cell_energy(stack)
        cells, smoothness = stack.memo[1][:2]
        # Smoothness is paid by the face and evidence by the site: the sides of the blocks keep their balance.
        if level >= self.top:
            block = self.view.pyramid.ratio(self.top, level)
            costs = _from_cheapest(binned(cells * stack.share(self.top), block))
            return Energy(costs, smoothness * np.prod(block) / max(block))
        block = self.view.pyramid.ratio(level, self.top)
        costs, sites = self._local_costs(stack, level), int(np.prod(block))
        costs *= np.float32(sites / _OVERSTATEMENT)
        costs = _softened(costs, _KNEE * sites**0.5)
        costs += interpolated(cells, block, costs.shape[1:])
        costs *= stack.share(level) / np.float32(max(block))
        return Energy(_from_cheapest(costs), smoothness)

    def likelihoods(self, stack: Stack) -> np.ndarray:
        """The tempered log likelihood of each cell under the predictors, as if all of it lay in the mask."""
        pyramid, top = self.view.pyramid, self.top
        total = np.zeros((self.classes, *stack.share(top).shape), np.float32)
        for level, filters in zip(self.design.levels, self.predictors, strict=True):
            shared = max(i for i in range(level, top + 1) if pyramid.size(i) <= _SCALE_SITES * pyramid.size(level))
            found = log_likelihoods(filters, stack.layer(level), pyramid.ratio(level, shared))
            total += binned(found, pyramid.ratio(shared, top)) * self._weight(level)
        return total / np.maximum(stack.share(top), np.float32(1e-20))

    @property
    def freedom(self) -> float:
        """The number of parameters of a class's predictors, tempered as the likelihood is."""
        counts = [np.count_nonzero(filters.weights) / self.classes for filters in self.predictors]
        return float(np.dot(counts, [self._weight(level) for level in self.design.levels]))

    def to_mapping(self) -> dict[str, Any]:
        return {
            "units": self.view.units.to_mapping(),
            "blocks": [list(block) for block in self.view.pyramid.blocks],
            "proportions": list(self.view.pyramid.spacing),
            "design": self.design.to_mapping(),
            "predictors": [filters.weights.tolist() for filters in self.predictors],
            "weights": self.discriminant.weights.tolist(),
            "constants": self.discriminant.constants.tolist(),
        }

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any], ndim: int, channels: int) -> "RichModel":
        """Every size is checked, since the kernels trust them."""
        units = Units.from_mapping(mapping["units"], channels)
        pyramid = Pyramid.checked(stored_array(mapping["blocks"], -1, ndim), stored_array(mapping["proportions"], ndim))
        design, constants = Design.from_mapping(mapping["design"], pyramid), stored_array(mapping["constants"], -1)
        classes, components, predictors = len(constants), len(units.matrix), []
        for offsets, weights in zip(design.offsets, mapping["predictors"], strict=True):
            taps = causal_taps(offsets, components)
            predictors.append(Filters(taps, stored_array(weights, classes * components, len(taps) + 1)))
            if gains_of(predictors[-1]).min() <= 0:
                raise ValueError("a predictor has no positive scale.")
        weights = stored_array(mapping["weights"], classes, feature_count(design, components))
        return cls(rich_view(units, pyramid), design, classes, tuple(predictors), Discriminant(weights, constants))

    def _weight(self, level: int) -> float:
        return (_COARSE_WEIGHT if level > self.design.base else 1) / _OVERSTATEMENT

    def _cell_energy(self, stack: Stack) -> Energy:
        share, noise = stack.share(self.top), np.inf
        cover = cover_of(stack, self.design) / np.maximum(share, np.float32(1e-20))
        scores = self.discriminant.scores(features_of(stack, self.design), cover) * cover
        if self.predictors:
            likelihoods = self.likelihoods(stack)
            noise = max(noise_of(likelihoods, share), _FEATURE_NOISE * noise_of(scores, share))
            scores = (scores + likelihoods) / 2
        return Energy(_softened(_from_cheapest(-scores), _KNEE), smoothness_for(noise, share.shape))

    def _local_costs(self, stack: Stack, level: int) -> np.ndarray:
        """The costs from the finest predictors alone, which blur a border least."""
        pyramid, base = self.view.pyramid, self.design.base
        filters, layer, block = self.predictors[0], stack.layer(base), pyramid.ratio(base, max(level, base))
        forward, backward = (log_likelihoods(taps, layer, block) for taps in (filters, filters.reversed()))
        # Beside a border only one direction predicts from a site's own texture, so the better one counts for more.
        costs = np.maximum(forward, backward)
        costs *= 2
        costs += forward
        costs += backward
        costs *= np.float32(-1 / 4)
        if level >= base:
            return _from_cheapest(costs)
        block = pyramid.ratio(level, base)
        return interpolated(_from_cheapest(costs) / np.float32(np.prod(block)), block, stack.share(level).shape)


def _from_cheapest(costs: np.ndarray) -> np.ndarray:
    costs -= costs.min(0)
    return costs


def _softened(costs: np.ndarray, knee: float) -> np.ndarray:
    costs *= np.float32(1 / knee)
    np.log1p(costs, out=costs)
    costs *= np.float32(knee)
    return costs
