"""What each chart of the page shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import ndimage

from mottle.core.colours import of_phases
from mottle.core.records import Convergence, Phase
from mottle.measure.measurement import Curve, Quantity
from mottle.report import notation
from mottle.report.svg import Series, chart
from mottle.report.views import Views

Chart = dict[str, Any]

_DATA, _INK = "#aab2bb", "#1c2430"
_CHAINS = ("#33415c", "#8d99ae", "#b5838d", "#6b9080")
_MOST_TRACES = 9
_BINS = 96


def histogram(views: Views) -> Chart:
    """The grey levels, and those that the model expects of each phase through the instrument and its noise."""
    values = views.data[views.sample].astype(float)
    edges = _edges(values, *views.windows[views.channel])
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
    return chart("Grey levels and the fitted phases", series, f"grey level{channel}", size=(340, 190), y_ticks=False)


def residuals(views: Views) -> Chart:
    values = views.residual(views.sample)
    edges = np.linspace(-5, 5, 42)
    x = (edges[1:] + edges[:-1]) / 2
    normal = len(values) * (edges[1] - edges[0]) * np.exp(-(x**2) / 2) / np.sqrt(2 * np.pi)
    series = [
        Series("residuals", _DATA, x, None, 0 * x, np.histogram(values.clip(-5, 5), edges)[0], "solid"),
        Series("Gaussian noise", _INK, x, normal, style="dashed"),
    ]
    return chart("Residuals against Gaussian noise", series, "standard deviations", size=(340, 150), y_ticks=False)


def curves(phases: Sequence[Phase], quantities: Sequence[Quantity], letters: str) -> list[Chart]:
    """A chart for each quantity that is a curve with intervals."""
    drawn = [q for q in quantities if isinstance(q.estimate, Curve) and np.isfinite(q.estimate.low).any()]
    drawn.sort(key=lambda q: len(letters) if q.axis is None else q.axis)
    return [_curve(phases, quantity, letters) for quantity in drawn]


def traces(convergence: Convergence) -> list[Chart]:
    charts = []
    for name, chains in list(convergence.traces.items())[:_MOST_TRACES]:
        kept = np.arange(0, chains.shape[1], max(1, chains.shape[1] // 150))
        series = [
            Series(f"chain {i + 1}", _CHAINS[i % len(_CHAINS)], kept, draws[kept].astype(float), style="thin")
            for i, draws in enumerate(chains)
        ]
        charts.append(chart(name.replace("_", " "), series, "draw", size=(340, 146), from_zero=False))
    return charts


def _curve(phases: Sequence[Phase], quantity: Quantity, letters: str) -> Chart:
    curve = quantity.estimate
    assert isinstance(curve, Curve)
    shown = slice(None if quantity.position_title == "position" else _settled(curve.value))
    parts = (100 if quantity.share else 1) * np.stack([curve.value, curve.low, curve.high], axis=1)[..., shown]
    series = [
        Series(phase.name, colour, curve.position[shown], *lines)
        for phase, colour, lines in zip(phases, of_phases(phases), parts, strict=True)
    ]
    along = "" if quantity.axis is None else f" along {letters[quantity.axis]}"
    unit = notation.unit_suffix(quantity.position_unit)
    return chart(notation.titled(quantity), series, f"{quantity.position_title}{along}{unit}")


def _settled(values: np.ndarray) -> int:
    """Half as far again as where the curves reach their last level, since a long flat end squeezes what matters."""
    rows = [row[np.isfinite(row)] for row in values]
    arrivals = [np.argmax(np.abs(row - row[-1]) <= 0.03 * np.ptp(row)) for row in rows if row.size]
    return 3 + 3 * int(max(arrivals, default=0)) // 2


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
