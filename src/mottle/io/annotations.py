"""Telling what was drawn on a grey photograph from a part of the specimen that has colour, such as dyed resin."""

import numpy as np

from mottle.io.marks import Marks

# Round figures, each between what generated lettering and generated pores give; the tests hold both kinds.
_MOST_ANNOTATED = 0.05
_LEAST_GRAINS = 5


def are_drawn(channels: np.ndarray, coloured: np.ndarray, lossy: bool) -> bool:
    """Whether the `coloured` pixels of RGB `channels` are marks: paint without noise, and not shaped like grains."""
    # Colour on a plain background is itself the picture.
    if np.count_nonzero(coloured) > _MOST_ANNOTATED * coloured.size or not _is_photograph(channels[0], coloured):
        return False
    if coloured.ndim == 3:
        fullest = np.count_nonzero(coloured, axis=(1, 2)).argmax()
        channels, coloured = channels[:, fullest], coloured[fullest]
    colours = channels[:, coloured].astype(np.float32)
    chroma = np.ptp(colours, axis=0)
    strong = chroma >= np.quantile(chroma, 0.99) / 2  # without the fringes of smoothing and compression
    core = np.zeros_like(coloured)
    core[coloured] = strong
    if _are_grains(Marks.of(core)):
        return False
    if lossy:  # compression smooths the noise of colour away, and adds its own to paint
        return True
    return _is_flat(channels, core, coloured) or _is_blended(colours, chroma, strong)


def _is_photograph(grey: np.ndarray, coloured: np.ndarray) -> bool:
    sample = np.s_[:: grey.size // 10_000 + 1]
    _, counts = np.unique(grey.ravel()[sample][~coloured.ravel()[sample]], return_counts=True)
    return len(counts) > 16 and counts.max() < 0.8 * counts.sum()


def _are_grains(marks: Marks) -> bool:
    """Most of the colour is in compact patches of many sizes: not strokes, boxes or one repeated marker."""
    grains = marks.areas[~marks.strokes & (marks.areas < 0.95 * marks.heights * marks.widths)]
    varied = len(grains) >= _LEAST_GRAINS and grains.std() > 0.3 * grains.mean()
    return bool(varied and grains.sum() > marks.areas.sum() / 2)


def _is_flat(channels: np.ndarray, paint: np.ndarray, coloured: np.ndarray) -> bool:
    """Neighbours within the paint are equal far more often than those in the photograph. A lone pixel is paint."""
    equal = (channels[:, :, 1:] == channels[:, :, :-1]).all(0)
    pairs = paint[:, 1:] & paint[:, :-1]
    return not pairs.any() or bool(equal[pairs].mean() >= (1 + equal[~coloured[:, 1:]].mean()) / 2)


def _is_blended(colours: np.ndarray, chroma: np.ndarray, strong: np.ndarray) -> bool:
    """Smoothed strokes mix grey with a few inks in every proportion, and so keep the inks' hues but for rounding."""
    hues = ((colours - colours.min(0)) / chroma)[:, strong]
    _, counts = np.unique(np.round(hues * 50), axis=1, return_counts=True)
    return bool(strong.mean() < 0.85 and np.sort(counts)[-4:].sum() > 0.9 * counts.sum())
