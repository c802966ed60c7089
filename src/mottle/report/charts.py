"""What each chart of the page shows."""

from typing import Any

import numpy as np
from scipy import ndimage

from mottle.core.colours import of_phases
from mottle.core.records import Convergence
from mottle.measure.measurement import Curve
from mottle.measure.metrics.profile import PROFILE_BINS
from mottle.report import notation
from mottle.report.svg import Series, chart
from mottle.report.views import Views
from mottle.result import Result

Chart = dict[str, Any]

_DATA, _INK = "#aab2bb", "#1c2430"
_CHAINS = ("#33415c", "#8d99ae", "#b5838d", "#6b9080")
_MOST_TRACES = 9
_BINS = 96


def histogram(views: Views) -> Chart:
    """The grey levels, and those that the model expects of each phase through the instrument and its noise."""
    values = views.data[views.sample].astype(float)
    edges = _edges(values, *views.window)
    x, step = (edges[1:] + edges[:-1]) / 2, edges[1] - edges[0]
    fitted, rows = views.fitted(views.sample), views.drawn[views.sample]
    expected = [
        _spread_by(fitted[rows == row + 1], edges, min(sd / step, len(x))) for row, sd in enumerate(views.noise)
    ]
    series = [Series("the image", _DATA, x, None, 0 * x, np.histogram(values, edges)[0], "solid")]
    series += [
        Series(phase.name, colour, x, counts)
        for phase, colour, counts in zip(views.result.phases, of_phases(views.result.phases), expected, strict=True)
    ]
    series += [Series("all phases", _INK, x, np.sum(expected, axis=0), style="dashed")]
    channel = f", channel {views.channel}" if len(views.result.image.channels) > 1 else ""
    return chart("Grey levels and the fitted phases", series, f"grey level{channel}", size=(520, 230), y_ticks=False)


def residuals(views: Views) -> Chart:
    values = views.residual(views.sample)
    edges = np.linspace(-5, 5, 42)
    x = (edges[1:] + edges[:-1]) / 2
    normal = len(values) * (edges[1] - edges[0]) * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    series = [
        Series("residuals", _DATA, x, None, 0 * x, np.histogram(values.clip(-5, 5), edges)[0], "solid"),
        Series("Gaussian noise", _INK, x, normal, style="dashed"),
    ]
    return chart("Residuals against Gaussian noise", series, "standard deviations", size=(520, 170), y_ticks=False)


def along_axis(result: Result, axis: int) -> list[Chart]:
    unit = notation.typeset(result.image.length_unit)
    profile = chart(
        "Fraction along the axis, %", _bands(result, result.profile(axis, PROFILE_BINS)), f"position, {unit}"
    )
    if not result.whole:
        return [profile]
    chords, pairs = result.chord_distribution(axis), result.two_point(axis)
    # The long flat end of a curve would squeeze the part that matters.
    longest = 2 + int((chords.value < 0.99).sum(1).max())
    share = pairs.value[:, :1]
    furthest = 3 + int((pairs.value - share**2 > 0.02 * share * (1 - share)).cumprod(1).sum(1).max())
    return [
        profile,
        chart("Two-point function, %", _bands(result, pairs, furthest), f"distance, {unit}"),
        chart("Chords up to a length, %", _bands(result, chords, longest), f"length, {unit}"),
    ]


def traces(convergence: Convergence) -> list[Chart]:
    charts = []
    for name, chains in list(convergence.traces.items())[:_MOST_TRACES]:
        kept = np.arange(0, chains.shape[1], max(1, chains.shape[1] // 150))
        series = [
            Series(f"chain {i + 1}", _CHAINS[i % len(_CHAINS)], kept, draws[kept].astype(float), style="thin")
            for i, draws in enumerate(chains)
        ]
        charts.append(chart(name.replace("_", " "), series, "draw", size=(340, 130), from_zero=False))
    return charts


def _bands(result: Result, curve: Curve, most: int | None = None) -> list[Series]:
    parts = 100 * np.stack([curve.value, curve.low, curve.high], axis=1)[..., :most]
    return [
        Series(phase.name, colour, curve.position[:most], *own)
        for phase, colour, own in zip(result.phases, of_phases(result.phases), parts, strict=True)
    ]


def _edges(values: np.ndarray, low: float, high: float) -> np.ndarray:
    """Bins that each hold equally many of the grey levels that can occur, so that the histogram shows no comb."""
    low, high = low - 0.06 * (high - low), high + 0.06 * (high - low)
    levels = np.unique(values[(values >= low) & (values <= high)])
    if len(levels) < 16:
        return np.linspace(low, high, _BINS + 1)
    grain = np.median(np.diff(levels))
    step = grain * max(1, round((high - low) / _BINS / grain))
    first = levels[0] - grain / 2 - step * np.ceil((levels[0] - low) / step)
    return first + step * np.arange(2 + int((high - first) / step))


def _spread_by(values: np.ndarray, edges: np.ndarray, sd: float) -> np.ndarray:
    """The histogram of `values` plus Gaussian noise of `sd` bins, worked out on finer bins."""
    fine, bins = 4, len(edges) - 1
    counts = np.histogram(values, fine * bins, (edges[0], edges[-1]))[0].astype(float)
    return ndimage.gaussian_filter(counts, fine * sd, mode="constant").reshape(bins, fine).sum(1)
