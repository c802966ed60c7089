"""What the chains cannot show: that the experts may be wrong about whole regions, the more so on few strokes."""

from dataclasses import dataclass

import numpy as np

from mottle.core.clustering import softmax
from mottle.core.lattice import Window
from mottle.evidence.painted.committee import Committee
from mottle.evidence.painted.grid import CELLS, PIXELS, Resolutions
from mottle.evidence.protocol import Doubt
from mottle.uncertainty.intervals import pixels_in_doubt

_SOFT_SHARE = 0.4
_SHARPNESS = 1.35
_BORDER_SD = 1.5
_REACH = 1.0
_FIRST_PIECES = 4  # of stroke, for each phase


@dataclass(frozen=True, eq=False)
class Opinion:
    """The experts' own chances, (K, *cells), before any prior. `experience` is 1 on a few dabs, and rises with more."""

    grid: Resolutions
    chances: np.ndarray
    experience: float
    share_sd: np.ndarray

    @classmethod
    def of(cls, committee: Committee, scores: np.ndarray, grid: Resolutions) -> "Opinion":
        experience = float(np.sqrt(committee.pieces.mean() / _FIRST_PIECES))
        chances = softmax(np.float32(_SHARPNESS * experience**0.5) * grid.blur(scores, 2, CELLS))
        return cls(grid, chances, experience, committee.share_sd)


def doubt_of(opinion: Opinion, free: np.ndarray, sampled: np.ndarray) -> Doubt:
    """Move the `free` pixels' probabilities toward the experts' own, and toward those across a border."""
    soft = opinion.grid.finer(opinion.chances, CELLS, PIXELS, free.shape) + opinion.grid.blur(
        sampled, _BORDER_SD, PIXELS
    )
    soft /= soft.sum(0)
    soft -= sampled
    soft *= free * np.float32(_SOFT_SHARE)
    sampled += soft
    doubtful = pixels_in_doubt(sampled) / max(sampled.sum(dtype=float), 1)
    return Doubt(sampled, np.hypot(_REACH * doubtful / opinion.experience, opinion.share_sd))


def need_of_paint(opinion: Opinion, window: Window) -> np.ndarray:
    """From 0 to 1, in the window that the opinion is of: high amid a wide region of doubt, and low at a mere border."""
    split = (1 - opinion.chances.max(0)) / (1 - 1 / len(opinion.chances))
    wide = np.square(opinion.grid.blur(split, 6, CELLS))
    spans = zip(window, opinion.grid.pyramid.blocks[CELLS], strict=True)
    return wide[np.ix_(*(np.arange(span.start, span.stop) // step - span.start // step for span, step in spans))]
