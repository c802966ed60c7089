"""A methods paragraph for a paper."""

import json
from collections.abc import Iterator, Sequence

import numpy as np

from mottle import __version__
from mottle.measure.registry import MEASUREMENTS, quantities
from mottle.report import notation
from mottle.result.audit.audit import Audit, audited_names, leading_audits
from mottle.result.segmentation import Segmentation

# By the code of the warning that names them.
_LEFT_OUT = {
    "data-bar": "the microscope's data bar",
    "annotations": "coloured annotations",
    "transparent": "transparent pixels",
    "nodata": "pixels without data",
    "not-finite": "pixels that were not finite",
    "padding": "padding at the border",
    "surroundings": "the air or resin round the specimen",
    "stray-matter": "objects far brighter or darker than every phase",
}
_TREATMENTS = {
    "spacing-assumed": "The distance between slices was not recorded, and was taken to equal the pixel width.",
    "enlarged": "Pixels that had been repeated to enlarge the image were reduced to the original ones.",
    "clipped": "Some pixels were clipped at the end of the detector's range.",
    "outliers": "Isolated pixels that fitted no phase took their labels from their neighbours.",
    "extra-phase": "Regions far brighter or darker than every phase were counted with the nearest.",
}
_SAID_IN_WORDS = {"seed", "version", "phases", "classes", "applied", "painted_pixels", "prior_map"}


def paragraph(results: Sequence[Segmentation]) -> str:
    parts = _images, _left_out, _guidance, _model, _sampler, _fractions, _measurements, _settings
    return " ".join(sentence for part in parts for sentence in part(results))


def least_converged(results: Sequence[Segmentation]) -> Segmentation:
    return min(results, key=lambda result: result.convergence.converged)


def convergence(results: Sequence[Segmentation]) -> str:
    """Whether the run converged, with the rule; of several images, by the first that did not."""
    failed = [result for result in results if not result.convergence.converged]
    shown = least_converged(results)
    run = shown.convergence
    where = f" in {len(failed)} of the {len(results)} images" if 0 < len(failed) < len(results) else ""
    outcome = f"The sampler did not converge{where}." if failed else "The sampler converged."
    if run.rule:
        shared = all(result.convergence.rule == run.rule for result in results)
        whose = "" if shared else f", with the figure for {shown.image.name}"
        return f"{outcome} The rule{whose}: {run.rule}"
    # Without a rule to print beside it, no claim of convergence is made.
    figures = f"The largest R-hat was {run.rhat:.3f}, and the smallest effective sample size {run.ess:.0f}."
    return " ".join([outcome] * bool(failed) + [figures] * bool(np.isfinite(run.rhat + run.ess)))


def _images(results: Sequence[Segmentation]) -> Iterator[str]:
    first = results[0]
    noun, cell = ("image", "pixel") if first.labels.ndim == 2 else ("volume", "voxel")
    shapes = {result.labels.shape for result in results}
    steps = list(dict.fromkeys(notation.pixel_size(result.image) for result in results))
    details = [f"{notation.size(first.labels.shape)} {cell}s"] * (len(shapes) == 1)
    details += ["uncalibrated" if steps == [None] else f"{cell} size {_listed([s or 'unknown' for s in steps], 'or')}"]
    subject, verb = (f"The {noun}", "was") if len(results) == 1 else (f"The {len(results)} {noun}s", "were")
    together = " together" * (len(results) > 1 and not first.settings.get("applied"))
    seed = f" (seed {first.settings['seed']})" if "seed" in first.settings else ""
    names, version = _listed([phase.name for phase in first.phases]), first.settings.get("version", __version__)
    yield (
        f"{subject} ({'; '.join(details)}) {verb} segmented{together} into {_count(len(first.phases), 'phase')} "
        f"({names}) with mottle {version}{seed}, which samples the posterior of a hidden Potts model."
    )


def _left_out(results: Sequence[Segmentation]) -> Iterator[str]:
    codes = {notice.code for result in results for notice in result.warnings}
    pixels = sum(result.labels.size for result in results)
    if outside := pixels - sum(result.specimen.fields[0].pixels for result in results):
        causes = [words for code, words in _LEFT_OUT.items() if code in codes]
        if not causes or any(result.image.metadata.get("mask_given") for result in results):
            causes.insert(0, "those outside a mask supplied by the user")
        share = notation.number(100 * outside / pixels, 2)
        yield f"Of the data, {share}% were excluded from all measurements: {_listed(causes)}."
    yield from (sentence for code, sentence in _TREATMENTS.items() if code in codes)


