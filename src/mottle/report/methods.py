"""The page's sentences: cautions about the measurements, and a methods paragraph for a paper."""

import json
from collections.abc import Sequence

import numpy as np

import mottle
from mottle.core.records import Convergence
from mottle.engine.convergence import MAX_RHAT
from mottle.report import notation
from mottle.result import Result

_FEW_FEATURES = 3


def warnings(results: Sequence[Result]) -> list[str]:
    """Each warning once, with the names of the images that it concerns unless that is all of them."""
    concerned: dict[str, list[str]] = {}
    for result in results:
        for message in dict.fromkeys([*map(str, result.warnings), *_cautions(result)]):
            concerned.setdefault(message, []).append(result.image.name)
    return [text if len(names) == len(results) else f"{', '.join(names)}: {text}" for text, names in concerned.items()]


def paragraph(results: Sequence[Result]) -> str:
    first = results[0]
    sentences = [_opening(results), *first.model.get("description", ()), _sampler(first), *_measuring(results)]
    options = {name: value for name, value in first.settings.items() if value is not None and name != "seed"}
    if options:
        listed = (f"{name} = {json.dumps(value, ensure_ascii=False)}" for name, value in options.items())
        sentences.append(f"The settings were {', '.join(listed)}.")
    return " ".join(sentences)


def verdict(run: Convergence) -> str:
    if not run.converged:
        return "The sampler did not settle, so the intervals may be too narrow."
    # A run also counts as converged where its chains differ by less than the precision that is asked of it.
    return "The chains differ, but only by little." if run.rhat > MAX_RHAT else "The sampler settled."


def _cautions(result: Result) -> list[str]:
    if np.min(result.specimen.fields[0].sampling.freedom) >= _FEW_FEATURES:
        return []
    return ["The image holds only a few of its largest features, so it says little about the material."]


def _opening(results: Sequence[Result]) -> str:
    first, noun = results[0], "image" if results[0].labels.ndim == 2 else "volume"
    subject = (
        f"The {noun} was segmented" if len(results) == 1 else f"The {len(results)} {noun}s were segmented together"
    )
    phases = f"{len(first.phases)} phase{'s' * (len(first.phases) > 1)}"
    version = first.settings.get("version", mottle.__version__)
    seed = f" (seed {first.settings['seed']})" if "seed" in first.settings else ""
    return f"{subject} into {phases} with mottle {version}{seed}."


def _sampler(result: Result) -> str:
    run = result.convergence
    chains = f"{run.chains} Markov chain{'s' * (run.chains > 1)} of {run.draws} draws"
    figures = f"largest R-hat {run.rhat:.3f}, smallest effective sample size {run.ess:.0f}"
    measured = f" ({figures})" if np.isfinite(run.rhat + run.ess) else ""
    return f"The posterior was sampled by {chains}{measured}{'' if run.converged else ', which did not converge'}."


def _measuring(results: Sequence[Result]) -> list[str]:
    flat = results[0].labels.ndim == 2
    between = " and from the spread between fields" if len(results) > 1 else ""
    calibration = (
        "They were corrected for the bias, and widened by the spread, seen when known structures were imaged through "
        "the fitted model and segmented again."
        if all(result.rehearsals for result in results)
        else "Their intervals cover the spread of posterior draws and allow for how far those lie from that map."
    )
    particles = (
        f"Particles are {4 if flat else 6}-connected regions of at least {4 if flat else 8} pixels; "
        "those cut by an edge were counted but left out of the equivalent diameters."
    )
    blocks = "The volume was sampled in overlapping blocks under one model, and their errors were taken as shared."
    return [
        "All intervals are 95% intervals.",
        f"Those for the material's fractions add the sampling error, estimated from the two-point covariance{between}.",
        f"Interface {'lengths' if flat else 'areas'} were estimated by Crofton's formula in {4 if flat else 13} "
        "directions, with no contribution from the edge of the image or mask.",
        particles if results[0].whole else blocks,
        "These measurements were taken on the map of most probable phases.",
        calibration,
    ]


def facts(result: Result) -> list[str]:
    """The image's size, pixel size and masked share, in a few words each."""
    labels, spacing = result.labels, result.image.spacing
    cell = "pixel" if labels.ndim == 2 else "voxel"
    found = [f"{notation.size(labels.shape)} {cell}s"]
    if spacing is None:
        found.append(f"no {cell} size given")
    else:
        steps = " × ".join(f"{step:.4g}" for step in (spacing if len(set(spacing)) > 1 else spacing[:1]))
        found.append(f"{steps} {notation.typeset(result.image.length_unit)} a {cell}")
    if outside := labels.size - result.specimen.fields[0].pixels:
        found.append(f"{notation.number(100 * outside / labels.size, 2)}% masked out")
    return found
