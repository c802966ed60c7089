"""Images whose regions differ in texture alone, with their true classes from 0."""

import numpy as np
from scipy import optimize

from mottle.gmrf import GMRF


def unit_field(theta):
    return GMRF(theta, 1 / GMRF(theta).covariance().flat[0])


ACROSS, DOWN = unit_field({(0, 1): 0.42, (1, 0): 0.05}), unit_field({(0, 1): 0.05, (1, 0): 0.42})
SLANTED = unit_field({(1, 1): 0.4, (1, -1): -0.05})
FIELDS = [ACROSS, DOWN, SLANTED]


def layout(shape, classes=3):
    """Two sides of a slanted plane, and a ball of the third class."""
    where = np.stack(np.meshgrid(*(np.linspace(-1, 1, side) for side in shape[-2:]), indexing="ij"))
    truth = (where[1] + 0.3 * where[0] > 0.1).astype(np.uint8)
    if classes == 3:
        truth[(where**2).sum(0) < 0.3] = 2
    return np.broadcast_to(truth, shape).copy()


def mosaic(shape=(131, 150), fields=FIELDS, seed=0):
    truth, rng = layout(shape, len(fields)), np.random.default_rng(seed)
    return np.choose(truth, [field.sample(shape, rng) for field in fields]), truth


def strokes(truth, width=9):
    """A band across the image that stops short of each border."""
    painted, row = np.zeros_like(truth), truth.shape[-2] // 2
    clear = (truth == np.roll(truth, 6, -1)) & (truth == np.roll(truth, -6, -1))
    painted[..., row : row + width, :] = ((truth + 1) * clear)[..., row : row + width, :]
    return painted


def error(labels, truth):
    return np.mean(labels[labels > 0] != truth[labels > 0] + 1)


def matched_error(labels, truth):
    table = np.zeros((labels.max() + 1, truth.max() + 1))
    np.add.at(table, (labels, truth), 1)
    return 1 - table[1:][optimize.linear_sum_assignment(-table[1:])].sum() / table[1:].sum()
