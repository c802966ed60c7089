"""The geometry of a small line chart, which a template draws as SVG."""

import math
import textwrap
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.report.notation import fixed

_LEFT, _RIGHT, _TOP, _BOTTOM = 46, 20, 11, 38
_TITLE_LINE, _TITLE_LETTERS = 15, 38


@dataclass(frozen=True, eq=False)
class Series:
    """A line, a band between `low` and `high`, or both. `style` is "solid", "dashed", "thin" or plain."""

    name: str
    colour: str
    x: np.ndarray
    y: np.ndarray | None = None
    low: np.ndarray | None = None
    high: np.ndarray | None = None
    style: str = ""


def chart(
    title: str,
    series: Sequence[Series],
    x_label: str,
    *,
    size: tuple[int, int] = (340, 220),
    from_zero: bool = True,
    y_ticks: bool = True,
) -> dict[str, Any]:
    width, height = size
    lines = textwrap.wrap(title, _TITLE_LETTERS, max_lines=2, placeholder="…")
    left = _LEFT if y_ticks else _RIGHT
    x_span = _span([one.x for one in series], False)
    y_span = _span([y for one in series for y in (one.y, one.low, one.high) if y is not None], from_zero)
    y_span = y_span[0], y_span[1] + 0.04 * (y_span[1] - y_span[0])

    def across(x: Any) -> Any:
        return np.interp(x, x_span, (left, width - _RIGHT)).round(1)

    def up(y: Any) -> Any:
        return np.interp(y, y_span, (height - _BOTTOM, _TOP + _TITLE_LINE * len(lines))).round(1)

    def points(x: np.ndarray, y: np.ndarray | None) -> list[str]:
        if y is None:
            return []
        known = np.isfinite(y)
        return [f"{a:g},{b:g}" for a, b in zip(across(x[known]).tolist(), up(y[known]).tolist(), strict=True)]

    return {
        "title": title,
        "title_lines": [(_TITLE_LINE * number, line) for number, line in enumerate(lines, 1)],
        "width": width,
        "height": height,
        "left": left,
        "right": width - _RIGHT,
        "bottom": height - _BOTTOM,
        "x_label": x_label,
        "x_ticks": [(across(value), text) for value, text in _ticks(*x_span, width // 56)],
        "y_ticks": [(up(value), text) for value, text in _ticks(*y_span, max(4, height // 30))] if y_ticks else [],
        "series": [
            {
                "name": one.name,
                "colour": one.colour,
                "style": one.style,
                "line": " ".join(points(one.x, one.y)),
                "band": " ".join(points(one.x, one.low) + points(one.x, one.high)[::-1]),
            }
            for one in series
        ],
    }


def _span(arrays: Sequence[np.ndarray], from_zero: bool) -> tuple[float, float]:
    values = np.concatenate([*arrays, [0.0] * from_zero])
    values = values[np.isfinite(values)]
    low, high = (float(values.min()), float(values.max())) if values.size else (0.0, 0.0)
    return (low, high) if high > low else (low, low + (abs(low) / 10 or 1))


def _ticks(low: float, high: float, most: int) -> list[tuple[float, str]]:
    decade = 10.0 ** math.floor(math.log10((high - low) / most))
    step = next(decade * factor for factor in (1, 2, 5, 10, 20) if (high - low) / (decade * factor) <= most)
    values = [step * i for i in range(math.ceil(low / step), math.floor(high / step) + 1)]
    return [(value, fixed(value, max(0, -math.floor(math.log10(step) + 1e-9))).replace("-", "−")) for value in values]
