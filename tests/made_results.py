"""Results built by hand, for tests of what happens after sampling."""

import numpy as np
from handmade import any_model

from mottle.api.result import Result
from mottle.core.image import Image
from mottle.core.records import Convergence, Estimate, Notice, Phase
from mottle.core.validation import as_image


def made_result(image=None, count=2, names=None):
    """Soft thresholds of an image, or of random grey levels of the given shape."""
    rng = np.random.default_rng(0)
    if not isinstance(image, Image):
        image = Image(rng.integers(0, 200, image or (20, 24), np.uint8))
    image = as_image(image)
    grey = np.where(image.mask, image.channels[0], 0).astype(float)
    levels = np.linspace(grey[image.mask].min(), grey[image.mask].max(), count)
    weights = np.exp(-(((grey - levels.reshape(-1, *[1] * grey.ndim)) / np.ptp(levels) * 4) ** 2).clip(0, 50))
    probabilities = (weights / weights.sum(0) * image.mask).astype(np.float32)
    labels = ((probabilities.argmax(0) + 1) * image.mask).astype(np.uint8)
    below = (rng.random((3, 1, *grey.shape)) > probabilities.cumsum(0)[:-1]).sum(1)
    shares = probabilities.reshape(count, -1).sum(1, dtype=float) / image.mask.sum()
    channels, sd = len(image.channels), float(np.ptp(levels)) / 100
    names = names or [f"phase {k + 1}" for k in range(count)]
    return Result(
        image=image,
        labels=labels,
        probabilities=probabilities,
        phases=tuple(
            Phase(k + 1, names[k], (float(level),) * channels, (sd,) * channels, (9 * sd,) * channels)
            for k, level in enumerate(levels)
        ),
        fractions=Estimate(shares, shares - 0.01, shares + 0.01),
        draws=((below + 1) * image.mask).astype(np.uint8),
        convergence=Convergence(False, 2, 10, float("nan"), 12.5, {"fraction 1": rng.random((2, 10))}),
        model=any_model("Thresholds."),
        settings={"phases": count, "seed": 0},
        warnings=(*image.notices, Notice("not-converged", "The chains have not converged.")),
    )
