"""The page on which an audit's points are answered. Nothing that it is sent holds the map's label for a point."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
from PIL import Image

from mottle.core import colours
from mottle.core.records import Phase
from mottle.report import assets, notation
from mottle.report.pictures import data_address
from mottle.report.volume_views import views_of
from mottle.result.audit.audit import Audit, Point

_REACH = 96  # pixels of surroundings on each side of a point
_KEYS = "123456789abcdefghijklmnopqrstuvw"
HALF_WIDTHS = (0.05, 0.02, 0.01, 0.005, 0.002, 0.001)


class AuditPage:
    def __init__(self, audit: Audit) -> None:
        self.audit = audit
        self._views = lru_cache(8)(lambda image: views_of(audit.results[image]))

    def html(self) -> str:
        results, phases = self.audit.results, self.audit.phases
        return assets.TEMPLATES.get_template("audit.html").render(
            assets.embedded(["base.css", "audit.css"], ["audit.js"]),
            title=results[0].image.name if len(results) == 1 else f"{len(results)} images",
            phases=list(zip(phases, answer_keys(phases), colours.of_phases(phases), strict=True)),
        )

    def state(self) -> dict[str, Any]:
        """The next point, and the estimates so far."""
        audit, (point,) = self.audit, self.audit.next_points(1)
        found, letters = notation.percent(audit.fractions), audit.results[point.image].image.axis_letters
        place = ", ".join(f"{letter} = {index}" for letter, index in sorted(zip(letters, point.position, strict=True)))
        return {
            "point": audit.record.points.index(point),
            "place": f"{audit.results[point.image].image.name}: {place}",
            "planes": self._planes(point),
            "greys": self._greys(point.image),
            "answered": audit.answered,
            "limits": np.transpose([found.value, found.low, found.high]).tolist(),
            "fractions": notation.percentages(audit.fractions),
            "outlook": outlook(audit),
        }

    def _greys(self, image: int) -> list[str]:
        """How each phase looks on average in this image, which tells "phase 1" from "phase 2"."""
        views = self._views(image)
        return [f"rgb{tuple(np.resize(grey, 3).tolist())}" for grey in views.shown(views.levels.T[:, None])[0]]

    def _planes(self, point: Point) -> list[dict[str, Any]]:
        """The surroundings of a point: of a voxel, in the three planes through it."""
        result, ndim = self.audit.results[point.image], len(point.position)
        planes, letters = [], result.image.axis_letters
        for shown in [(0, 1)] if ndim == 2 else [(1, 2), (0, 2), (0, 1)]:
            reach = [_REACH * (axis in shown) for axis in range(ndim)]
            window = tuple(slice(max(0, at - far), at + far + 1) for at, far in zip(point.position, reach, strict=True))
            channels = result.image.part(window).channels
            channels = channels.reshape(len(channels), *(channels.shape[1 + axis] for axis in shown))
            down, across = shown
            planes.append(
                {
                    "name": (letters[across] + letters[down]).upper(),
                    "picture": data_address(Image.fromarray(self._views(point.image).shown(channels)), "png"),
                    "centre": [point.position[axis] - window[axis].start for axis in (across, down)],
                    "stretch": result.image.steps[down] / result.image.steps[across],
                }
            )
        return planes


def answer_keys(phases: Sequence[Phase]) -> list[str]:
    """The labels themselves, where each is one digit."""
    return [str(phase.label) for phase in phases] if max(p.label for p in phases) < 10 else list(_KEYS[: len(phases)])


def outlook(audit: Audit) -> str:
    """How many more points the next two round precisions need."""
    needs = [(half_width, audit.extra_points(half_width).max()) for half_width in HALF_WIDTHS]
    if np.isnan(needs[-1][1]):
        return "The intervals close once every part of the map has had a point."
    parts = [f"{np.ceil(n / 10) * 10:,.0f} more points for ± {100 * width:g}%" for width, n in needs if 0 < n < np.inf]
    if parts:
        return f"About {', or '.join(parts[:2])}."
    return 'More points will not help much: the answers of "cannot tell" set the width.' if needs[-1][1] else ""
