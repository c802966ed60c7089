"""The gamma with which an image was encoded for display.

Light is blurred before it is encoded, so in encoded values every border lies toward the dark side. No detector's noise
falls as the light grows. Where it does, the encoding stretched the dark end, and the rate of the fall gives its power.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage

from mottle.core.filters import blurred
from mottle.core.image import Image
from mottle.core.lattice import window_about

_SRGB = 2.2  # no common encoding goes further
_FALL = 0.4, 0.7  # the power with which noise falls, for none and for all of the decoding; without gamma it is about 0
_PIECES, _PIECE_SIZE = 4, 2**15
_BANDS, _FEWEST_BANDS, _FEWEST_PIXELS = 6, 5, 50
_LEAST_RATIO = 1.5  # of bright to dark; over a narrower range, gamma is all but linear


def estimate_gamma(images: Sequence[Image]) -> float:
    """1 if the values are linear in the light."""
    return float(np.median([_gamma_of(image) for image in images[:: -(-len(images) // _PIECES)]]))


def _gamma_of(image: Image) -> float:
    window = window_about([side // 2 for side in image.shape], image.shape, _PIECE_SIZE)
    mask = np.asarray(image.mask)[window]
    values = np.where(mask, image.channels[:, *window], 0).mean(0, dtype=float)
    # Clipping also takes the noise away.
    usable = ndimage.minimum_filter((values > max(values.min(), 0)) & (values < values.max()), 3, mode="constant")
    if not usable.any():
        return 1.0
    # A second difference along two axes at once hardly answers to edges.
    noise = np.abs(ndimage.correlate1d(ndimage.correlate1d(values, [1, -2, 1], -1), [1, -2, 1], -2))[usable]
    grey = blurred(values, (0.5,) * mask.ndim, mask)[usable]
    low, high = np.quantile(grey, [0.01, 0.99])
    bands = np.equal.outer(np.arange(1, _BANDS + 1), np.digitize(grey, np.linspace(low, high, _BANDS + 1)))
    typical = np.array([(grey[b].mean(), np.median(noise[b])) for b in bands if b.sum() >= _FEWEST_PIXELS])
    if len(typical) < _FEWEST_BANDS or high < _LEAST_RATIO * low or not typical.all():
        return 1.0
    darker, brighter = np.log(typical)[np.array(np.triu_indices(len(typical), 1))]
    falls = (darker[:, 1] - brighter[:, 1]) / (brighter[:, 0] - darker[:, 0])
    # The fall must be steady, since a dark phase that is rougher than a bright one makes a single step.
    return float(1 + np.interp(np.quantile(falls, 0.1), _FALL, (0, 1)) * np.clip(np.median(falls), 0, _SRGB - 1))
