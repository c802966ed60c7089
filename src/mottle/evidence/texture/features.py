"""Statistics of each cell that tell textures apart where a Gaussian field cannot."""

import numpy as np

from mottle.core.filters import LocalMean
from mottle.core.pyramid import Block, binned
from mottle.evidence.texture.design import REACH, Design
from mottle.evidence.texture.layers import Filters, Layer
from mottle.evidence.texture.stack import Stack

_LOCAL_VARIANCE = 2.25
_GREY_STEPS = (-1.6, -0.85, -0.25, 0.25, 0.85, 1.6)
# Channels after the first give statistics of their nearest neighbours only.
_MINOR_OFFSETS = 4


def features_of(stack: Stack, design: Design) -> np.ndarray:
    """(D, *cells) float32, computed once for a stack."""
    if stack.features is None:
        rows = []
        for level, offsets in design.levels.items():
            layer, block = stack.layer(level), stack.pyramid.ratio(level, design.top)
            found = [_grey_levels(layer, block)] if level == design.base else []
            for channel in range(len(layer.values)):
                lags = offsets[:_MINOR_OFFSETS] if channel else offsets
                found += [_normalised(layer, channel, lags, block), _roughness(layer, channel, lags, block)]
            rows.append(_mended(np.concatenate(found), _cover(stack, level, design.top)))
        stack.features = np.concatenate(rows)
    return stack.features


def feature_count(design: Design, channels: int) -> int:
    """The D of `features_of`."""
    sets = [lags[:_MINOR_OFFSETS] if channel else lags for lags in design.offsets for channel in range(channels)]
    return channels + len(_GREY_STEPS) + sum(6 + len(lags) + 2 * len(_directions(lags)) for lags in sets)


def cover_of(stack: Stack, design: Design) -> np.ndarray:
    """How much of each cell its features rest on, from 0 to 1."""
    return np.mean([_cover(stack, level, design.top) for level in design.levels], axis=0)


def _cover(stack: Stack, level: int, top: int) -> np.ndarray:
    block = stack.pyramid.ratio(level, top)
    return stack.layer(level).counts(block) / np.float32(np.prod(block))


def _mended(features: np.ndarray, cover: np.ndarray) -> np.ndarray:
    """A cell that is not wholly covered makes up the rest from the cells round it."""
    return cover * features + (1 - cover) * LocalMean(cover, 1.0)(features)


def _normalised(layer: Layer, channel: int, offsets: np.ndarray, block: Block) -> np.ndarray:
    """Local contrast; then the skew, tails and correlations of the detail once that contrast is divided out."""
    local_mean, values = LocalMean(layer.share > 0, _LOCAL_VARIANCE), layer.values[channel]
    detail = values - local_mean(values)
    contrast = np.sqrt(local_mean(detail * detail) + np.float32(1e-4))
    detail /= contrast
    square = detail * detail
    moments = [
        _means(power, layer, block) for power in (np.log(contrast), contrast, square * detail, abs(detail), detail)
    ]
    # The mean of (x + y)² holds that of xy, and the filters need no kernel of their own.
    taps = np.pad(offsets, [(1, 0), (1, 0)])
    weights = np.eye(len(taps), len(taps) + 1)
    weights[:, 0] = 1
    sums = Layer(detail[None], layer.share, REACH).responses(Filters(taps, weights), block) / _counts(layer, block)
    sums[1:] -= sums[0] / 2
    return np.concatenate([moments, sums])


def _roughness(layer: Layer, channel: int, offsets: np.ndarray, block: Block) -> np.ndarray:
    """The log of the mean size of first and second differences in each direction."""
    directions = _directions(offsets)
    taps = np.pad(np.concatenate([directions, -directions]), [(1, 0), (1, 0)])
    taps[:, 0] = channel
    unit, column = np.eye(len(directions)), np.ones((len(directions), 1))
    weights = np.block([[0 * column, unit, -unit, 0 * column], [-2 * column, unit, unit, 0 * column]])
    sizes = layer.responses(Filters(taps, weights), block, squared=False) / _counts(layer, block)
    return np.log(sizes + np.float32(0.03))


def _directions(offsets: np.ndarray) -> np.ndarray:
    return offsets[np.abs(offsets).max(1, initial=0) == 1]


def _grey_levels(layer: Layer, block: Block) -> np.ndarray:
    """The mean of each channel, and a soft histogram of the first."""
    steps = [_means(np.tanh(3 * (layer.values[0] - step)), layer, block) for step in _GREY_STEPS]
    return np.concatenate([_means(layer.values, layer, block), steps])


def _means(values: np.ndarray, layer: Layer, block: Block) -> np.ndarray:
    return binned(values * layer.share, block) / _counts(layer, block)


def _counts(layer: Layer, block: Block) -> np.ndarray:
    return np.maximum(layer.counts(block), np.float32(1e-20))
