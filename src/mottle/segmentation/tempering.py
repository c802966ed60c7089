"""The model for phases whose grey varies from place to place by more than the noise.

Undoing the blur would turn that variation into false edges, and levels refitted to labels would drift,
since nothing holds a boundary where it is. So the levels come from the histogram of flat places and stay,
and the prior only tidies the shapes.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.evidence.options import Options
from mottle.prior.pseudolikelihood import prior_of_shapes
from mottle.segmentation import starts
from mottle.segmentation.fitting import Fit, Learner
from mottle.segmentation.imaging import fit_noise, interiors
from mottle.segmentation.model import Model, Prior
from mottle.segmentation.posterior import Labels
from mottle.segmentation.scan import Scan
from mottle.segmentation.selection import Start
from mottle.segmentation.smoothness import taut

_SEPARATION_WORTH = 0.4  # nats a pixel, for each factor of e
_MOST_REFUND = 0.55  # less than usual: no test of prediction stands behind this prior
_FILTERED_TEMPERING = 8
_LEAST_EVIDENCE = 5  # squared contrast over variance; with less, the prior would wear a minority away
_FULL_WANDER = 0.3
_LEAST_SEPARATION = 2.5  # standard deviations


def choose_mixture(
    cells: starts.Cells,
    candidates: Sequence[Start],
    lengths: Sequence[float],
    guided: bool,
    faint: bool,
    options: Options,
) -> Start:
    """An uneven phase can always be cut in two to shorten the message, so levels that stand apart earn credit."""
    mixtures = [_polished(cells, mixture, not (guided or options.fix_means), faint) for mixture, _ in candidates]
    gaps = np.array([starts.gaps(mixture.levels).min() + 1e-9 for mixture in mixtures])
    best = int(np.argmin(lengths - _SEPARATION_WORTH * np.log(gaps)))
    return mixtures[best], candidates[best][1]


def _polished(cells: starts.Cells, start: starts.Mixture, move: bool, faint: bool) -> starts.Mixture:
    """The likeliest mixture near `start`, unless its parts are uneven and overlap: then shares mean nothing."""
    mixture = starts.refine(cells, start.levels, move=move)[0]
    if faint or starts.gaps(mixture.levels).min() > _LEAST_SEPARATION * np.sqrt(mixture.variance):
        return mixture
    return starts.refine(cells, starts.lloyd(cells, start.levels[None]) if move else start.levels, iterations=0)[0]


def tempered_fit(
    learner: Learner, mixture: starts.Mixture, owners: np.ndarray, guided: bool, rng: np.random.Generator
) -> Fit:
    scans, prior = learner.scans, learner.prior
    labels = learner.thresholded(mixture, owners)
    if learner.options.smoothness is None:
        prior = taut(Prior(prior.shells, prior_of_shapes(labels, prior.shells, len(owners), rng)[0]), _MOST_REFUND)
    variances = np.full(mixture.levels.shape, mixture.variance)
    model = Model(
        mixture.levels, variances, owners, mixture.log_shares, prior, (0.0,) * scans[0].mask.ndim, tempering=1
    )
    if not learner.options.fix_means:
        # Interiors overstate the grey of small features, which never reach it; blends understate that of large ones.
        # Levels that the user gave stand for interiors already, so they hold no blends to allow for.
        inner = _inner_levels(scans, model, labels)
        model = replace(model, levels=inner if guided else (model.levels + inner) / 2)
    model = fit_noise(scans, model, labels, learner.options, rng, limit=1)
    # A blurred edge lies halfway between two levels, but slow variation that the prior cannot see through
    # more often belongs to the commoner phase. In full, this puts each boundary where the mixture does.
    scale = (
        mixture.variance
        / (model.variances.mean() * (model.tempering or 1))
        * np.clip(model.wander / _FULL_WANDER, 0, 1) ** 2
    )
    return Fit(replace(model, bias=scale * (mixture.log_shares - mixture.log_shares.mean())), labels)


def filtered_fit(
    learner: Learner, mixture: starts.Mixture, owners: np.ndarray, smoothing: np.ndarray, rng: np.random.Generator
) -> Fit:
    """For a faint image: its pixels are read through the blur that brought out its phases."""
    labels = learner.thresholded(mixture, owners)
    variances, sharp = np.full(mixture.levels.shape, mixture.variance), (0.0,) * len(smoothing)
    model = Model(mixture.levels, variances, owners, np.zeros(len(owners)), learner.prior, sharp, tempering=1)
    model = fit_noise(learner.scans, model, labels, learner.options, rng, limit=1)
    left = mixture.variance / float(model.variances.mean())  # the share of the noise that the blur leaves
    tempering = min(_FILTERED_TEMPERING * left, model.contrast() ** 2 / model.variances.mean() / _LEAST_EVIDENCE)
    # Half the shares' pull: noise more often belongs to the commoner phase, but a smoothed edge lies halfway.
    bias = left / tempering * (mixture.log_shares - mixture.log_shares.mean()) / 2
    model = replace(model, prefilter=tuple(smoothing.tolist()), tempering=float(tempering), wander=left, bias=bias)
    return Fit(model, labels)


def _inner_levels(scans: Sequence[Scan], model: Model, labels: Labels) -> np.ndarray:
    """Levels without the blends at edges. One step only, since a second would begin the drift."""
    inner = [interiors(own, scan.mask, model) for scan, own in zip(scans, labels, strict=True)]
    members = np.concatenate([own[mask] for own, mask in zip(labels, inner, strict=True)])
    values = np.concatenate([scan.values[:, mask] for scan, mask in zip(scans, inner, strict=True)], axis=1)
    counts = np.bincount(members, minlength=len(model.levels))
    return np.array(
        [values[:, members == k].mean(1) if counts[k] > 30 else level for k, level in enumerate(model.levels)],
        float,
    )
