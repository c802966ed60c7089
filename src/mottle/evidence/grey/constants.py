"""Constants that `python -m benchmarks.fits.grey` fits to generated images, and writes here."""

from typing import NamedTuple


class MeanField(NamedTuple):
    """Lengths are in edge widths."""

    reach: float  # of the mean that gives a local level
    shrinkage: float  # the density of sure pixels at which a local level is halfway to the plateau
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


MEAN_FIELD = MeanField(
    reach=6.7,
    shrinkage=0.01,
    depth=1,
    spread=8.0,
    edge=2.6,
    stop=1,
    flatness=3.0,
    cohesion=5.3,
    fineness=0.6,
    blend=0.22,
    asymmetry=0.18,
    share=0,
)
# The log of the signal-to-noise ratio that is enough, and how much of the best is given up for a narrower blur.
SMOOTHING = (3.1, 0.125)
# The weights of `readings._traits` and of `trust.traits`.
READING = (1.8, -2.9, 3.5, 3.2, 3.4, -1.4, 0.6, -3.5, -3.0)
TRUST = (-1.07, 0.37, -10.5, 0.0, -2.91, -1.79, -0.24, -1.4)
# How far a threshold may lie elsewhere, over the contrast, and a border, in edge widths; the weights of
# `ModelError.sources`.
SOFTNESS = (0.15, 1.0)
# The weights of `ModelError.sources`.
FRACTION_SD = (0.09, 4.0, 0.05, 0.005, 0.3)
