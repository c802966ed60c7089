"""How far it is safe to undo the blur.

Where grey varies within the phases, deconvolution turns the variation into false edges, and where the noise is strong
the prior wears features away. The instrument's likelihood then counts for less, and the mean field's for more.
"""

import numpy as np

from mottle.core.lattice import edge_pixels
from mottle.evidence.grey import constants
from mottle.evidence.grey.histogram import gaps
from mottle.evidence.grey.optics.deconvolution import Deconvolution, class_shares
from mottle.evidence.posterior import Labels
from mottle.kernels.records import OUTSIDE


def trust_in(fit: Deconvolution, reading: Labels, rng: np.random.Generator) -> float:
    """From 0 to 1. `reading` is the mean field's labels of the same patches."""
    if len(fit.instrument.levels) == 1 or fit.options.blur is not None or fit.options.noise is not None:
        return 1.0
    return float(np.clip(0.5 + traits(fit, reading, rng) @ constants.TRUST, 0, 1))


def traits(fit: Deconvolution, reading: Labels, rng: np.random.Generator) -> np.ndarray:
    instrument, sums = fit.instrument, np.zeros((2, 2))
    contrast = float(gaps(instrument.levels).min()) + 1e-9
    for scan, found in zip(fit.scans, fit.labels, strict=True):
        squares, border = np.square(instrument.residual(scan, found, rng)).mean(0), edge_pixels(found)
        sums += [[squares[part].sum(dtype=float), part.sum()] for part in (border & scan.mask, ~border & scan.mask)]
    at_borders, within = (sums[:, 0] + instrument.noise**2) / (sums[:, 1] + 1)
    # No false rim inflates the darkest and the brightest class.
    ends = np.argsort(instrument.levels[:, 0])[[0, -1]]
    shares = fit.shares[ends] + 0.003, class_shares(reading, OUTSIDE)[ends] + 0.003
    lengths = [sum(np.count_nonzero(edge_pixels(found)) for found in labels) + 100 for labels in (fit.labels, reading)]
    unevenness = min(np.sqrt(max(instrument.wander, 0)) * instrument.noise / contrast, 0.5)
    return np.array(
        [
            1,
            instrument.exactness,
            unevenness,
            max(np.log(instrument.noise / contrast), -0.7),
            min(np.sqrt(max(at_borders - within, 0)) / contrast, 0.5),
            np.abs(np.log(shares[0] / shares[1])).max(),
            np.log(lengths[0] / lengths[1]),
            np.log(len(instrument.levels) / 2),
            unevenness * (len(instrument.blur) == 3),  # in a volume, the mean field has less noise left to lose to
        ]
    )
