"""Finding the strip of text that a microscope burns into the foot of a picture."""

import numpy as np

_DEEPEST = 0.3  # of the picture's height
_LEAST_ROWS = 7  # to hold a line of text
_JPEG_RIPPLE = 0.08  # of the picture's range


def rows_above_bar(picture: np.ndarray, lossy: bool) -> int | None:
    """The first row of the data bar of a 2D picture, or None if it has none.

    A bar starts with a ruled row under rows of photograph, and holds marks on a background of one exact value.
    """
    height, width = picture.shape
    start = int(height * (1 - _DEEPEST))
    if start < 4 or width < 64 or picture.dtype.kind not in "ui":
        return None
    foot = picture[start - 4 :, :: width // 1024 + 1].astype(np.float32)
    span = float(np.ptp(foot))
    ripple = _JPEG_RIPPLE * span if lossy else 0
    flatness = (np.abs(foot - np.median(foot, axis=1, keepdims=True)) <= ripple).mean(1)
    for row in np.flatnonzero(flatness[4 : len(foot) - _LEAST_ROWS + 1] >= 0.95) + 4:
        under_photograph = flatness[row - 4 : row - 1].max() < 0.75 and _is_shaded(foot[row - 4 : row], ripple)
        if under_photograph and _is_lettered(foot[row:], ripple, span):
            # Resampling or compression smears the bar's edge into the row above.
            return int(start - 4 + row - (lossy or flatness[row - 1] >= 0.75))
    return None


def _is_shaded(rows: np.ndarray, ripple: float) -> bool:
    between = (rows > rows.min() + ripple) & (rows < rows.max() - ripple)
    return bool(len(np.unique(rows)) > 16 and between.mean() > 0.15)


def _is_lettered(bar: np.ndarray, ripple: float, span: float) -> bool:
    values, counts = np.unique(bar, return_counts=True)
    distance = np.abs(bar - values[counts.argmax()])
    ink = distance > 0.25 * span
    upright = ink[2:] & ink[1:-1] & ink[:-2]  # as the stems of letters are, and hot pixels are not
    strokes = np.count_nonzero(upright[:, 1:] != upright[:, :-1], axis=1)
    plain = counts.max() > 0.2 * bar.size and (distance <= ripple).mean() > 0.55
    return bool(plain and np.count_nonzero(strokes >= 6) >= 3)
