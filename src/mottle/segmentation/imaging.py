"""Levels, blur and noise, estimated from labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import ndimage

from mottle.core.filters import MAX_WIDTH, blurred, widening
from mottle.core.lattice import edge_pixels, pair_slices
from mottle.evidence.options import Options
from mottle.kernels.records import OUTSIDE
from mottle.observation.noise import Correlogram
from mottle.segmentation.model import Model
from mottle.segmentation.posterior import Labels, completed, residual
from mottle.segmentation.scan import Scan

# Blur variance, and the share of an edge's squared height at which stated and actual errors agree there.
_SLACK_BY_BLUR = (0, 0.12, 0.35, 0.7, 1.3), (0, 0.06, 0.055, 0.03, 0.017)
_LEAST_SLACK = 0.017
_LEAST_BLUR = 0.04
_LEAST_VARIANCE = 1e-6


def fit_levels_and_blur(
    scans: Sequence[Scan], model: Model, labels: Labels, options: Options, rng: np.random.Generator
) -> Model:
    """One Gauss-Newton step of least squares."""
    classes, ndim = len(model.levels), len(model.blur)
    widen = options.blur_variances(ndim) is None and classes > 1
    gram, cross = np.zeros((classes, classes)), np.zeros(model.levels.shape)
    mixed = np.zeros((classes, model.levels.shape[1], ndim))
    slope_gram, slope_cross = np.zeros((ndim, ndim)), np.zeros(ndim)
    for scan, own in zip(scans, labels, strict=True):
        members = np.equal.outer(np.arange(classes, dtype=np.uint8), own).astype(np.float32)
        shares = blurred(members, model.blur, scan.mask) * scan.mask
        expected = np.tensordot(model.levels.T.astype(np.float32), shares, 1)
        left = ((completed(scan, model, own, expected, rng) - expected) * scan.mask).reshape(len(expected), -1)
        shares = shares.reshape(classes, -1)
        gram, cross = gram + shares @ shares.T, cross + shares @ left.T
        if widen:
            inner = scan.mask & ~edge_pixels(scan.mask)
            slopes = np.array([widening(expected, axis + 1) * inner for axis in range(ndim)]).reshape(
                ndim, len(expected), -1
            )
            mixed += (slopes @ shares.T).T
            flat = slopes.reshape(ndim, -1)
            slope_gram, slope_cross = slope_gram + flat @ flat.T, slope_cross + flat @ left.ravel()
    inverse = np.linalg.inv(gram + np.eye(classes)) * (not options.fix_means)
    blur = np.array(model.blur)
    if widen:
        curvature = slope_gram - np.einsum("kca,kj,jcb->ab", mixed, inverse, mixed)
        curvature += (0.01 * curvature.trace() + 1e-9) * np.eye(ndim)
        step = np.linalg.solve(curvature, slope_cross - np.einsum("kca,kj,jc->a", mixed, inverse, cross))
        blur = np.clip(blur + np.clip(step, -0.6 * blur - 0.1, blur + 0.2), 0, MAX_WIDTH**2)
        blur[blur < _LEAST_BLUR] = 0
        cross = cross - mixed @ (blur - model.blur)
    return replace(model, levels=model.levels + inverse @ cross, blur=tuple(np.round(blur, 3).tolist()))


def interiors(labels: np.ndarray, mask: np.ndarray, model: Model) -> np.ndarray:
    """The pixels that no other phase's light reaches."""
    if not any(model.blur) and model.tempering is None:
        return mask
    reach = [max(0, round(1.3 * variance**0.5 - 0.7)) for variance in model.blur]
    edges = edge_pixels(labels)
    return mask & ~(ndimage.maximum_filter(edges, [2 * n + 1 for n in reach]) if any(reach) else edges)


def fit_noise(
    scans: Sequence[Scan], model: Model, labels: Labels, options: Options, rng: np.random.Generator, limit: float
) -> Model:
    """Noise from the phases' interiors, where labels cannot have soaked it up. `limit` caps its power."""
    residuals = [residual(scan, model, own, rng) for scan, own in zip(scans, labels, strict=True)]
    inner = [interiors(own, scan.mask, model) for scan, own in zip(scans, labels, strict=True)]
    if sum(int(own.sum()) for own in inner) < 0.1 * sum(int(scan.mask.sum()) for scan in scans):
        inner = [scan.mask for scan in scans]
    classes = len(model.levels)
    members = np.concatenate([own[mask] for own, mask in zip(labels, inner, strict=True)])
    squares = np.square(np.concatenate([own[:, mask] for own, mask in zip(residuals, inner, strict=True)], axis=1))
    pooled = squares.mean(1, dtype=float) + _LEAST_VARIANCE
    sums = np.array([np.bincount(members, channel, classes) for channel in squares]).T
    own_variances = (sums + 50 * pooled) / (np.bincount(members, minlength=classes)[:, None] + 50)

    tails = float(np.mean(np.square(squares / own_variances[members].T)) - 3)
    correlogram = Correlogram.of(residuals, inner)
    model = replace(model, wander=correlogram.distant, tails=tails)
    if model.tempering is not None:
        adjacent = np.clip(correlogram.between(1, 1), 0, 0.8)
        return replace(
            model, variances=np.tile(pooled, (classes, 1)), tempering=float((1 + adjacent) / (1 - adjacent)) ** 0.5
        )
    if options.noise in (None, "correlated"):
        model = replace(model, correlation=correlogram.fit(limit))
    model = replace(model, slack=_slack(model, labels))
    differs = np.ptp(np.log(own_variances), axis=0).max() > np.log(1.4)
    differs &= not scans[0].counts_few  # or a phase would shrink onto one count
    by_phase = options.noise == "by-phase" or (options.noise is None and differs and not model.coupled)
    return replace(
        model, variances=own_variances if by_phase else np.tile(pooled, (classes, 1)), by_phase=bool(by_phase)
    )


def _slack(model: Model, labels: Labels) -> float:
    """An edge may fall anywhere within a pixel. The error grows with its height; blur averages it along the edge."""
    squares, count = 0.0, 1
    for own in labels:
        for offset in np.eye(own.ndim, dtype=int).tolist():
            first, second = (own[part] for part in pair_slices(offset))
            edge = (first != second) & (first != OUTSIDE) & (second != OUTSIDE)
            squares += np.square(model.levels[first[edge]] - model.levels[second[edge]]).sum()
            count += int(np.count_nonzero(edge))
    share = np.interp(np.mean(model.blur), *_SLACK_BY_BLUR)
    # Whitening makes a sharp edge so certain that no single label could move.
    return float(squares / count * max(share, _LEAST_SLACK * (model.correlation is not None)))
