"""Tests of what kind of image this is, which decide whether the full model can be trusted with it."""

from collections.abc import Sequence

import numpy as np

from mottle.observation.noise import Correlogram
from mottle.segmentation.model import Model
from mottle.segmentation.scan import Scan

_LEAST_WANDER = 0.025
_LEAST_VARIATION = 0.04  # this and the other variations are in units of the contrast
_MOST_VARIATION, _MOST_IF_SMEARED = 0.2, 0.1
_SMEARED = 2.3**2
_HEAVY_TAILS = 0.5
_FAINT = 1.8


def varies_within_phases(model: Model) -> bool:
    """Whether grey drifts within the phases by enough to matter beside their contrast."""
    return model.wander > _LEAST_WANDER and model.variation() > _LEAST_VARIATION * model.contrast()


def too_uneven(model: Model) -> bool:
    """Whether undoing the blur would turn that drift into false edges.

    Gentle Gaussian drift is only noise of long range. Heavy tails show features that no phase accounts for.
    """
    most = _MOST_IF_SMEARED if np.mean(model.blur) > _SMEARED else _MOST_VARIATION
    return varies_within_phases(model) and (model.tails > _HEAVY_TAILS or model.variation() > most * model.contrast())


def too_faint(model: Model) -> bool:
    """Whether the noise so outweighs the contrast that labels would stick to its accidents."""
    return bool(np.sqrt(model.variances.mean()) > _FAINT * model.gaps().max())


def has_structure(scans: Sequence[Scan]) -> bool:
    """Whether pixels a few apart are more alike than a detector's noise would make them, however faintly."""
    mean = np.concatenate([scan.values[0][scan.mask] for scan in scans]).mean()
    correlogram = Correlogram.of([scan.values[:1] - mean for scan in scans], [scan.mask for scan in scans])
    chance = 5 * np.sqrt(2 / max(correlogram.pairs_between(2, 5), 1))
    return correlogram.between(2, 5) > max(chance, 0.25 * abs(correlogram.between(1, 1)))
