"""Finding the strip of text that a microscope burns into the foot of a picture."""

import numpy as np

_DEEPEST = 0.3  # of the picture's height
_LEAST_ROWS = 7  # to hold a line of text
_LEAST_LETTER = 5  # rows
_MOST_EDGES = 32  # a bar has a few; this bounds the work on a picture of stripes
_SHORT_LABEL, _MOST_LETTERS = 8, 2000
_JPEG_RIPPLE = 0.08  # of the picture's range


def rows_above_bar(picture: np.ndarray, lossy: bool) -> int | None:
    """The first row of the data bar of a 2D picture, or None if it has none.

    A bar starts with a ruled edge below a photograph, and holds a line of letters on a background of one exact value.
    A saturated substrate has the edge and the background, but its inclusions do not stand in line.
    """
    height, width = picture.shape
    start = int(height * (1 - _DEEPEST))
    if start < 4 or width < 64 or picture.dtype.kind not in "ui":
        return None
    sample = picture[:, :: width // 1024 + 1]
    above, foot = sample[: start : start // 32 + 1].astype(np.float32), sample[start - 4 :].astype(np.float32)
    span = float(max(np.ptp(foot), np.ptp(above)))
    ripple = _JPEG_RIPPLE * span if lossy else 0
    if not _is_photograph(above, ripple):
        return None
    flatness, edges = _flatness(foot, ripple), _ruled_edges(foot, ripple)
    for edge in edges[-_MOST_EDGES:]:
        if line := _first_line(picture[start - 4 + edge :], ripple, span):
            row = _nearest_rule(edges[edges <= edge + line[0]], line[1])
            # Resampling or compression smears the bar's edge into the row above.
            return int(start - 4 + row - (lossy or flatness[row - 2] < 0.75 <= flatness[row - 1]))
    return None


def _flatness(rows: np.ndarray, ripple: float) -> np.ndarray:
    return (np.abs(rows - np.median(rows, axis=1, keepdims=True)) <= ripple).mean(1)


def _is_photograph(rows: np.ndarray, ripple: float) -> bool:
    between = (rows > rows.min() + ripple) & (rows < rows.max() - ripple)
    return bool(len(np.unique(rows)) > 16 and between.mean() > 0.05 and _flatness(rows, 0).min() < 0.75)


def _ruled_edges(foot: np.ndarray, ripple: float) -> np.ndarray:
    """Rows of one value, where much of what lies just above has another."""
    levels, flat = np.median(foot, axis=1), _flatness(foot, ripple) >= 0.95
    rows = np.flatnonzero(flat[4 : len(foot) - _LEAST_ROWS + 1]) + 4
    kept = np.abs(foot[rows - 2] - levels[rows, None]) <= ripple
    return rows[kept.mean(1) < 0.75]


def _nearest_rule(edges: np.ndarray, letter_height: int) -> int:
    """The last edge above the text, with the lines of its frame. Earlier ones are the specimen's."""
    apart = np.flatnonzero(np.diff(edges) > letter_height)
    return int(edges[apart[-1] + 1 if apart.size else 0])


def _first_line(bar: np.ndarray, ripple: float, span: float) -> tuple[int, int] | None:
    """The top and the height of the first line of letters, if the ground is plain and most marks are letters."""
    values, counts = np.unique(bar[:, :: bar.shape[1] // 1024 + 1], return_counts=True)
    ground = np.float32(values[counts.argmax()])
    if counts.max() <= 0.2 * counts.sum() or counts[np.abs(values - ground) <= ripple].sum() <= 0.55 * counts.sum():
        return None
    from mottle.io.marks import Marks  # it brings SciPy with it

    marks = Marks.of(np.abs(bar - ground) > 0.25 * span)
    bottoms = marks.tops + marks.heights
    free = (marks.heights >= _LEAST_LETTER) & (marks.tops > 0) & (bottoms < len(bar))
    if not 1 <= np.count_nonzero(chosen := free & marks.strokes) <= _MOST_LETTERS:
        return None
    top, bottom, left, high, wide = (
        part[chosen] for part in (marks.tops, bottoms, marks.lefts, marks.heights, marks.widths)
    )
    taller, shorter = np.maximum.outer(high, high), np.minimum.outer(high, high)
    level = np.minimum(np.abs(top - top[:, None]), np.abs(bottom - bottom[:, None])) <= taller // 12
    gap = left - (left + wide)[:, None]
    beside = level & (gap >= -shorter // 4) & (gap <= 2 * taller) & (taller <= 2 * shorter)
    np.fill_diagonal(beside, False)
    letters = beside.any(0) | beside.any(1)
    # A label such as "1 µm" is too short to show a line, but stands by a scale bar: a long and perfect rectangle.
    rules = (marks.widths >= 8 * marks.heights) & (marks.widths >= 20) & (marks.areas == marks.widths * marks.heights)
    if (rules & (marks.tops > 0) & (bottoms < len(bar))).any() and np.count_nonzero(free) <= _SHORT_LABEL:
        letters[:] = True
    elif np.count_nonzero(letters) < max(2, np.count_nonzero(free) / 2):
        return None
    return int(top[letters].min()), int(np.median(high[letters]))
