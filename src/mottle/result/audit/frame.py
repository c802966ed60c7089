"""The sampling frame: many random pixels of each mapped phase, with what their surroundings say of their labels."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.io.lazy import Window, tiling
from mottle.measure.grid import by_row
from mottle.result.segmentation import Segmentation

# The frame's own sampling error, about 0.1 points, is negligible beside that of a few thousand answers.
_PIXELS = 1 << 16
_FEWEST_PIXELS = 2048
_DISTANCES = (1, 2, 4)
_BLOCK = {2: (2048,) * 2, 3: (256,) * 3}


@dataclass(frozen=True, eq=False)
class Frame:
    """`shares` are the map's exact fractions, (K,). The other arrays have an entry for each sampled pixel."""

    shares: np.ndarray
    image: np.ndarray
    pixel: np.ndarray  # the flat index within its image
    row: np.ndarray  # its mapped phase, from 0
    agreement: np.ndarray  # the share of its neighbours that have its label
    probability: np.ndarray  # of its label
    grey: np.ndarray  # the mean of its nearest neighbours and itself, (pixel, channel)


def draw_frame(maps: Sequence[Segmentation], weights: np.ndarray, rng: np.random.Generator) -> Frame:
    """Sample each phase's pixels with replacement, a block at a time. `weights` are the images' shares of the area."""
    block = _BLOCK[maps[0].labels.ndim]
    blocks = [(index, window) for index, mapped in enumerate(maps) for window in tiling(mapped.labels.shape, block)]
    phases = len(maps[0].phases)
    counts = np.array([np.bincount(_rows(maps[i], window).ravel(), minlength=phases + 1)[1:] for i, window in blocks])
    owners = np.array([index for index, _ in blocks])
    areas = counts * (weights / np.bincount(owners, counts.sum(1)))[owners, None]
    shares = areas.sum(0)
    wanted = np.zeros_like(counts)
    for row in np.flatnonzero(shares):
        held = counts[:, row] > 0
        wanted[held, row] = rng.multinomial(
            max(_FEWEST_PIXELS, int(_PIXELS * shares[row])), areas[held, row] / shares[row]
        )
    parts = [
        (np.full(numbers.sum(), index), *_sample_block(maps[index], window, numbers, rng))
        for (index, window), numbers in zip(blocks, wanted, strict=True)
        if numbers.any()
    ]
    return Frame(shares, *map(np.concatenate, zip(*parts, strict=True)))


def _rows(mapped: Segmentation, window: Window) -> np.ndarray:
    return by_row(np.asarray(mapped.labels[window]), [phase.label for phase in mapped.phases])


def _sample_block(
    mapped: Segmentation, window: Window, numbers: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, ...]:
    rows, channels = _rows(mapped, window), mapped.image.part(window).channels
    chosen = [rng.choice(np.flatnonzero(rows == row + 1), numbers[row]) for row in np.flatnonzero(numbers)]
    centre = np.array(np.unravel_index(np.concatenate(chosen), rows.shape))
    label, last = rows[*centre], np.array(rows.shape)[:, None] - 1
    directions = np.array(list(itertools.product((-1, 0, 1), repeat=rows.ndim)))[..., None]
    alike, seen = np.zeros((2, len(label)))
    for step in np.multiply.outer(_DISTANCES, directions).reshape(-1, rows.ndim, 1):
        neighbour = rows[*(centre + step).clip(0, last)]
        alike += neighbour == label
        seen += neighbour > 0
    grey, near = np.zeros((len(channels), len(label))), np.zeros(len(label))
    for step in directions:
        place = (centre + step).clip(0, last)
        inside = rows[*place] > 0
        grey += np.where(inside, channels[:, *place], 0)
        near += inside
    probability = np.concatenate(
        [
            np.asarray(mapped.probabilities[row][window])[np.unravel_index(pixels, rows.shape)]
            for row, pixels in zip(np.flatnonzero(numbers).tolist(), chosen, strict=True)
        ]
    )
    pixel = np.ravel_multi_index(tuple(centre + [[span.start] for span in window]), mapped.labels.shape)
    return pixel, label - 1, alike / seen, probability, (grey / near).T
