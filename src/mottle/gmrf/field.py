"""The stationary Gauss-Markov random field."""

import itertools
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.validation import Seed, numeric, whole_number
from mottle.gmrf import projection, resolution
from mottle.gmrf.offsets import Offset, Order, as_array, checked, offsets_of
from mottle.gmrf.symbol import lowest, smallest_side, symbol, to_lags, wide_covariance

MAX_LEVELS = 30


def is_valid(theta: Mapping[Offset, float]) -> bool:
    """Whether these weights give a spectrum that is positive at every frequency."""
    lags = checked(theta)
    weights = numeric(list(theta.values()), "theta").astype(float)
    if weights.ndim != 1 or not np.isfinite(weights).all():
        return False
    return bool(2 * np.abs(weights).sum() < 1 - 1e-12 or lowest(np.array(lags), weights)[0].min() > 1e-12)


@dataclass(frozen=True, eq=False)
class GMRF:
    """A field in which X_s − μ = Σ_r θ_r (X_{s+r} + X_{s−r} − 2μ) + e_s.

    Parameters
    ----------
    theta : mapping
        The weight of one offset of each ± pair, such as ``{(0, 1): 0.2, (1, 0): 0.2}``.
    variance : float or (C, C) array
        The variance of a pixel given all others. With channels it is their covariance, and they share `theta`.
        Arrays of such a field have the channel first.
    mean : float or (C,) array

    Examples
    --------
    >>> field = GMRF({(0, 1): 0.24, (1, 0): 0.24})
    >>> round(field.coarsen(1, method="kl").theta[0, 1], 3)
    0.179
    """

    theta: Mapping[Offset, float]
    variance: Any = 1.0
    mean: Any = 0.0

    def __post_init__(self) -> None:
        if not isinstance(self.theta, Mapping) or not self.theta:
            raise InputError("theta must map at least one offset to its weight; white noise is {(0, 1): 0}.")
        if not is_valid(self.theta):
            raise InputError("theta gives no valid field: 1 − 2 Σ θ cos(r·ω) must be positive at every frequency.")
        variance, mean = _variance_and_mean(self.variance, self.mean)
        object.__setattr__(self, "theta", dict(zip(checked(self.theta), map(float, self.theta.values()), strict=True)))
        object.__setattr__(self, "variance", variance)
        object.__setattr__(self, "mean", mean)

    @property
    def ndim(self) -> int:
        """The number of spatial axes."""
        return len(next(iter(self.theta)))

    def spectrum(self, shape: Sequence[int], *, half: bool = False) -> np.ndarray:
        """The power at the frequencies of `numpy.fft.fftn`, or of `rfftn` if `half`; (C, C, ...) with channels."""
        return np.multiply.outer(self.variance, 1 / self._symbol(shape, half))

    def covariance(self, shape: Sequence[int] | None = None) -> np.ndarray:
        """The covariance on a torus, indexed by lag, negative lags included; (C, C, ...) with channels.

        Without `shape`, the torus is wide enough to stand for the infinite lattice.
        """
        unit = self._unit_covariance if shape is None else to_lags(1 / self._symbol(shape, True), self._shape(shape))
        return np.multiply.outer(self.variance, unit)

    def sample(self, shape: Sequence[int], rng: Seed = None, *, periodic: bool = True) -> np.ndarray:
        """An exact draw of this `shape` on a torus or, if not `periodic`, through a window on the infinite lattice."""
        shape = self._shape(shape)
        torus = shape if periodic else tuple(np.add(shape, np.floor_divide(self._unit_covariance.shape, 2)))
        root = np.linalg.cholesky(np.atleast_2d(self.variance))
        white = np.tensordot(root, np.random.default_rng(rng).standard_normal((len(root), *torus)), 1)
        axes = range(1, white.ndim)
        field = np.fft.irfftn(np.fft.rfftn(white, axes=axes) / np.sqrt(self._symbol(torus, True)), torus, axes)
        field = field[:, *map(slice, shape)] + self._mean_image
        return field if np.ndim(self.variance) else field[0]

    def innovations(self, image: ArrayLike) -> np.ndarray:
        """The residuals e_s, with the image wrapped round a torus. Equation (2) gives their covariance."""
        centred = self._centred(image)
        residuals, axes = centred.copy(), tuple(range(1, centred.ndim))
        for lag, weight in zip(self._lags, self._weights, strict=True):
            residuals -= weight * (np.roll(centred, lag, axes) + np.roll(centred, -lag, axes))
        return residuals.reshape(np.shape(image))

    def conditional_mean(self, image: ArrayLike) -> np.ndarray:
        """The mean of each pixel given all the others, on a torus. Its variance is `variance`."""
        return np.asarray(image) - self.innovations(image)

    def log_conditionals(self, image: ArrayLike) -> np.ndarray:
        """The log density of each pixel given all the others, on a torus."""
        residuals = self.innovations(image).reshape(self._centred(image).shape)
        return -0.5 * (self._quadratic(residuals, residuals) + self._log_normaliser)

    def log_density(self, image: ArrayLike) -> float:
        """The log of equation (1): the exact joint density of an image on a torus."""
        centred = self._centred(image)
        energy = self._quadratic(centred, self.innovations(image).reshape(centred.shape)) + self._log_normaliser
        return 0.5 * float(len(centred) * np.log(self._symbol(centred.shape[1:], False)).sum() - energy.sum())

    def coarsen(
        self, levels: int = 1, order: Order | None = None, averaging: bool = False, method: str = "conditional"
    ) -> "GMRF":
        """The field that best stands for this one after its resolution is halved `levels` times.

        Parameters
        ----------
        order : int or list of offsets, optional
            The coarse field's neighbourhood; by default this field's.
        averaging : bool
            Take the mean of each block of 2 × 2 (× 2) pixels, rather than one of them.
        method : {"conditional", "kl"}
            Keep the local conditional distribution (equations 3 to 5), or minimise the Kullback-Leibler
            divergence. Either is held to valid fields.
        """
        if method not in ("conditional", "kl"):
            raise InputError(f"method must be 'conditional' or 'kl', not {method!r}.")
        offsets = tuple(self.theta) if order is None else offsets_of(order, self.ndim)
        lags = as_array(offsets, self.ndim)
        covariance = self._coarse_covariance(levels, averaging, smallest_side(lags))
        theta, ratio = projection.of_covariance(covariance, lags, matched=method == "kl")
        return GMRF(weights_by_offset(lags, theta), self.variance * ratio, self.mean)

    def coarse_spectrum(self, shape: Sequence[int], levels: int = 1, averaging: bool = False) -> np.ndarray:
        """The exact spectrum on a coarse grid of this `shape`. `levels` and `averaging` are as for `coarsen`."""
        covariance = self._coarse_covariance(levels, averaging, smallest_side(self._lags))
        for axis, side in enumerate(self._shape(shape)):
            covariance = resolution.rewrapped(covariance, axis, side)
        return np.multiply.outer(self.variance, np.fft.fftn(covariance).real)

    def spectral_distance(
        self,
        levels: int = 1,
        order: Order | None = None,
        averaging: bool = False,
        method: str = "conditional",
        shape: Sequence[int] | None = None,
    ) -> float:
        """The paper's D(k, m): the mean absolute gap between `coarse_spectrum` and the spectrum of `coarsen`.

        `shape` is the coarse lattice's, by default 64 a side. The other parameters are those of `coarsen`.
        """
        shape = (64,) * self.ndim if shape is None else shape
        markov = self.coarsen(levels, order, averaging, method).spectrum(shape)
        return float(np.abs(self.coarse_spectrum(shape, levels, averaging) - markov).mean())

    def twins(self) -> list["GMRF"]:
        """The fields, this one first, that differ only in signs and become the same process when subsampled."""
        flips = itertools.product((0, 1), repeat=self.ndim)
        signed = (self._weights * (-1.0) ** (self._lags @ flip) for flip in flips)
        return [replace(self, theta=weights_by_offset(self._lags, weights)) for weights in signed]

    def to_mapping(self) -> dict[str, Any]:
        """The parameters as plain JSON values."""
        arrays = {"offsets": self._lags, "theta": self._weights, "variance": self.variance, "mean": self.mean}
        return {"format": 1} | {name: np.asarray(values).tolist() for name, values in arrays.items()}

    @classmethod
    def from_mapping(cls, mapping: Mapping[str, Any]) -> "GMRF":
        """The inverse of `to_mapping`."""
        offsets, weights = mapping.get("offsets"), mapping.get("theta")
        if not (isinstance(offsets, list) and isinstance(weights, list) and len(offsets) == len(weights)):
            raise InputError('A stored field needs the lists "offsets" and "theta", of one length.')
        theta = dict(zip(checked(offsets), weights, strict=True))
        return cls(theta, mapping.get("variance", 1.0), mapping.get("mean", 0.0))

    @property
    def _lags(self) -> np.ndarray:
        return as_array(list(self.theta), self.ndim)

    @property
    def _weights(self) -> np.ndarray:
        return np.array(list(self.theta.values()))

    @property
    def _mean_image(self) -> np.ndarray:
        return np.reshape(self.mean, (-1, *[1] * self.ndim))

    @property
    def _log_normaliser(self) -> float:
        return np.linalg.slogdet(2 * np.pi * np.atleast_2d(self.variance))[1]

    @cached_property
    def _unit_covariance(self) -> np.ndarray:
        return wide_covariance(self._lags, self._weights)

    def _coarse_covariance(self, levels: int, averaging: bool, side: int) -> np.ndarray:
        levels = whole_number(levels, "levels", 0, MAX_LEVELS)
        covariance = resolution.coarse_covariance(self._unit_covariance, levels, averaging, side)
        for axis, old in enumerate(covariance.shape):
            covariance = resolution.rewrapped(covariance, axis, max(old, side))
        return covariance

    def _symbol(self, shape: Sequence[int], half: bool) -> np.ndarray:
        return symbol(self._lags, self._weights, self._shape(shape), half=half)

    def _shape(self, shape: Sequence[int]) -> tuple[int, ...]:
        if np.shape(shape) != (self.ndim,):
            raise InputError(f"This field has {self.ndim} spatial axes, but the shape is {shape!r}.")
        return tuple(whole_number(side, "A side", 1) for side in shape)

    def _centred(self, image: ArrayLike) -> np.ndarray:
        """(channel, *shape), less the mean."""
        array, channels = numeric(image, "The image"), np.shape(self.mean)
        if array.ndim != self.ndim + len(channels) or array.shape[: len(channels)] != channels:
            wanted = f"{self.ndim} spatial axes" + "".join(f" after an axis of {count} channels" for count in channels)
            raise InputError(f"This field's images have {wanted}, but the shape is {array.shape}.")
        return array - self._mean_image if channels else array[None] - self._mean_image

    def _quadratic(self, left: np.ndarray, right: np.ndarray) -> np.ndarray:
        return (left * np.tensordot(np.linalg.inv(np.atleast_2d(self.variance)), right, 1)).sum(0)


def weights_by_offset(lags: np.ndarray, theta: np.ndarray) -> dict[Offset, float]:
    """A `theta` argument from arrays. No offsets at all mean white noise."""
    if not len(lags):
        return {(0,) * (lags.shape[1] - 1) + (1,): 0.0}
    return dict(zip(map(tuple, lags.tolist()), theta.tolist(), strict=True))


def _variance_and_mean(variance: Any, mean: Any) -> tuple[Any, Any]:
    variance, mean = numeric(variance, "variance").astype(float), numeric(mean, "mean").astype(float)
    matrix = np.atleast_2d(variance)
    square = variance.ndim in (0, 2) and matrix.size and matrix.shape == matrix.T.shape and np.isfinite(matrix).all()
    if not (
        square and np.allclose(matrix, matrix.T, 0, 1e-9 * abs(matrix).max()) and np.linalg.eigvalsh(matrix)[0] > 0
    ):
        raise InputError("variance must be a positive number, or a positive definite matrix over channels.")
    if mean.shape not in ((), variance.shape[:1]) or not np.isfinite(mean).all():
        raise InputError("mean must be a finite number, or one for each channel of variance.")
    return (variance, np.full(len(variance), mean)) if variance.ndim else (float(variance), float(mean))
