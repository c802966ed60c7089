"""What the user must be told about a fit."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import ndimage

from mottle.core.records import Notice
from mottle.segmentation.imaging import interiors
from mottle.segmentation.posterior import Labels, residual
from mottle.segmentation.scan import Scan
from mottle.segmentation.stored import Fitted

_LEAST_SEPARATION = 3.5  # in standard deviations of the variation within a phase
_PATCHINESS = 2.0


def diagnose_fit(fitted: Fitted, scans: Sequence[Scan], labels: Labels, rng: np.random.Generator) -> Iterator[Notice]:
    """`scans` are evened, and `labels` are classes of the model."""
    model = fitted.model
    absent = [name for row, name in enumerate(fitted.names) if row not in model.owners]
    if len(set(model.owners.tolist())) == 1:
        yield Notice("one-phase", "The image shows one phase only: no second grey level stands out from the noise.")
    elif absent:
        yield Notice(
            "absent-phase",
            f"The image shows fewer phases than were asked for, so there are no pixels of {' or '.join(absent)}.",
        )
    if not scans:
        return
    residuals = [residual(scan, model, own, rng) for scan, own in zip(scans, labels, strict=True)]
    if model.prefilter:
        yield Notice(
            "faint-phases",
            "The noise is much stronger than the contrast, so the image was smoothed first. Small features are "
            "lost, and the map is less certain than its probabilities say.",
        )
    elif model.tempering and model.gaps().min() < _LEAST_SEPARATION * model.variation():
        yield Notice(
            "poor-fit",
            "Grey varies within the phases by nearly as much as between them, so the map follows brightness and may "
            "not follow the material. Paint a few scribbles or change the number of phases; if regions differ in "
            "pattern or only by their edges, use texture segmentation.",
        )
    elif model.tempering:
        yield Notice(
            "uneven-phases",
            "Grey varies within the phases by more than noise explains, so a simpler model was used and the "
            "intervals are wider. If the image holds more phases than were asked for, ask for them.",
        )
    elif _patchiness(fitted, scans, labels, residuals) > _PATCHINESS:
        yield Notice(
            "poor-fit",
            "Some regions are much rougher than others of the same grey level. If that is what tells the phases "
            "apart, use texture segmentation.",
        )


def diagnose_reuse(fitted: Fitted, scan: Scan, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Notice]:
    """Whether an image is like those that a stored model was learned from."""
    model = fitted.model
    inner = interiors(labels, scan.mask, model)
    inner = inner if inner.any() else scan.mask
    squares = np.square(residual(scan, model, labels, rng)[:, inner]) / model.variances[labels[inner]].T
    if squares.mean() > 2.25 and squares.mean() * model.variances.mean() > (0.05 * model.contrast()) ** 2:
        yield Notice(
            "model-mismatch",
            f"This image departs from the model {np.sqrt(squares.mean()):.1f} times as far as the images it was "
            "learned from. Segment it afresh.",
        )


def _patchiness(fitted: Fitted, scans: Sequence[Scan], labels: Labels, residuals: Sequence[np.ndarray]) -> float:
    """The ratio of a rough window's residual to a calm one's, within the largest class."""
    model, ratios = fitted.model, [1.0]
    side = {2: 15, 3: 7}[len(model.blur)]
    for scan, own, left in zip(scans, labels, residuals, strict=True):
        inner = interiors(own, scan.mask, model) & (own == np.bincount(own[scan.mask]).argmax())
        if scan.clipped is not None:
            inner &= scan.clipped == 0
        cover = ndimage.uniform_filter(inner.astype(np.float32), side)
        if np.count_nonzero(full := cover > 0.6) > 20 * side**own.ndim:
            power = ndimage.uniform_filter(np.square(left).sum(0) * inner, side)[full] / cover[full]
            calm, rough = np.quantile(power + (0.03 * model.contrast()) ** 2 + 1e-9, [0.1, 0.9])
            ratios.append(np.sqrt(rough / calm))
    return float(max(ratios))
