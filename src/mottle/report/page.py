"""report.html, one file that needs nothing else, and the card that a notebook shows."""

import base64
import hashlib
from collections.abc import Sequence
from functools import cache
from importlib import resources
from typing import Any

import jinja2
import numpy as np

import mottle
from mottle.core import colours
from mottle.measure.material import Specimen, pooled
from mottle.measure.measurement import unit_power
from mottle.report import charts, methods, notation, pictures
from mottle.report.volume_views import views_of
from mottle.result import Result

_PRECISIONS = (0.02, 0.01, 0.005)
_MOST_PAIRS = 12


def render(results: Sequence[Result]) -> str:
    """The report on one result, or on several that were segmented together."""
    first = results[0]
    script = _asset("report.js")
    specimen = pooled([result.specimen for result in results])
    return _template("report.html").render(
        _common(first),
        title=first.image.name if len(results) == 1 else f"{len(results)} images",
        version=mottle.__version__,
        style=_asset("report.css"),
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
        warnings=methods.warnings(results),
        specimen=specimen,
        needs=_needs(specimen),
        images=[_image(result, len(results)) for result in results],
        convergence=first.convergence,
        verdict=methods.verdict(first.convergence),
        traces=charts.traces(first.convergence),
        methods=methods.paragraph(results),
    )


def render_card(result: Result) -> str:
    """A fragment without scripts or style sheets: a picture, the fractions and the warnings."""
    return _template("card.html").render(
        _common(result),
        result=result,
        facts=methods.facts(result),
        stack=pictures.preview(views_of(result)),
        warnings=methods.warnings([result]),
    )


def _common(result: Result) -> dict[str, Any]:
    return {
        "phases": list(zip(result.phases, colours.of_phases(result.phases), strict=True)),
        "flat": result.labels.ndim == 2,
    }


def _image(result: Result, images: int) -> dict[str, Any]:
    views, unit = views_of(result), result.image.length_unit
    return {
        "result": result,
        "facts": methods.facts(result),
        "unit": notation.typeset(unit),
        "interface_unit": notation.typeset(unit_power(unit, result.labels.ndim - 1)),
        "stacks": pictures.stacks(views, images),
        "pixel_error": 100 * views.doubt(views.sample).mean(dtype=float),
        "channel": views.channel,
        "fit": [charts.histogram(views), charts.residuals(views)] if views.has_pixels else None,
        "pairs": _pairs(result),
        "curves": [charts.along_axis(result, axis) for axis in range(result.labels.ndim)],
    }


def _pairs(result: Result) -> dict[str, Any]:
    """The pairs of phases with the most interface, and how many others touch."""
    touching = [tuple(pair) for pair in np.argwhere(np.triu(result.interface.high, 1) > 0).tolist()]
    largest = sorted(touching, key=lambda pair: -result.interface.value[pair])[:_MOST_PAIRS]
    return {"shown": sorted(largest), "others": len(touching) - len(largest)}


def _needs(specimen: Specimen) -> list[tuple[str, list[str]]]:
    """For each precision in points, how many times the present area each phase needs."""

    def times(extra: float) -> str:
        if extra == 0 or np.isinf(extra):
            return "reached" if extra == 0 else "out of reach"
        return f"{notation.number(1 + extra / specimen.extent, 2)} ×"

    return [(f"{100 * precision:g}", list(map(times, specimen.extra_area(precision)))) for precision in _PRECISIONS]


def _asset(name: str) -> str:
    return resources.files("mottle.report").joinpath("templates", name).read_text(encoding="utf-8")


@cache
def _template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(_asset),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals.update(
        number=notation.number,
        percent=notation.percent,
        rounded=notation.rounded,
        missing=notation.MISSING,
        doubt_colours=colours.UNCERTAINTY,
        residual_colours=colours.RESIDUAL,
    )
    return environment.get_template(name)
