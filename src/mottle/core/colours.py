"""Colours that readers with any common kind of colour blindness can tell apart."""

from collections.abc import Iterable, Sequence

import numpy as np

from mottle.core.records import Phase

# Okabe and Ito's palette. Phases past the eighth repeat it lighter, darker and lighter still.
_BASE = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#f0e442", "#555555")
_TINTS = ((0, 0), (255, 0.45), (0, 0.45), (255, 0.72))

UNCERTAINTY = ("#fbfaf7", "#f6c667", "#d9603b", "#7a1f5c", "#1b0c3a")
RESIDUAL = ("#1f5fa8", "#8fbbdc", "#f7f7f7", "#f0b36b", "#a84e08")


def of_labels(labels: Iterable[int]) -> list[str]:
    """The colour of each label from 1 up."""
    colours = []
    for row in (label - 1 for label in labels):
        towards, share = _TINTS[row // len(_BASE) % len(_TINTS)]
        mixed = (1 - share) * rgb([_BASE[row % len(_BASE)]])[0] + share * towards
        colours.append("#" + mixed.round().astype(np.uint8).tobytes().hex())
    return colours


def of_phases(phases: Iterable[Phase]) -> list[str]:
    return of_labels(phase.label for phase in phases)


def rgb(colours: Sequence[str]) -> np.ndarray:
    return np.array([list(bytes.fromhex(colour[1:])) for colour in colours], np.uint8)


def ramp(stops: tuple[str, ...], count: int) -> np.ndarray:
    """`count` colours, evenly spaced through the stops."""
    places = np.linspace(0, len(stops) - 1, count)
    return np.stack([np.interp(places, range(len(stops)), band) for band in rgb(stops).T], 1).round().astype(np.uint8)
