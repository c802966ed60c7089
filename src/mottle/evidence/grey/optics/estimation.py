"""An instrument's levels, blur and noise, estimated from labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.core.clustering import squared_distances
from mottle.core.filters import MAX_WIDTH, blurred, looked_up, widening
from mottle.core.lattice import dilated, edge_pixels, pair_slices, within
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.optics.noise import Correlogram
from mottle.evidence.grey.scan import Scan
from mottle.evidence.options import Options
from mottle.evidence.posterior import Labels
from mottle.kernels.records import OUTSIDE

# Blur variance, and the share of an edge's squared height at which stated and actual errors agree there.
_SLACK_BY_BLUR = (0, 0.12, 0.35, 0.7, 1.3), (0, 0.06, 0.055, 0.03, 0.017)
_LEAST_SLACK = 0.017
_SLOW = 0.12
_LEAST_BLUR = 0.04
_LEAST_VARIANCE = 1e-6


def fit_levels_and_blur(
    scans: Sequence[Scan], instrument: Instrument, labels: Labels, options: Options, rng: np.random.Generator
) -> Instrument:
    """One Gauss-Newton step of least squares."""
    classes, ndim = len(instrument.levels), len(instrument.blur)
    widen = options.blur_variances(ndim) is None and classes > 1
    gram, cross = np.zeros((classes, classes)), np.zeros(instrument.levels.shape)
    mixed = np.zeros((classes, instrument.levels.shape[1], ndim))
    slope_gram, slope_cross = np.zeros((ndim, ndim)), np.zeros(ndim)
    for scan, found in zip(scans, labels, strict=True):
        members = np.equal.outer(np.arange(classes, dtype=np.uint8), found).astype(np.float32)
        shares = blurred(members, instrument.blur, scan.mask) * scan.mask
        expected = np.tensordot(instrument.levels.T.astype(np.float32), shares, 1)
        left = ((instrument.completed(scan, found, expected, rng) - expected) * scan.mask).reshape(len(expected), -1)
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
    blur = np.array(instrument.blur)
    if widen:
        curvature = slope_gram - np.einsum("kca,kj,jcb->ab", mixed, inverse, mixed)
        # Features of one size cannot tell a wider blur from a higher contrast, and must not drift along that line.
        curvature += (0.01 * curvature.trace() + 0.003 * slope_gram.trace() + 1e-9) * np.eye(ndim)
        step = np.linalg.solve(curvature, slope_cross - np.einsum("kca,kj,jc->a", mixed, inverse, cross))
        blur = np.clip(blur + np.clip(step, -0.6 * blur - 0.1, blur + 0.2), 0, MAX_WIDTH**2)
        blur[blur < _LEAST_BLUR] = 0
        cross = cross - mixed @ (blur - instrument.blur)
    return replace(instrument, levels=instrument.levels + inverse @ cross, blur=tuple(np.round(blur, 3).tolist()))


def interiors(labels: np.ndarray, mask: np.ndarray, instrument: Instrument) -> np.ndarray:
    """The pixels that no other phase's light reaches."""
    if not any(instrument.blur):
        return mask
    reach = [max(0, round(1.3 * variance**0.5 - 0.7)) for variance in instrument.blur]
    return mask & ~dilated(edge_pixels(labels), reach)


def fit_noise(
    scans: Sequence[Scan],
    instrument: Instrument,
    labels: Labels,
    options: Options,
    rng: np.random.Generator,
    limit: float,
) -> Instrument:
    """Noise from the phases' interiors, where labels cannot have soaked it up. `limit` caps its power."""
    residuals = [instrument.residual(scan, found, rng) for scan, found in zip(scans, labels, strict=True)]
    inner = [interiors(found, scan.mask, instrument) for scan, found in zip(scans, labels, strict=True)]
    if sum(int(part.sum()) for part in inner) < 0.1 * sum(int(scan.mask.sum()) for scan in scans):
        inner = [scan.mask for scan in scans]
    classes = len(instrument.levels)
    members = np.concatenate([found[mask] for found, mask in zip(labels, inner, strict=True)])
    squares = np.square(np.concatenate([*map(within, residuals, inner)], axis=1))
    pooled = squares.mean(1, dtype=float) + _LEAST_VARIANCE
    sums = np.array([np.bincount(members, channel, classes) for channel in squares]).T
    class_variances = (sums + 50 * pooled) / (np.bincount(members, minlength=classes)[:, None] + 50)

    correlogram = Correlogram.of(residuals, inner)
    instrument = replace(instrument, wander=correlogram.distant)
    # Slow variation under a low cap would be fitted at length, to no purpose.
    if options.noise in (None, "correlated") and (limit > 2 or instrument.wander < _SLOW):
        instrument = replace(instrument, correlation=correlogram.fit(limit))
    instrument = replace(instrument, slack=_slack(instrument, labels))
    differs = np.ptp(np.log(class_variances), axis=0).max() > np.log(1.4)
    differs &= class_variances.min() > 0.05 * pooled.min()  # or a phase would shrink onto one count
    by_phase = options.noise == "by-phase" or (options.noise is None and differs and not instrument.coupled)
    variances = class_variances if by_phase else np.tile(pooled, (classes, 1))
    return replace(
        instrument, variances=variances, tails=float(np.mean(np.square(squares / looked_up(variances.T, members))) - 3)
    )


def _slack(instrument: Instrument, labels: Labels) -> float:
    """An edge may fall anywhere within a pixel. The error grows with its height; blur averages it along the edge."""
    classes = len(instrument.levels)
    pairs = np.zeros(classes**2)
    for found in labels:
        for offset in np.eye(found.ndim, dtype=int).tolist():
            first, second = (found[part] for part in pair_slices(offset))
            edge = (first != second) & (first != OUTSIDE) & (second != OUTSIDE)
            pairs += np.bincount((first * np.uint16(classes) + second)[edge], minlength=pairs.size)
    squares, count = pairs @ squared_distances(instrument.levels, instrument.levels).ravel(), pairs.sum() + 1
    share = np.interp(np.mean(instrument.blur), *_SLACK_BY_BLUR)
    # Whitening makes a sharp edge so certain that no single label could move.
    return float(squares / count * max(share, _LEAST_SLACK * (instrument.correlation is not None)))
