"""The strata: each mapped phase, cut into bands from its most doubtful pixels to its surest."""

import msgspec
import numpy as np

from mottle.measure.grid import ratio
from mottle.result.audit.frame import Frame

# More bands narrow the interval, until each has too few answers. benchmarks/audit.py tests these choices.
_MOST_BANDS = 5
_BANDS_PER_ROOT_SHARE = 9
_CANDIDATES = 1000


class Stratum(msgspec.Struct, frozen=True):
    """A part of the specimen, and the random pixels of it that will be asked about, in order.

    `row` is its mapped phase, `weight` its share of the specimen, and `doubt` a first guess at its share of errors.
    """

    row: int
    weight: float
    doubt: float
    images: list[int]
    pixels: list[int]


def stratify(frame: Frame, rng: np.random.Generator) -> list[Stratum]:
    """The ranking decides only how narrow the intervals are: any strata give a valid sample."""
    margin, separation = _grey_margin(frame)
    strata = []
    for row in np.flatnonzero(frame.shares).tolist():
        members = rng.permutation(np.flatnonzero(frame.row == row))
        agreement, probability = frame.agreement[members], frame.probability[members]
        sureness = _standard(agreement) + separation * _standard(margin[members]) + _standard(probability) / 2
        bands = int(np.clip(round(_BANDS_PER_ROOT_SHARE * frame.shares[row] ** 0.5), 1, _MOST_BANDS))
        cuts = ((np.arange(1, bands) / bands) ** 1.8 * len(members)).astype(int)
        for band in np.split(np.argsort(sureness, kind="stable"), cuts):
            asked = members[np.sort(band)[:_CANDIDATES]]
            weight = float(frame.shares[row] * len(band) / len(members))
            doubt = float(np.mean(1 - agreement[band] * probability[band]).clip(0, 0.5))
            strata.append(Stratum(row, weight, doubt, frame.image[asked].tolist(), frame.pixel[asked].tolist()))
    return strata


def _grey_margin(frame: Frame) -> tuple[np.ndarray, float]:
    """How far each pixel's grey is from being nearer another phase's mean, and how well grey parts the phases (0 to 1).

    It finds the errors that lie away from the map's borders. Each image has its own means, as exposures differ.
    """
    margin, explained = np.zeros(len(frame.row)), 0.0
    for image in np.unique(frame.image):
        members = np.flatnonzero(frame.image == image)
        grey = np.column_stack([_standard(channel) for channel in frame.grey[members].T])
        present, rows = np.unique(frame.row[members], return_inverse=True)
        means = np.array([grey[rows == row].mean(0) for row in range(len(present))])
        # The signed distance to the plane halfway between two means.
        scores = grey @ means.T - (means**2).sum(1) / 2
        gaps = np.linalg.norm(means[:, None] - means, axis=-1)[rows]
        nearest = ratio(scores[np.arange(len(rows)), rows, None] - scores, gaps, np.inf).min(1)
        margin[members] = np.where(np.isfinite(nearest), nearest, -np.linalg.norm(grey, axis=1))
        explained += len(members) * (means[rows].var(0).max() if len(present) > 1 else 1)
    return margin, float(np.sqrt(explained / len(margin)))


def _standard(values: np.ndarray) -> np.ndarray:
    """Standard scores, which a few wild pixels do not flatten."""
    values = values.clip(*np.percentile(values, [0.5, 99.5]))
    return ratio(values - values.mean(), values.std(), 0)
