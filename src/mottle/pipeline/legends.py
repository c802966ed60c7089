"""The white or black box behind a scale bar. It may be large enough to pass for a phase, but no specimen makes one."""

import numpy as np
from scipy import ndimage

from mottle.core.image import Image
from mottle.core.lattice import equal_neighbours

_LEAST_SIDE = 10


def legend_boxes(image: Image) -> np.ndarray:
    """Rectangles within a noisy picture, whose whole outline has its highest or its lowest value."""
    channels, mask = image.channels, np.asarray(image.mask)
    boxes = np.zeros(mask.shape, bool)
    for value in (channels.max(), channels.min()) if mask.ndim == 2 else ():
        same = mask & (channels == value).all(0)
        for window in ndimage.find_objects(ndimage.label(same)[0]) if same.sum() >= 4 * _LEAST_SIDE else ():
            box = same[window]
            # One that runs from side to side is a layer.
            within = min(box.shape) >= _LEAST_SIDE and np.less(box.shape, mask.shape).all()
            if within and box[[0, -1]].all() and box[:, [0, -1]].all():
                boxes[window] = True
    return boxes & mask & (boxes.any() and equal_neighbours(channels, mask & ~boxes) < 0.8)
