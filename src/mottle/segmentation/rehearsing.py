"""Known structures like the result, imaged through the fitted model and segmented again."""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mottle.core.filters import blurred
from mottle.engine import Workers
from mottle.evidence.options import Options
from mottle.measure.rehearsal import Rehearsal
from mottle.segmentation.model import Model
from mottle.segmentation.posterior import Labels, Posterior, most_visited
from mottle.segmentation.sampling import sample_labels
from mottle.segmentation.scan import Scan
from mottle.segmentation.stored import Fitted
from mottle.segmentation.summarising import by_phase, label_table

_LEAST_REHEARSALS, _MOST_REHEARSALS = 2, 7


def rehearse(
    fitted: Fitted, patches: Sequence[Scan], labels: Labels, spacing: tuple[float, ...] | None, seed: int
) -> list[Rehearsal]:
    """One for each patch. The true structure is a short chain's mean, which has small features but no speckle."""
    model, rng = fitted.model, np.random.default_rng(seed)
    copies = -(-_LEAST_REHEARSALS // len(patches))
    patches, labels = [*patches[:_MOST_REHEARSALS]] * copies, [*labels[:_MOST_REHEARSALS]] * copies
    posterior = Posterior(patches, model)
    chain = posterior.chain(labels, rng)
    posterior.anneal(chain, 40)
    truths, scans = [], []
    for patch, counts in zip(patches, posterior.visit(chain, 6), strict=True):
        truth, shares = _structure(counts, patch.mask, sharp=not any(model.blur))
        truths.append(truth)
        scans.append(Scan(_photograph(shares, truth, patch.mask, model, rng), patch.mask))
    summary = sample_labels(scans, model, truths, Options(chains=3, sweeps=60), rng, Workers())
    table, found = label_table(fitted), []
    for truth, scan, chances, draws in zip(truths, scans, summary.probabilities, summary.draws, strict=True):
        probabilities, best = by_phase(fitted, chances, scan.mask)
        found.append(Rehearsal(table[truth + np.uint8(1)], best, probabilities, table[draws[-4:]], scan.mask, spacing))
    return found


def _structure(counts: np.ndarray, mask: np.ndarray, sharp: bool) -> tuple[np.ndarray, np.ndarray]:
    """Labels, and each class's share of each pixel. Unless `sharp`, edges fall within pixels."""
    smooth = blurred(counts.astype(np.float32), (0.25,) * mask.ndim, mask)
    truth = most_visited(smooth, mask)
    classes = np.arange(len(counts), dtype=np.uint8)
    if sharp:
        return truth, np.equal.outer(classes, truth).astype(np.float32)
    shares = np.zeros(counts.shape, np.float32)
    for corner in np.ndindex((2,) * mask.ndim):
        shifted = smooth
        for axis, side in enumerate(corner, 1):
            shifted = ndimage.correlate1d(shifted, [0.3 * side, 0.7, 0.3 * (1 - side)], axis)
        shares += np.equal.outer(classes, most_visited(shifted, mask))
    return truth, shares / 2**mask.ndim


def _photograph(
    shares: np.ndarray, truth: np.ndarray, mask: np.ndarray, model: Model, rng: np.random.Generator
) -> np.ndarray:
    clean = np.tensordot(model.levels.T.astype(np.float32), shares, 1)
    clean = blurred(clean, np.maximum(np.subtract(model.blur, 0.15), 0), mask)  # the shares bring some blur with them
    if model.correlation is None:
        noise = rng.standard_normal(clean.shape, np.float32)
    else:
        noise = np.array([model.correlation.sample(mask.shape, rng) for _ in clean])
    sd = np.sqrt(model.variances * (model.tempering or 1)).astype(np.float32)
    return (clean + noise * np.moveaxis(sd[np.where(mask, truth, 0)], -1, 0)) * mask