def _guidance(results: Sequence[Segmentation]) -> Iterator[str]:
    if painted := [count for result in results if (count := result.settings.get("painted_pixels"))]:
        where = f" in {len(painted)} of the images" * (len(results) > 1)
        yield f"The segmentation was guided by strokes painted by the user, on {sum(painted):,} pixels{where}."
    if any(result.settings.get("prior_map") for result in results):
        yield "Maps supplied by the user gave each phase's prior probability at each pixel."


def _model(results: Sequence[Segmentation]) -> Iterator[str]:
    first = results[0]
    if first.settings.get("applied"):
        yield "The model was not learned in this run, but applied from an earlier one, where it was fitted as follows."
    yield from first.model.get("description", ())
    if (readings := max(len(result.readings) for result in results)) > 1:
        yield (
            f"The data supported {readings} distinct segmentations; the most probable is reported, and the intervals "
            "were widened to allow for the others."
        )


def _sampler(results: Sequence[Segmentation]) -> Iterator[str]:
    run = results[0].convergence
    blocks = "" if results[0].whole else ", in overlapping blocks whose errors were taken as shared"
    yield f"The posterior was sampled by {_count(run.chains, 'Markov chain')} of {run.draws} draws{blocks}."
    if outcome := convergence(results):
        yield outcome
    verdicts = [result.verdict for result in results]
    for word in ("unreliable", "check"):
        if count := verdicts.count(word):
            yield f'mottle rated {f"{count} of the maps" if len(results) > 1 else "the map"} "{word}".'


def _fractions(results: Sequence[Segmentation]) -> Iterator[str]:
    audits = leading_audits(results)
    for audit in audits:
        yield from _audit(audit, results)
    subject = "Unaudited phase fractions" if audits else "Phase fractions"
    yield f"{subject} are posterior means, from each pixel's phase probabilities; they were not counted on the map."
    between = ", and from the spread between the fields, which were weighted by their size" * (len(results) > 1)
    yield (
        "All intervals are 95% intervals. Those for the material's fractions add the error of sampling the material, "
        f"estimated from the two-point covariance of the map{between}."
    )


def _audit(audit: Audit, results: Sequence[Segmentation]) -> Iterator[str]:
    names = audited_names(audit, results)
    which = "" if len(names) == len(results) else f" of {_listed(names)}"
    yield (
        f"Phase fractions{which} were measured by point counting: the user classified {audit.answered} random pixels, "
        f"drawn from {len(audit.record.strata)} strata of mapped phase and label confidence "
        "by adaptive Neyman allocation."
    )
    yield (
        "The answers were weighted by the strata's sizes, and the intervals come from a beta posterior for each "
        "stratum, so they do not assume that the map is right."
    )
    if audit.undecided:
        yield f"Points that could not be classified ({audit.undecided}) counted against each limit in turn."
    yield f"The map's overall accuracy was {notation.percentage(audit.accuracy)}."


def _measurements(results: Sequence[Segmentation]) -> Iterator[str]:
    first = results[0]
    chosen = [MEASUREMENTS[name] for name in first.measurements if quantities(first.subject, [name])]
    if len(chosen) < 2:
        return
    yield "Sizes, interfaces and connection were measured on the map of most probable phases."
    yield from (measurement.method for measurement in chosen if measurement.method)
    yield "The intervals of these measurements cover the spread of posterior samples and their distance from that map."
    if all(result.subject.rehearsals for result in results):
        yield (
            "A parametric bootstrap, in which known structures were imaged through the fitted model and segmented "
            "again, was used to correct their bias and widen their intervals."
        )


def _settings(results: Sequence[Segmentation]) -> Iterator[str]:
    given = {name: value for name, value in results[0].settings.items() if name not in _SAID_IN_WORDS}
    if listed := [f"{name} = {json.dumps(v, ensure_ascii=False)}" for name, v in given.items() if v is not None]:
        yield f"Further settings were {_listed(listed)}."


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'s' * (number != 1)}"


def _listed(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else words[0]
