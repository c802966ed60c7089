"""A segmentation whose right answer is known."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class Rehearsal:
    """A known structure, imaged through the fitted blur and noise and segmented again.

    Attributes
    ----------
    truth, labels : ndarray of uint8
        The structure and what was found, with the result's labels; 0 outside the mask.
    probabilities : ndarray of float32, (K, *shape)
    draws : ndarray of uint8, (n, *shape)
    mask : ndarray of bool
    spacing : tuple of float, optional
    """

    truth: np.ndarray
    labels: np.ndarray
    probabilities: np.ndarray
    draws: np.ndarray
    mask: np.ndarray
    spacing: tuple[float, ...] | None = None
