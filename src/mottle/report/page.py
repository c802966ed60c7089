"""report.html, one file that needs nothing else, and the card that a notebook shows."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from mottle.core import colours
from mottle.core.records import Phase, severity
from mottle.measure.measurement import Quantity
from mottle.report import assets, charts, methods, notation, pictures, sheets, verdict
from mottle.report.audit_page import outlook
from mottle.report.views import Views
from mottle.report.volume_views import views_of
from mottle.result.audit.audit import Audit, audit_of, audited_names, leading_audits
from mottle.result.pool import Pool
from mottle.result.segmentation import Segmentation

_THUMBNAIL = 340


def render(results: Sequence[Segmentation]) -> str:
    """The report on one result, or on several that were segmented together."""
    first, pool = results[0], Pool.of(results)
    audit = audit_of(pool.results)
    specimen, ndim = audit.specimen if audit else pool, first.labels.ndim
    doubts = np.linspace(0, 100 * pictures.MOST_DOUBT, len(colours.UNCERTAINTY))
    return assets.TEMPLATES.get_template("report.html").render(
        assets.embedded(["base.css", "report.css"], ["viewer.js", "downloads.js", "report.js"]),
        title=first.image.name if len(results) == 1 else f"{len(results)} images",
        room="area" if ndim == 2 else "volume",
        phases=sheets.phase_headings(first.phases),
        doubt_colours=colours.UNCERTAINTY,
        doubt_keys=[sheets.Heading(f"{at:g}%", colour) for at, colour in zip(doubts, colours.UNCERTAINTY, strict=True)],
        residual_colours=colours.RESIDUAL,
        verdict=verdict.opening(results, audited=bool(audit)),
        fractions=sheets.fractions(first.phases, pool, audit),
        too_small=notation.too_small(specimen).any(),
        needs=sheets.needs(first.phases, specimen),
        audit=audit and _audit(audit, results),
        other_audits=[_audit(other, results) for other in leading_audits(results) if other is not audit],
        each_image=sheets.each_image(results),
        pooled=_measurements(first.phases, pool.quantities() if len(results) > 1 else [], first.image.axis_letters),
        images=[_image(number, result, results) for number, result in enumerate(results, 1)],
        convergence=methods.convergence(results),
        traces=charts.traces(methods.least_converged(results).convergence),
        methods=methods.paragraph(results),
    )


def render_card(result: Segmentation) -> str:
    """A fragment without scripts or style sheets: a picture, the fractions and the warnings."""
    views = views_of(result)
    return assets.TEMPLATES.get_template("card.html").render(
        name=result.image.name,
        facts=notation.facts(result),
        verdict=result.verdict,
        pictures=[pictures.thumbnail(views, 200, opacity) for opacity in (0, 1)],
        fractions=sheets.fractions(result.phases, result.specimen, audit_of([result])),
        warnings=dict.fromkeys(map(str, result.warnings)),
    )


def render_text(result: Segmentation) -> str:
    """The same for a terminal."""
    heading = f"Result for {result.image.name!r}, {notation.size(result.labels.shape)}; fractions with 95% intervals"
    table = sheets.fractions(result.phases, result.specimen, audit_of([result])).text()
    return "\n".join([heading, table, f"Verdict: {result.verdict}", *(f"Warning: {w}" for w in result.warnings)])


def _image(number: int, result: Segmentation, results: Sequence[Segmentation]) -> dict[str, Any]:
    views = views_of(result)
    stacks, pixel_error = pictures.stacks(views, len(results)), 100 * views.doubt(views.sample).mean(dtype=float)
    opening = stacks[0]["slices"][len(stacks[0]["slices"]) // 2]
    percentages = notation.percentages(result.fractions), notation.material_percentages(result.specimen)
    return {
        "number": number,
        "name": result.image.name,
        "facts": notation.facts(result),
        "unit": notation.typeset(result.image.length_unit),
        "verdict": result.verdict,
        "rank": (-severity(result.verdict), -pixel_error),
        "notices": verdict.notices(result),
        "particular": verdict.notices(result, unless_in=results),
        "thumbnail": pictures.thumbnail(views, _THUMBNAIL) if len(results) > 1 else None,
        "percentages": list(zip(*percentages, strict=True)),
        "fractions": sheets.fractions(result.phases, result.specimen, audit_of([result])),
        "opening": {layer: opening.pop(layer) for layer in ("grey", "phases", "doubt")},
        "stacks": stacks,
        "readings": _readings(views),
        "measurements": _measurements(result.phases, result.quantities(), result.image.axis_letters),
        "pixel_error": notation.number(pixel_error, 2),
        "by_grey": result.model.get("kind", "intensity") == "intensity" or result.instrument is not None,
        "sharp": result.instrument is None,
        "fit": [charts.histogram(views), charts.residuals(views)] if result.whole else None,
        "residuals": pictures.residuals(views, 512 if len(results) < 8 else 256) if result.whole else None,
        "levels": sheets.levels(result.phases, views.channel),
    }


def _readings(views: Views) -> list[dict[str, Any]]:
    readings = views.result.readings
    return [
        {
            "picture": None
            if reading.labels is None
            else pictures.thumbnail(views, 2 * _THUMBNAIL, labels=reading.labels),
            "weight": notation.number(100 * reading.weight, 2),
            "fractions": [f"{round(100 * share, 2):.3g}" for share in reading.fractions],
        }
        for reading in (readings if len(readings) > 1 else ())
    ]


def _measurements(phases: Sequence[Phase], quantities: Sequence[Quantity], letters: str) -> dict[str, Any]:
    numbers, curves = sheets.measurements(phases, quantities, letters), charts.curves(phases, quantities, letters)
    contacts = list(sheets.contacts(phases, quantities))
    found = {"numbers": numbers, "contacts": contacts, "curves": curves, "shown": numbers.rows or contacts or curves}
    return found | {"gaps": any(not np.isfinite(q.estimate.high).all() for q in quantities if q.columns != "position")}


def _audit(audit: Audit, results: Sequence[Segmentation]) -> dict[str, Any]:
    undecided = f', {audit.undecided} of them as "cannot tell"' if audit.undecided else ""
    agreement = f"By them, the map is right on {notation.percentage(audit.accuracy)} of its pixels."
    return {
        "names": audited_names(audit, results),
        "points": audit.answered,
        "summary": f"{audit.answered} points were classified{undecided}. {agreement}",
        "fractions": sheets.fractions(audit.phases, audit.unaudited, audit),
        "accuracy": sheets.accuracy(audit),
        "outlook": outlook(audit),
    }
