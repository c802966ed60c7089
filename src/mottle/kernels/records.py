"""The bundles of arrays that the chain's kernels take.

N counts padded sites, K phases and C channels. An array over sites is stored by colour, as
`engine.layout` describes, unless it says otherwise.
"""

from typing import NamedTuple

import numpy as np

OUTSIDE = 255
STENCIL_ROW = 8
REST = 4  # a resting vector is redrawn in one sweep of so many
WHOLE = 256  # a chance of 1, in `State.chances`
FIXED, POOLED, BY_PHASE = range(3)


class Sites(NamedTuple):
    """Which sites may change, and where their neighbours are."""

    free: np.ndarray  # uint8 (N,)
    shifts: np.ndarray  # int64 (image, colour, neighbour): each offset is followed by its opposite
    shell_ends: np.ndarray  # int64 (shell,): where each shell's neighbours end
    bands: np.ndarray  # int64 (band, 3): image, first slot, end slot
    planes: np.ndarray  # int64 (image,): slots from one plane to the next, rounded up to vectors; at least a run
    slots: int  # sites of one colour
    reach: int  # slots to the farthest neighbour
    run: int  # slots that get all their colours before the sweep moves on


class Likelihood(NamedTuple):
    """What the image says of the labels. With a stencil, `data` is in flat order and follows the labels."""

    data: np.ndarray  # float32 (C, N); C may be 0
    field: np.ndarray  # float32 (K, N) log weights, or (0, N)
    stencil_shifts: np.ndarray  # int64 (image, row)
    stencil: np.ndarray  # float32 (row, STENCIL_ROW); no rows if pixels are independent given the labels


class Parameters(NamedTuple):
    """The continuous part of a chain's state, all float64."""

    weights: np.ndarray  # (shell,): the log weight of an agreeing pair
    bias: np.ndarray  # (image, K): the log weight of a site's phase
    levels: np.ndarray  # (K, C)
    variances: np.ndarray  # (K, C)


class Priors(NamedTuple):
    """Which parameters are drawn after each sweep, and from what."""

    level_mean: np.ndarray  # (K, C)
    level_sd: np.ndarray  # (K, C); 0 leaves a level as it is
    noise: int  # FIXED, POOLED or BY_PHASE
    noise_shape: float
    noise_scale: np.ndarray  # (C,)
    # Rows: knots b, and the value and slope of f at each. The first shell's weight is drawn with density
    # exp(b * agreeing pairs - f(b)) between the outer knots. With no knots it is left as it is.
    smoothness: np.ndarray


class State(NamedTuple):
    """The labels of a chain, and what the sweeps count."""

    labels: np.ndarray  # uint8 (N,): phases from 0, or OUTSIDE
    ballots: np.ndarray  # int8 (K - 1, N): 1 where a site has the row's phase, from the second on; -1 where the first
    # uint16 (K - 1, N), or no rows: the sum over sweeps of each site's conditional chance to be in this phase or an
    # earlier one. It means nothing at a site that is not free.
    chances: np.ndarray
    counts: np.ndarray  # uint8 (K, N), or no rows: visits to each phase
    moments: np.ndarray  # float64 (band, K, 1 + 2 C): sites, then sum and squared sum of residuals by channel
    resting: np.ndarray  # bool (N / LANES,): vectors of sites that most sweeps pass over
    key: np.uint64
    # If above 0, a vector that is redrawn rests if the odds against each site's likeliest phase are under this.
    calm: float = 0.0


class Trace(NamedTuple):
    """A row for each iteration."""

    sizes: np.ndarray  # (draw, image, K)
    levels: np.ndarray  # (draw, K, C)
    variances: np.ndarray  # (draw, K, C)
    beta: np.ndarray  # (draw,): the first shell's weight
    agreeing: np.ndarray  # (draw,): its agreeing pairs; counted only if that weight is drawn
