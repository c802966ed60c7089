"""The parts of the model, each of which can be left to the image, fixed, or switched off."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any, Literal

import numpy as np

from mottle.core.errors import InputError
from mottle.core.filters import MAX_WIDTH
from mottle.core.validation import numeric, whole_number

NOISE_KINDS = "white", "by-phase", "correlated"


@dataclass(frozen=True, kw_only=True)
class Options:
    """Settings for `segment`. None leaves a part to the image, and that is rarely worth changing.

    Attributes
    ----------
    blur : float or sequence of float, optional
        The standard deviation of the point spread in pixels, or one for each axis. 0 switches blur off.
    noise : {"white", "by-phase", "correlated"}, optional
        White noise of one variance, white noise with a variance for each phase, or a Gauss-Markov field.
    shading : int, optional
        The degree, up to 4, of the polynomial that evens out each image. 0 switches it off.
    gains : bool, optional
        Whether each image, and each slice of a volume, has its own gain and offset.
    smoothness : float, optional
        The β of a nearest-neighbour Potts prior, in place of the learned one.
    fix_means : bool
        Take `means` as exact rather than as a start.
    padding, surroundings, clipping, outliers : bool
        Whether to look for a padded border, for air or resin round a porous specimen, for clipped values, and for hot
        pixels and other stray matter.
    reading : int, optional
        Take this one of the rival readings, counted from 1 as in `Result.readings`, as the one that is meant.
    chains : int, optional
    sweeps : int, optional
        The most sweeps that each chain may count toward the result.
    """

    blur: float | Sequence[float] | None = None
    noise: Literal["white", "by-phase", "correlated"] | None = None
    shading: int | None = None
    gains: bool | None = None
    smoothness: float | None = None
    fix_means: bool = False
    padding: bool = True
    surroundings: bool = True
    clipping: bool = True
    outliers: bool = True
    chains: int | None = None
    sweeps: int | None = None
    reading: int | None = None

    def __post_init__(self) -> None:
        for name, high, axes in ("blur", MAX_WIDTH, 1), ("smoothness", 20, 0):
            if (given := getattr(self, name)) is not None:
                values = numeric(given, name).astype(float)
                if values.ndim > axes or not np.all((values >= 0) & (values <= high)):
                    raise InputError(f"{name} must be from 0 to {high:g}, not {given!r}.")
                object.__setattr__(self, name, values.tolist())
        for name, low, most in ("shading", 0, 4), ("chains", 1, 64), ("sweeps", 1, None), ("reading", 1, None):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(given, name, low, most))
        if self.noise not in (None, *NOISE_KINDS):
            raise InputError(f"noise must be one of {', '.join(NOISE_KINDS)}, not {self.noise!r}.")
        if self.noise == "by-phase" and np.any(self.blur):
            raise InputError("Noise that differs by phase cannot be combined with a blur.")

    def changed(self) -> dict[str, Any]:
        """Those that differ from their defaults."""
        return {name: value for name, value in asdict(self).items() if value != getattr(Options, name)}

    def blur_variances(self, ndim: int) -> tuple[float, ...] | None:
        """The blur that these options fix, if they do, as a variance for each axis."""
        if self.blur is None:
            return (0.0,) * ndim if self.noise == "by-phase" else None
        if np.size(self.blur) not in (1, ndim):
            raise InputError(f"blur must be one width, or one for each of the {ndim} axes, not {self.blur!r}.")
        return tuple(np.broadcast_to(np.square(self.blur), ndim).tolist())
