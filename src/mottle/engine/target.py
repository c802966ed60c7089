"""The posterior that chains sample."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.lattice import Shell
from mottle.engine.layout import Layout
from mottle.kernels.records import BY_PHASE, FIXED, POOLED, STENCIL_ROW, Likelihood, Parameters, Priors

Arrays = Sequence[np.ndarray]


class Target:
    """A hidden Potts field on a list of images.

    The log weight of labels z is the sum of: each shell's weight for every agreeing pair in it; `bias` and
    `field` at every site; and the Gaussian log density of `data` about the levels of z.

    Parameters
    ----------
    masks : list of bool arrays
        The sites of each image.
    data : list of (C, *shape) arrays, optional
    field : list of (K, *shape) arrays, optional
        Log weights; -inf forbids a phase.
    free : list of bool arrays, optional
        Other sites keep the labels that a chain starts with.
    support : bool array, optional
        Makes room for a likelihood that couples sites, which `Chain.couple` then gives in place of `data`.
    """

    def __init__(
        self,
        masks: Arrays,
        shells: Sequence[Shell],
        *,
        data: Arrays | None = None,
        field: Arrays | None = None,
        free: Arrays | None = None,
        support: np.ndarray | None = None,
    ) -> None:
        self.masks = list(masks)
        self.layout = layout = Layout([mask.shape for mask in masks], shells, support)
        self.sites = layout.sites(masks if free is None else [a & b for a, b in zip(masks, free, strict=True)])
        nothing = np.zeros((0, layout.size), np.float32)
        self.evidence = Likelihood(
            data=nothing if data is None else layout.pack(data, np.float32),
            field=nothing if field is None else layout.pack(field, np.float32),
            stencil_shifts=np.zeros((len(masks), 0), np.int64),
            stencil=np.zeros((0, STENCIL_ROW), np.float32),
        )


def parameters_of(
    images: int, weights: ArrayLike, levels: ArrayLike, variances: ArrayLike = 1.0, bias: ArrayLike = 0.0
) -> Parameters:
    """Fresh parameters. `levels` is (K, C), where C is 0 for a target without data; the rest broadcast."""
    levels = np.array(levels, float, order="C")
    return Parameters(
        np.array(weights, float, ndmin=1), _full(bias, (images, len(levels))), levels, _full(variances, levels.shape)
    )


def priors_of(
    start: Parameters,
    *,
    level_mean: ArrayLike = 0.0,
    level_sd: ArrayLike = 0.0,
    noise: Literal["fixed", "pooled", "by phase"] = "fixed",
    noise_shape: float = 1.0,
    noise_scale: ArrayLike = 1.0,
    smoothness: ArrayLike = ((), (), ()),
) -> Priors:
    """Normal priors on levels and inverse-gamma ones on variances, as `Priors` describes. By default all is fixed."""
    shape = start.levels.shape
    return Priors(
        _full(level_mean, shape),
        _full(level_sd, shape),
        {"fixed": FIXED, "pooled": POOLED, "by phase": BY_PHASE}[noise],
        float(noise_shape),
        _full(noise_scale, shape[1:]),
        np.array(smoothness, float, order="C"),
    )


def _full(values: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    return np.array(np.broadcast_to(values, shape), float, order="C")
