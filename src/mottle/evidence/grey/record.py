"""The entries of a model of grey levels in model.json."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Annotated, Any

import msgspec
import numpy as np
from msgspec import Meta, Struct

from mottle.core.filters import MAX_WIDTH
from mottle.core.units import Units
from mottle.core.validation import MAX_PHASES
from mottle.evidence.grey.histogram import Mixture, contrast
from mottle.evidence.grey.mean_field import Appearance
from mottle.evidence.grey.optics.instrument import Instrument
from mottle.evidence.grey.optics.noise import Correlation
from mottle.gmrf import GMRF
from mottle.prior.shells import Prior

Number = Annotated[float, Meta(ge=-1e300, le=1e300)]
Moderate = Annotated[float, Meta(ge=-1e6, le=1e6)]
Size = Annotated[float, Meta(ge=0, le=1e12)]
Positive = Annotated[float, Meta(ge=1e-20, le=1e12)]
Shell = Annotated[tuple[tuple[Annotated[int, Meta(ge=-8, le=8)], ...], ...], Meta(min_length=1, max_length=48)]


class _Look(Struct):
    smoothing: tuple[Annotated[float, Meta(gt=0, le=100)], ...]
    plateaus: list[list[Moderate]]
    whitening: list[list[Number]]
    handicaps: list[Moderate]
    edge_width: Annotated[float, Meta(ge=0.1, le=50)]
    roughness: tuple[Positive, ...]
    noise: Size


class _Histogram(Struct):
    means: list[list[Moderate]]
    sds: list[Positive]
    shares: list[Size]
    coverage: Annotated[float, Meta(ge=0, le=1.001)]


class _Grey(Struct):
    centre: list[Number]
    matrix: list[list[Number]]
    inverse: list[list[Number]]
    owners: Annotated[list[Annotated[int, Meta(ge=0, lt=MAX_PHASES)]], Meta(min_length=1, max_length=3 * MAX_PHASES)]
    levels: list[list[Moderate]]
    variances: list[list[Positive]]
    bias: list[Moderate]
    shells: Annotated[tuple[Shell, ...], Meta(min_length=1, max_length=64)]
    weights: list[Moderate]
    blur: Annotated[tuple[Annotated[float, Meta(ge=0, le=MAX_WIDTH**2)], ...], Meta(min_length=2, max_length=3)]
    correlation: dict[str, Any] | None
    slack: Size
    wander: Moderate
    tails: Number
    trust: Annotated[float, Meta(ge=0, le=1)]
    mean_field: _Look
    histogram: _Histogram
    poisson: bool = False
    gamma: Annotated[float, Meta(ge=1, le=4)] = 1.0
    phase_count_evidence: dict[int, float] = {}


def encode(
    units: Units,
    instrument: Instrument,
    look: Appearance,
    histogram: Mixture,
    trust: float,
    counts: Mapping[int, float],
) -> dict[str, Any]:
    correlation = instrument.correlation
    entries = {
        **units.to_mapping(),
        "gamma": units.gamma,
        **{name: getattr(instrument, name) for name in ("owners", "levels", "variances", "by_phase", "bias")},
        **asdict(instrument.prior),
        **{name: getattr(instrument, name) for name in ("blur", "slack", "wander", "tails")},
        "correlation": correlation and {**correlation.field.to_mapping(), "ceiling": correlation.ceiling},
        "poisson": instrument.counting is not None,
        "trust": trust,
        "mean_field": asdict(look),
        "histogram": asdict(histogram),
        **({"phase_count_evidence": dict(counts)} if counts else {}),
    }
    return msgspec.json.decode(msgspec.json.encode(entries, enc_hook=lambda array: array.tolist()))


def decode(mapping: Mapping[str, Any]) -> tuple[Units, Instrument, Appearance, Mixture, float, dict[int, float]]:
    grey = msgspec.convert(dict(mapping) if "trust" in mapping else _from_format_1(mapping), _Grey, str_keys=True)
    look, (classes, ndim), channels = grey.mean_field, (len(grey.owners), len(grey.blur)), len(grey.matrix)

    def arrays(part: Struct, **shapes: tuple[int, ...]) -> list[np.ndarray]:
        for name, shape in shapes.items():
            if np.shape(getattr(part, name)) != shape:
                raise ValueError(f"'{name}' has the wrong shape")
        return [np.array(getattr(part, name)) for name in shapes]

    recorded, table = len(grey.centre), (classes, channels)
    centre, matrix, inverse = arrays(
        grey, centre=(recorded,), matrix=(channels, recorded), inverse=(recorded, channels)
    )
    units = Units(centre, matrix, inverse, gamma=grey.gamma)
    if not all(np.shape(shell)[1] == ndim and np.any(shell, axis=1).all() for shell in grey.shells):
        raise ValueError("'shells' holds an offset that is not to a nearby pixel")
    noise = grey.correlation
    correlation = None if noise is None else Correlation(GMRF.from_mapping(noise), float(noise["ceiling"]))
    if correlation and not (correlation.field.ndim == ndim and 0 < correlation.ceiling < np.inf):
        raise ValueError("'correlation' does not suit the model")
    levels, variances, owners, bias, weights = arrays(
        grey, levels=table, variances=table, owners=(classes,), bias=(classes,), weights=(len(grey.shells),)
    )
    prior = Prior(grey.shells, weights)
    instrument = Instrument(
        levels,
        variances,
        owners,
        bias,
        prior,
        grey.blur,
        correlation,
        grey.slack,
        grey.wander,
        grey.tails,
        units if grey.poisson else None,
    )
    plateaus, whitening, handicaps, *_ = arrays(
        look, plateaus=table, whitening=(channels,) * 2, handicaps=(classes,), smoothing=(ndim,), roughness=(ndim,)
    )
    appearance = Appearance(look.smoothing, plateaus, whitening, handicaps, look.edge_width, look.roughness, look.noise)
    means, sds, shares = arrays(grey.histogram, means=table, sds=(classes,), shares=(classes,))
    histogram = Mixture(means, sds, shares, grey.histogram.coverage)
    return units, instrument, appearance, histogram, grey.trust, grey.phase_count_evidence


def _from_format_1(old: Mapping[str, Any]) -> dict[str, Any]:
    """Format 1 has the instrument alone. Where it had `tempering`, it did not undo the blur, so it is not trusted."""
    levels, noise = np.array(old["levels"], float), float(np.sqrt(np.abs(np.mean(old["variances"]))))
    ndim, classes, gap = len(old["blur"]), len(levels), contrast(levels) or 1
    smoothing = tuple(old.get("prefilter", ())) or (float(np.clip(3 * noise / gap, 0.7, 2)) ** 2,) * ndim
    # What is left of the variation within a class after the smoothing.
    wander, averaged = np.clip(old["wander"], 0, 1), np.prod(np.sqrt(4 * np.pi * np.array(smoothing)).clip(1))
    left = float(noise * np.sqrt(wander + (1 - wander) * min(2 / averaged, 1))) + 0.03 * gap
    exact = not np.any(old["weights"]) and noise < 0.01 * gap
    look = {
        "smoothing": smoothing,
        "plateaus": old["levels"],
        "whitening": (np.eye(levels.shape[1]) / np.hypot(left, 0.1 * gap)).tolist(),
        "handicaps": [0.0] * classes,
        "edge_width": float(np.sqrt(max(smoothing) + 0.5)),
        "roughness": [left / (2 * (max(smoothing) + 0.5) ** 0.5)] * ndim,
        "noise": 0.0 if exact else noise,
    }
    histogram = {"means": old["levels"], "sds": [left] * classes, "shares": [1 / classes] * classes, "coverage": 0.8}
    return {**old, "tails": 0.0, "trust": float(old["tempering"] is None), "mean_field": look, "histogram": histogram}
