"""Results built by hand, so that measurements can be tested apart from the sampler."""

import json
from pathlib import Path

import numpy as np
from scipy import ndimage

import mottle
from mottle.api.result import Result
from mottle.core.image import Image
from mottle.core.records import Convergence, Estimate, Phase
from mottle.measure.grid import Grid
from mottle.measure.rehearsal import Rehearsal


def smooth_field(rng, shape, scale):
    """Unit variance, and no wrapping or fading at the edges."""
    margin = np.ceil(3 * np.broadcast_to(scale, len(shape))).astype(int)
    field = ndimage.gaussian_filter(rng.standard_normal(shape + 2 * margin), scale, truncate=3)
    field *= np.sqrt(np.prod(2 * np.sqrt(np.pi) * np.broadcast_to(scale, len(shape))))
    return field[tuple(slice(edge, -edge) for edge in margin)]


def grains(seed, shape, phases=3, scale=3):
    rng = np.random.default_rng(seed)
    return (1 + np.argmax([smooth_field(rng, shape, scale) for _ in range(phases)], axis=0)).astype(np.uint8)


def grid(labels, spacing=None, phases=None):
    labels = np.ascontiguousarray(labels, np.uint8)
    return Grid(labels, phases or int(labels.max()), spacing or (1.0,) * labels.ndim)


def roughened(labels, rng, share=0.15):
    """Some pixels take a neighbour's label."""
    moved = np.roll(labels, rng.choice([-1, 1]), rng.integers(labels.ndim))
    return np.where((rng.random(labels.shape) < share) & (labels > 0) & (moved > 0), moved, labels)


def rehearsal(truth, labels, values=(1, 2)):
    probabilities = np.array([labels == value for value in values], np.float32)
    return Rehearsal(truth, labels, probabilities, np.array([labels] * 3), labels > 0)


def result(labels, *, values=None, draws=None, rough=0.0, reach=0.0, names=None, image=None, **fields):
    """A result with these labels. `reach` is the half-width of its fractions; `image` holds the Image's options."""
    rng = np.random.default_rng(0)
    labels = np.asarray(labels, np.uint8)
    values = values or range(1, labels.max() + 1)
    if draws is None:
        draws = np.array([roughened(labels, rng, rough) for _ in range(8)])
    probabilities = np.array([(draws == value).mean(0) for value in values], np.float32)
    shares = np.array([(labels == value).sum() for value in values]) / np.count_nonzero(labels)
    names = names or [f"phase {value}" for value in values]
    data = 50.0 * labels + 10 * rng.standard_normal(labels.shape)
    defaults = {
        "image": Image(**{"data": data, "mask": labels > 0, **(image or {})}),
        "phases": tuple(Phase(v, name, (50.0 * v,), (0.1,), (10.0,)) for v, name in zip(values, names, strict=True)),
        "fractions": Estimate(shares, (shares - reach).clip(0), (shares + reach).clip(max=1)),
        "convergence": Convergence(True, 2, 100, 1.004, 180.0, {"noise sd": 10 + rng.normal(0, 0.1, (2, 100))}),
        "model": any_model("The noise was Gaussian."),
        "settings": {"seed": 4321, "phases": len(values)},
        "warnings": (),
    }
    return Result(labels=labels, probabilities=probabilities, draws=draws, **defaults | fields)


def any_model(description):
    """A model that can be saved and opened, though it made no result."""
    stored = json.loads((Path(__file__).parent / "files" / "format_1" / "model.json").read_text())
    return mottle.Model.from_mapping(stored | {"description": [description]})
