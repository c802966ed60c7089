"""A model of grey levels in plain words and the image's own units."""

from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from mottle.core.image import Image
from mottle.core.records import Notice
from mottle.evidence.grey.artefacts.flat_field import FlatField
from mottle.evidence.grey.evidence import GreyEvidence

_STREAKY = 3  # the ratio of two widths of blur that no lens gives


def describe(
    evidence: GreyEvidence, names: Sequence[str], fields: Sequence[FlatField], image: Image
) -> tuple[str, ...]:
    sentences = [_phases(evidence, names), _count(evidence.phase_count_evidence, len(names))]
    sentences += _gamma(evidence.units.gamma), _trust(evidence)
    sentences += _blur(evidence, image) * bool(evidence.trust), _noise(evidence, names), _flat_field(evidence, fields)
    return tuple(sentence for sentence in (*sentences, _prior(evidence)) if sentence)


def fit_notices(evidence: GreyEvidence, names: Sequence[str]) -> Iterator[Notice]:
    narrow, wide = np.sort(np.sqrt(evidence.instrument.blur) * evidence.look.steps)[[0, -1]]
    if evidence.ndim == 2 and evidence.trust and wide > max(_STREAKY * narrow, 1):
        yield Notice(
            "streaks",
            "Edges are far more blurred along one axis than along the other. Flashes along the scan lines, scratches "
            "or drift may have been taken for a phase.",
        )
    absent = [name for row, name in enumerate(names) if row not in evidence.owners]
    if len(set(evidence.owners.tolist())) == 1:
        yield Notice(
            "one-phase",
            "The image shows one phase only: no second grey level stands out from the noise. "
            "If its regions differ in pattern, segment by texture.",
        )
    elif absent and evidence.look.noise > evidence.histogram.contrast:
        yield Notice(
            "poor-fit",
            f"No pixels of {' or '.join(absent)} were found, but the noise is stronger than the contrast, "
            "and could hide a phase. Give the grey levels, or paint a few strokes on each phase.",
        )
    elif absent:
        yield Notice(
            "absent-phase",
            f"The image shows fewer phases than were asked for, so there are no pixels of {' or '.join(absent)}.",
        )


def _numbers(values: np.ndarray, step: float) -> str:
    """With the digits that show a difference of `step`."""
    digits = int(np.clip(np.ceil(np.log10(np.abs(values).max() / step + 1)) + 1, 2, 15)) if step > 0 else 4
    text = ", ".join(f"{float(f'{value:.{digits}g}'):.15g}" for value in values)
    return text if len(values) == 1 else f"({text})"


def _phases(evidence: GreyEvidence, names: Sequence[str]) -> str:
    levels = evidence.units.recorded(evidence.levels.T).T
    parts = []
    for row, name in enumerate(names):
        listed = " and ".join(
            _numbers(level, np.ptp(levels) / 30) for level in levels[evidence.instrument.owners == row]
        )
        parts.append(f"{name}: {listed or 'absent'}")
    return f"The grey levels are {'; '.join(parts)}."


def _count(lengths: Mapping[int, float], chosen: int) -> str:
    if not lengths:
        return ""
    return f"The number of phases, {chosen}, was found from the histogram's peaks and by minimum description length."


def _gamma(gamma: float) -> str:
    return f"The noise falls as the grey rises, so the values were decoded with a gamma of {gamma:.2f}." * (gamma != 1)


def _trust(evidence: GreyEvidence) -> str:
    if evidence.trust == 1:
        return ""
    blur = f"is undone only in part, with weight {evidence.trust:.2f}" if evidence.trust else "is not undone"
    return (
        f"Grey varies within the phases, or the noise is strong, so the blur {blur}. The image is smoothed by "
        f"{np.sqrt(max(evidence.look.smoothing)):.2g} pixels, each phase has a local level about every pixel, and "
        "borders follow the edges."
    )


def _blur(evidence: GreyEvidence, image: Image) -> str:
    widths = np.sqrt(evidence.instrument.blur)
    if not widths.any():
        return "Edges are taken as sharp."
    sizes = " × ".join(f"{width:.2f}" for width in widths)
    text = f"The blur is Gaussian, with a standard deviation along each axis of {sizes} pixels"
    if image.spacing and image.unit:
        text += f" ({' × '.join(f'{w:.3g}' for w in widths * image.spacing)} {image.unit})"
    return text + "."


def _noise(evidence: GreyEvidence, names: Sequence[str]) -> str:
    instrument = evidence.instrument
    if instrument.counting:
        return "The values are Poisson counts."
    sds = evidence.units.recorded_sd(instrument.variances, instrument.levels)
    if instrument.by_phase:
        each = "; ".join(
            f"{names[row]}: {_numbers(sd, sd.max() / 5)}" for row, sd in zip(instrument.owners, sds, strict=True)
        )
        return f"The noise is white, and its standard deviation differs by phase ({each})."
    size = f"a standard deviation of {_numbers(evidence.histogram.shares @ sds, sds.max() / 5)}"
    if evidence.trust < 0.5:
        return f"Within a phase, grey has {size}."
    if instrument.correlation is None:
        return f"The noise is white, with {size}."
    adjacent = instrument.correlation.between_neighbours()
    return f"The noise is a Gauss-Markov field with {size} and a correlation of {adjacent:.2f} between adjacent pixels."


def _flat_field(evidence: GreyEvidence, fields: Sequence[FlatField]) -> str:
    if all(field.uniform for field in fields):
        return "Each image has a gain and an offset of its own." * any(field.offset.any() for field in fields)
    grid, level = (12,) * evidence.ndim, evidence.levels.mean(0)
    surfaces = [field.surfaces((0,) * evidence.ndim, grid, grid) for field in fields]
    swing = max(np.ptp(gain[0] * level[0] + offset[0]) for gain, offset in surfaces)
    size = evidence.units.recorded_sd(np.eye(1, len(level))[0] * swing**2, level).max()
    return f"Shading of up to {size:.3g} grey levels across an image was removed by polynomial flat-field correction."


def _prior(evidence: GreyEvidence) -> str:
    prior = evidence.prior
    if len(prior.shells) == 1:
        return f"The prior is a Potts field on nearest neighbours, with β = {prior.weights[0]:.3g}."
    if not evidence.trust:
        return "The prior is a Potts field that charges for the area of the borders."
    weights = ", ".join(f"{weight:.2f}" for weight in prior.weights)
    return (
        f"The prior is a Potts field on {2 * sum(map(len, prior.shells))} neighbours, whose weights by rising distance "
        f"({weights}) were learned in fitting and then held fixed (empirical Bayes)."
    )
