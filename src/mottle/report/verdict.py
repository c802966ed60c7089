"""Whether to trust a result, as the report's opening says it."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

from mottle.core.records import severity
from mottle.io.formats import choice
from mottle.measure.material import distinct
from mottle.result.segmentation import Segmentation

_HEADINGS = {"sound": "Sound", "check": "Check this result", "unreliable": "Unreliable"}
_ADVICE = {
    "sound": "mottle found no reason to doubt this segmentation. It cannot know what you mean by each phase, so look "
    "at the map; mottle audit gives fractions that do not rest on the map being right.",
    "check": "Compare the map with the image before you use these numbers. If it is not what you mean, paint a stroke "
    "on each phase. mottle audit gives fractions that hold either way.",
    "unreliable": "Do not use these numbers as they stand. Paint a stroke on each phase and segment again, or run "
    "mottle audit for fractions that hold even with this map.",
}
_AUDITED = "This verdict is on the map and its measurements. The audited fractions do not rest on it."
_MOST_NAMES = 5

Listed = list[tuple[str, str]]


def opening(results: Sequence[Segmentation], audited: bool) -> dict[str, Any]:
    """The worst verdict, the warnings that are its reasons, and the others."""
    counts = Counter(sorted((result.verdict for result in results), key=severity, reverse=True))
    word, heading = next(iter(counts)), _HEADINGS[next(iter(counts))]
    if len(results) > 1 and len(counts) == 1:
        heading += f": all {len(results)} images"
    elif len(results) > 1:
        heading += ": " + ", ".join(f"{n} {'to check' if kind == 'check' else kind}" for kind, n in counts.items())
    listed = [(kind, _about(names, len(results)) + text) for (kind, text), names in concerned_images(results).items()]
    if word != "sound" and all(kind == "sound" for kind, _ in listed):
        listed.append((word, "This result was saved by an earlier release, which gave no verdict."))
    listed.sort(key=lambda notice: -severity(notice[0]))
    return {
        "word": word,
        "heading": heading,
        "advice": _AUDITED if audited else _ADVICE[word],
        "reasons": [notice for notice in listed if notice[0] != "sound"],
        "notes": [notice for notice in listed if notice[0] == "sound"],
    }


def concerned_images(results: Sequence[Segmentation]) -> dict[tuple[str, str], list[str]]:
    """The names of the images that have each of the `notices`."""
    concerned: dict[tuple[str, str], list[str]] = {}
    for result in results:
        for notice in notices(result):
            concerned.setdefault(notice, []).append(result.image.name)
    kept = distinct([result.specimen.fields[0] for result in results])
    if repeats := [result.image.name for index, result in enumerate(results) if index not in kept]:
        concerned["sound", "This image repeats an earlier one, so the pooled numbers count it once."] = repeats
    return concerned


def notices(result: Segmentation, unless_in: Sequence[Segmentation] = ()) -> Listed:
    """Each warning's verdict and text, worst first, but for those that all of `unless_in` have."""
    kept = (n for n in result.warnings if not unless_in or any(n not in other.warnings for other in unless_in))
    return sorted(dict.fromkeys((n.verdict, n.message) for n in kept), key=lambda notice: -severity(notice[0]))


def _about(names: list[str], images: int) -> str:
    return "" if len(names) == images else f"{choice.listed(names, _MOST_NAMES)}: "
