"""Which row of the result each phase gets."""

from dataclasses import replace

import numpy as np

from mottle.evidence.guidance import Guidance
from mottle.kernels.records import OUTSIDE
from mottle.segmentation.learning import Learned
from mottle.segmentation.model import Model
from mottle.segmentation.scan import Units
from mottle.segmentation.stored import Fitted


def arrange(model: Model, units: Units, guidance: Guidance) -> Fitted:
    """Rows by rising mean with the absent ones last, unless strokes or prior maps fix their order."""
    phases = guidance.phases or len(set(model.owners.tolist()))
    order = list(range(phases))
    if guidance.labels is None:
        means = dict(zip(model.owners.tolist(), units.recorded(model.levels.T).mean(0), strict=True))
        order = sorted({*means, *range(guidance.phases or 0)}, key=lambda row: means.get(row, np.inf))
        model = replace(model, owners=np.array([order.index(row) for row in model.owners]))
    labels = guidance.labels or tuple(range(1, phases + 1))
    names = guidance.names or tuple(f"phase {label}" for label in labels)
    if guidance.names and guidance.means is not None:
        names = tuple(names[row] for row in order)
    return Fitted(units, model, labels, names)


def in_row_order(fitted: Fitted, learned: Learned) -> tuple[Fitted, Learned]:
    """Both with the classes renumbered in the order of their rows, which spares reordering the probabilities."""
    order = np.argsort(fitted.model.owners, kind="stable")
    table = np.full(OUTSIDE + 1, OUTSIDE, np.uint8)
    table[order] = range(len(order))
    labels, patch_labels = ([table[own] for own in part] for part in (learned.labels, learned.patch_labels))
    model = fitted.model.keeping(order)
    return replace(fitted, model=model), replace(learned, model=model, labels=labels, patch_labels=patch_labels)
