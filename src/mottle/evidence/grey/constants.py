"""Constants that `python -m benchmarks.fits.grey` fits to generated images, and writes here."""

from typing import NamedTuple


class MeanField(NamedTuple):
    """Lengths are in edge widths."""

    reach: float  # of the mean that gives a local level
    shrinkage: float  # the density of sure pixels at which a local level is halfway to the plateau
    drift: float  # the most by which a pixel can draw a local level from the plateau, over the contrast
    depth: float  # of a sure pixel within its class
    spread: float  # how far a class spreads where no edge stops it
    edge: float  # the step that stops it, in median steps
    stop: float  # the same, over the steepest step of a border
    flatness: float  # how strongly a slope keeps a pixel from being sure
    cohesion: float  # the log weight that a pixel earns if all around it agree
    fineness: float  # the share of the smoothing's width through which a pixel's own evidence is read
    blend: float  # the least variation within a class, over the contrast
    asymmetry: float  # 1 puts a threshold equally many deviations from both classes, and 0 halfway
    share: float  # the weight of the log of a class's share
    volume: float  # the share of the cohesion and of the prior's cost that is left in 3D, where far more pixels vote
    rim: float  # the weight of an overshoot beside a border
    rim_reach: float  # over which it is averaged


MEAN_FIELD = MeanField(
    reach=6.7,
    shrinkage=0.01,
    drift=0.5,
    depth=1,
    spread=8.0,
    edge=2.6,
    stop=1,
    flatness=3.0,
    cohesion=5.3,
    fineness=0.6,
    blend=0.15,
    asymmetry=0.6,
    share=-0.4,
    volume=0.4,
    rim=1.8,
    rim_reach=1.5,
)
# The log of the signal-to-noise ratio that is enough, and how much of the best is given up for a narrower blur.
SMOOTHING = (2.5, 0.125)
# The weights of `trust.traits`.
TRUST = (-0.692, 0.779, -9.21, -1.64, 0.279, -1.13, -2.0, 1.39, -4.24)
# How far a threshold may lie elsewhere, over the contrast, and a border, in edge widths.
SOFTNESS = (0.12, 2.0)
