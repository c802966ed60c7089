"""Tests of what kind of image this is, which decide whether the full model can be trusted with it."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.core.filters import blurred
from mottle.observation.noise import Correlogram
from mottle.segmentation.fitting import Fit, Learner
from mottle.segmentation.model import Model
from mottle.segmentation.posterior import residual
from mottle.segmentation.scan import Scan
from mottle.segmentation.starts import Mixture

_LEAST_WANDER = 0.025
_LEAST_VARIATION = 0.04  # this and the other variations are in units of the contrast
_MOST_VARIATION, _MOST_IF_SMEARED = 0.2, 0.06
_SMEARED = 2.3**2
_HEAVY_TAILS = 0.5
_LEAST_KEPT = 0.4
_STRONG_NOISE, _FAINT = 0.6, 1.8


def varies_within_phases(model: Model) -> bool:
    """Whether grey drifts within the phases by enough to matter beside their contrast."""
    return model.wander > _LEAST_WANDER and model.variation() > _LEAST_VARIATION * model.contrast()


def too_uneven(model: Model) -> bool:
    """Whether undoing the blur would turn that drift into false edges.

    Gentle Gaussian drift is only noise of long range. Heavy tails show features that no phase accounts for.
    """
    worn = np.isfinite(model.most_power) and np.sqrt(model.variances.mean()) > _MOST_VARIATION * model.contrast()
    if worn and model.tails > _HEAVY_TAILS:
        return True
    most = _MOST_IF_SMEARED if np.mean(model.blur) > _SMEARED else _MOST_VARIATION
    return varies_within_phases(model) and (model.tails > _HEAVY_TAILS or model.variation() > most * model.contrast())


def too_faint(fit: Fit, learner: Learner, start: Mixture, rng: np.random.Generator) -> bool:
    """Whether the noise so outweighs the contrast that the prior has lost phases which a filter would show."""
    model, noise = fit.model, np.sqrt(fit.model.variances.mean())
    if len(start.levels) == 1:
        return False
    low, high = min(own.values.min() for own in learner.scans), max(own.values.max() for own in learner.scans)
    runaway = model.levels.min() < low - (high - low) / 4 or model.levels.max() > high + (high - low) / 4
    if len(model.levels) == len(start.levels) and not runaway:
        strength = noise / model.gaps().max()
        faded = strength > _FAINT or (strength > _STRONG_NOISE / 2 and _strays_from_filter(fit, learner, start))
        return bool(faded) and has_structure(learner.scans)
    if runaway or len(model.levels) == 1:
        return has_structure(learner.scans)
    return may_hide_a_phase(fit, learner.scans, rng)


def _strays_from_filter(fit: Fit, learner: Learner, start: Mixture) -> bool:
    """Whether the darkest or brightest phase has a share far from the filter's. No rim inflates those two."""
    pairs = zip(learner.smooth, learner.scans, strict=True)
    filtered = np.concatenate([start.scores(smooth[:, scan.mask]).argmax(0) for smooth, scan in pairs])
    shares = fit.shares()[np.argsort(fit.model.levels[:, 0])]
    expected = np.bincount(filtered, minlength=len(shares))[np.argsort(start.levels[:, 0])] / len(filtered)
    shares, expected = shares[[0, -1]], expected[[0, -1]]
    # Noise that was denied its full power is read as labels, which swells a minority instead.
    swollen = np.isfinite(fit.model.most_power) and np.any(expected < _LEAST_KEPT * shares)
    return bool(fit.model.levels.shape[1] == 1 and (swollen or np.any(shares < _LEAST_KEPT * expected - 0.01)))


def may_hide_a_phase(fit: Fit, scans: Sequence[Scan], rng: np.random.Generator) -> bool:
    """In strong noise a real phase may not pay for its labels, yet it leaves structure in the residual."""
    if np.sqrt(fit.model.variances.mean()) < _STRONG_NOISE * fit.model.contrast():
        return False
    pairs = zip(scans, fit.labels, strict=True)
    return has_structure([replace(scan, values=residual(scan, fit.model, own, rng)) for scan, own in pairs])


def has_structure(scans: Sequence[Scan]) -> bool:
    """Whether there is more to the scans than a detector's noise, however faintly."""
    mean = np.concatenate([scan.values[0][scan.mask] for scan in scans]).mean()
    correlogram = Correlogram.of([scan.values[:1] - mean for scan in scans], [scan.mask for scan in scans])
    chance = 5 * np.sqrt(2 / max(correlogram.pairs_between(2, 5), 1))
    if correlogram.between(2, 5) > max(chance, 0.25 * abs(correlogram.between(1, 1))):
        return True
    # Smoothed noise is symmetric whatever its correlation, and a minority phase is not.
    smooth = [
        replace(scan, values=blurred(scan.values[:1] - mean, (2.0,) * scan.mask.ndim, scan.mask)) for scan in scans
    ]
    values = np.concatenate([scan.values[0][scan.mask] for scan in smooth])
    correlations = Correlogram.of([scan.values for scan in smooth], [scan.mask for scan in smooth]).correlations
    chance = 5 * np.sqrt(6 * np.sum(np.abs(correlations) ** 3) / len(values))
    return bool(abs(np.mean(values**3)) > max(chance, 0.2) * np.mean(values**2) ** 1.5)
