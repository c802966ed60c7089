"""What the user says of the phases: their number, strokes, grey levels, prior maps and names."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.validation import MAX_PHASES
from mottle.measure.grid import by_row


@dataclass(frozen=True, eq=False)
class Guidance:
    """Checked guidance. Phases are rows from 0; the lists have an entry, perhaps None, for each image."""

    phases: int | None
    labels: tuple[int, ...] | None  # each row's label, if the guidance fixes them
    painted: list[np.ndarray | None]  # the row, from 1; 0 where unpainted
    priors: list[np.ndarray | None]
    means: np.ndarray | None  # (phase, recorded channel)
    names: tuple[str, ...] | None

    @property
    def painted_rows(self) -> np.ndarray:
        return np.array(_numbers(self.painted), int) - 1

    @property
    def has_prior(self) -> bool:
        return any(prior is not None for prior in self.priors)


def check_guidance(
    images: Sequence[Image], phases: Any, scribbles: Any, means: Any, prior: Any, names: Any
) -> Guidance:
    """`scribbles` and `prior` are lists with an entry for each image."""
    strokes = [
        None if given is None else validation.as_scribbles(given, image.shape)
        for image, given in zip(images, validation.one_each(scribbles, len(images), "scribbles"), strict=True)
    ]
    priors = [_prior(*pair) for pair in zip(validation.one_each(prior, len(images), "prior"), images, strict=True)]
    means, names = _means(means, len(images[0].channels)), _names(names)
    lists = {"means": means, "names": names}
    lists |= {f"prior {n + 1}" if len(priors) > 1 else "prior": given for n, given in enumerate(priors)}
    counts = {} if phases is None else {"phases": validation.whole_number(phases, "phases", 2, MAX_PHASES)}
    for name, given in lists.items():
        if given is not None:
            counts[name] = validation.whole_number(len(given), f"The length of {name}", 2, MAX_PHASES)
    if len(set(counts.values())) > 1:
        raise InputError(f"The number of phases is unclear: {', '.join(f'{k} gives {n}' for k, n in counts.items())}.")
    phases = next(iter(counts.values()), None)

    numbers = _numbers(strokes)
    strokes = [
        None if given is None else given * np.asarray(image.mask) for given, image in zip(strokes, images, strict=True)
    ]
    if hidden := sorted({*numbers} - {*_numbers(strokes)}):
        raise InputError(f"Every stroke of value {hidden[0]} lies outside the mask; paint that phase within it.")
    if not numbers:
        if scribbles is not None and any(given is not None for given in strokes):
            raise InputError("The scribbles are empty: no pixel is painted.")
        labels = tuple(range(1, phases + 1)) if phases and any(given is not None for given in priors) else None
        return Guidance(phases, labels, [None] * len(images), priors, means, names)
    labels = _painted_labels(numbers, phases)
    painted = [None if given is None else by_row(given, labels) for given in strokes]
    return Guidance(len(labels), labels, painted, priors, means, names)


def _numbers(strokes: Sequence[np.ndarray | None]) -> list[int]:
    return sorted({int(number) for given in strokes if given is not None for number in np.unique(given[given > 0])})


def _painted_labels(numbers: list[int], phases: int | None) -> tuple[int, ...]:
    if phases is None and not 2 <= len(numbers) <= MAX_PHASES:
        advice = f"paint from 2 to {MAX_PHASES} phases, or give phases"
        raise InputError(f"The scribbles hold {len(numbers)} value(s); {advice}.")
    if phases is None or phases == len(numbers):
        return tuple(numbers)
    if numbers[-1] > phases:
        raise InputError(f"The scribbles hold the value {numbers[-1]}, but there are only {phases} phases.")
    return tuple(range(1, phases + 1))


def _prior(prior: Any, image: Image) -> np.ndarray | None:
    if prior is None:
        return None
    chances = validation.numeric(prior, "prior")
    if chances.shape[1:] != image.shape:
        raise InputError(f"prior has shape {chances.shape}, but must be (phases, {', '.join(map(str, image.shape))}).")
    if not np.all((np.isfinite(chances) & (chances >= 0)) | ~np.asarray(image.mask)):
        raise InputError("prior must hold probabilities, but has a negative or missing value.")
    return chances


def _means(means: Any, channels: int) -> np.ndarray | None:
    if means is None:
        return None
    levels = validation.numeric(means, "means").astype(float)
    levels = levels[:, None] if levels.ndim == 1 else levels
    if levels.shape[1:] != (channels,) or not np.isfinite(levels).all():
        raise InputError(f"means must give each phase {channels} finite number(s), one for each channel.")
    if len(np.unique(levels, axis=0)) < len(levels):
        raise InputError("Two of the means are equal, so their phases could not be told apart.")
    return levels


def _names(names: Any) -> tuple[str, ...] | None:
    if names is None:
        return None
    if isinstance(names, str) or not isinstance(names, Sequence) or not all(isinstance(n, str) and n for n in names):
        raise InputError("names must be a list with a name for each phase.")
    if len(set(names)) < len(names):
        raise InputError("Two phases have the same name.")
    return tuple(names)
