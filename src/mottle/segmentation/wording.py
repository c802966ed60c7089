"""The fitted model in plain words and the image's own units."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from mottle.core.image import Image
from mottle.observation.shading import Shading
from mottle.segmentation.stored import Fitted


def model_record(
    fitted: Fitted, shadings: Sequence[Shading], lengths: Mapping[int, float], image: Image
) -> dict[str, Any]:
    """What model.json holds. `lengths` is the evidence for each number of phases that was tried."""
    record = {**fitted.to_mapping(), "description": _describe(fitted, shadings, lengths, image)}
    record |= {"spacing": image.spacing and list(image.spacing), "unit": image.unit}
    if lengths:
        record["phase_count_evidence"] = {str(phases): length for phases, length in lengths.items()}
    return record


def _describe(fitted: Fitted, shadings: Sequence[Shading], lengths: Mapping[int, float], image: Image) -> list[str]:
    model = fitted.model
    sentences = [_phases(fitted), _count(lengths, len(fitted.labels)), _blur(fitted, image), _noise(fitted)]
    sentences += [_shading(fitted, shadings), _prior(fitted)]
    if model.prefilter:
        width = np.sqrt(max(model.prefilter))
        sentences.append(f"The contrast is faint, so the image is read through a Gaussian filter of {width:g} pixels.")
    elif model.tempering:
        sentences.append(
            "Grey varies within the phases, so blur is not undone, the levels come from the histogram of flat "
            f"places, and each pixel's evidence is divided by {model.tempering:.2g}."
        )
    return [sentence for sentence in sentences if sentence]


def _numbers(values: np.ndarray, step: float) -> str:
    """With the digits that show a difference of `step`."""
    digits = int(np.clip(np.ceil(np.log10(np.abs(values).max() / step + 1)) + 1, 2, 15)) if step > 0 else 4
    text = ", ".join(f"{float(f'{value:.{digits}g}'):.15g}" for value in values)
    return text if len(values) == 1 else f"({text})"


def _phases(fitted: Fitted) -> str:
    levels = fitted.units.recorded(fitted.model.levels.T).T
    parts = []
    for row, name in enumerate(fitted.names):
        own = " and ".join(_numbers(level, np.ptp(levels) / 30) for level in levels[fitted.model.owners == row])
        parts.append(f"{name}: {own or 'absent'}")
    return f"The grey levels are {'; '.join(parts)}."


def _count(lengths: Mapping[int, float], chosen: int) -> str:
    if not lengths:
        return ""
    least = min(lengths.values())
    table = ", ".join(f"{phases}: {length - least:.3f}" for phases, length in lengths.items())
    return (
        f"The number of phases, {chosen}, is the last at which one more clearly shortens the description of the "
        f"image. The excess length in nats a pixel, by number of phases, is {table}."
    )


def _blur(fitted: Fitted, image: Image) -> str:
    widths = np.sqrt(fitted.model.blur)
    if not widths.any():
        return "" if fitted.model.tempering else "Edges are taken as sharp."
    sizes = " × ".join(f"{width:.2f}" for width in widths)
    text = f"The blur is Gaussian, with a standard deviation along each axis of {sizes} pixels"
    if image.spacing and image.unit:
        text += f" ({' × '.join(f'{w:.3g}' for w in widths * image.spacing)} {image.unit})"
    return text + "."


def _noise(fitted: Fitted) -> str:
    model = fitted.model
    sds = fitted.units.recorded_sd(model.variances)
    if model.by_phase:
        each = "; ".join(
            f"{fitted.names[row]}: {_numbers(sd, sd.max() / 5)}" for row, sd in zip(model.owners, sds, strict=True)
        )
        return f"The noise is white, and its standard deviation differs by phase ({each})."
    size = f"a standard deviation of {_numbers(sds[0], sds.max() / 5)}"
    if model.tempering:
        return f"Within a phase, grey has {size}."
    if model.correlation is None:
        return f"The noise is white, with {size}."
    adjacent = model.correlation.between_neighbours()
    return f"The noise is a Gauss-Markov field with {size} and a correlation of {adjacent:.2f} between adjacent pixels."


def _shading(fitted: Fitted, shadings: Sequence[Shading]) -> str:
    if not any(shadings):
        return ""
    degree = max(shading.degree for shading in shadings)
    if degree == 0:
        return "Each image has a gain and an offset of its own."
    swing = max(np.ptp(shading.probe(fitted.model.levels.mean(0), len(fitted.model.blur))[0]) for shading in shadings)
    size = np.abs(fitted.units.inverse[:, 0]).max() * swing
    return f"Shading of up to {size:.3g} grey levels across an image was removed, as polynomials of degree {degree}."


def _prior(fitted: Fitted) -> str:
    prior = fitted.model.prior
    if len(prior.shells) == 1:
        return f"The prior is a Potts field on nearest neighbours, with β = {prior.weights[0]:.3g}."
    weights = ", ".join(f"{weight:.2f}" for weight in prior.weights)
    return (
        f"The prior is a Potts field on {2 * sum(map(len, prior.shells))} neighbours, whose weights by rising distance "
        f"({weights}) were learned from the image and then held fixed (empirical Bayes)."
    )
