"""Fitting a field to images, to their moments or to a covariance. Every fit is a valid field."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.validation import numeric
from mottle.gmrf import projection
from mottle.gmrf.field import GMRF, weights_by_offset
from mottle.gmrf.moments import Moments
from mottle.gmrf.offsets import Order, as_array, neighbours, offsets_of

_METHODS = ("least-squares", "likelihood")


def fit(
    image: Any,
    order: Order | None = 2,
    *,
    mask: Any = None,
    channel_axis: int | None = None,
    mean: Any = None,
    method: str = "least-squares",
) -> GMRF:
    """Fit a field to an array or a `mottle.Image`.

    Parameters
    ----------
    order : int, list of offsets or None
        The neighbourhood. None leaves it to `choose_order`.
    channel_axis : int, optional
    mask : array of bool, optional
        True where a pixel is to be used. NaN pixels are left out too.
    mean : float or (C,) array, optional
        The mean, if it is known.
    method : {"least-squares", "likelihood"}
        Least squares uses the pixels whose neighbours all lie in the mask. The likelihood is Whittle's,
        corrected for edges; it uses every pair of neighbours in the mask.

    Examples
    --------
    >>> image = GMRF({(0, 1): 0.3, (1, 0): 0.1}).sample((256, 256), rng=0)
    >>> round(fit(image, order=1).theta[0, 1], 1)
    0.3
    """
    if order is None:
        order = choose_order(image, mask=mask, channel_axis=channel_axis, mean=mean)
    return fit_moments(Moments.of(image, order, mask, channel_axis, mean), method)


def fit_moments(moments: Moments, method: str = "least-squares") -> GMRF:
    """Fit a field to the `Moments` of one image, or to the sum of several images'. `method` is as for `fit`."""
    _check_method(method)
    _check_enough(moments, moments.sites if method == "least-squares" else int(moments.counts.min()))
    lags = as_array(moments.offsets, moments.ndim)
    variance = _marginal_covariance(moments)
    # The channels share θ, so θ and their covariance are fitted in turn.
    for _ in range(1 if len(variance) == 1 else 5):
        step = _least_squares_step if method == "least-squares" else _likelihood_step
        theta, variance = step(moments, lags, np.linalg.inv(variance))
    mean = moments.total / moments.counts[0]
    return GMRF(
        weights_by_offset(lags, theta), *((variance, mean) if moments.has_channels else (variance[0, 0], mean[0]))
    )


def fit_covariance(covariance: ArrayLike, order: Order = 2, method: str = "least-squares") -> GMRF:
    """Fit a field to a covariance that is indexed by lag, with negative lags at the far end, as from an FFT.

    `order` and `method` are as for `fit`. Least squares reads lags up to twice the order's reach; the likelihood, once.
    """
    _check_method(method)
    covariance = numeric(covariance, "The covariance").astype(float)
    lags = as_array(offsets_of(order, covariance.ndim), covariance.ndim)
    needed = (4 if method == "least-squares" else 2) * np.abs(lags).max(0, initial=0) + 1
    if np.any(covariance.shape < needed):
        raise InputError(f"This fit needs a covariance of shape {tuple(needed.tolist())} or more: {covariance.shape}.")
    if not np.isfinite(covariance).all() or covariance.flat[0] <= 0:
        raise InputError("A covariance must be finite, and positive at lag 0.")
    theta, variance = projection.of_covariance(covariance, lags, matched=method == "likelihood")
    return GMRF(weights_by_offset(lags, theta), variance)


def choose_order(
    image: Any, max_order: int = 7, *, mask: Any = None, channel_axis: int | None = None, mean: Any = None
) -> int:
    """The order, from 0 (white noise) to `max_order`, with the best penalised pseudo-likelihood. See `fit`."""
    moments = Moments.of(image, max_order, mask, channel_axis, mean)
    while max_order > 0 and moments.sites < 10 * len(moments.offsets):
        max_order -= 1
        moments = Moments.of(image, max_order, mask, channel_axis, mean)
    gram = np.einsum("icjd,cd->ij", moments.gram, np.linalg.inv(_marginal_covariance(moments)))
    values, scores = moments.sites * len(moments.total), []
    for order in range(max_order + 1):
        lags = as_array(neighbours(order, moments.ndim), moments.ndim)
        variance = projection.least_squares(gram[: len(lags) + 1, : len(lags) + 1], lags)[1]
        # The pseudo-likelihood meets each pair of neighbours twice, so Schwarz's penalty doubles.
        scores.append(values * np.log(variance) + 2 * len(lags) * np.log(values))
    return int(np.argmin(scores))


def _least_squares_step(moments: Moments, lags: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    gram = np.einsum("icjd,cd->ij", moments.gram, precision) / moments.sites
    if gram[0, 0] <= 0:
        raise InputError("The image is constant wherever a whole neighbourhood lies in the mask.")
    theta, scale = projection.least_squares(gram, lags)
    stencil = np.append(1, -theta)
    return theta, _rescaled(np.einsum("i,icjd,j->cd", stencil, moments.gram, stencil), precision, scale)


def _likelihood_step(moments: Moments, lags: np.ndarray, precision: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    theta, scale = projection.match_covariance(np.einsum("icd,cd->i", moments.covariances, precision), lags)
    return theta, _rescaled(np.tensordot(np.append(1, -2 * theta), moments.covariances, 1), precision, scale)


def _rescaled(residual: np.ndarray, precision: np.ndarray, scale: float) -> np.ndarray:
    """`residual` made positive definite, with the trace `scale` in the metric of `precision`."""
    root = np.linalg.cholesky(precision)
    sizes, axes = np.linalg.eigh(root.T @ residual @ root)
    sizes = np.maximum(sizes, max(1e-6 * sizes[-1], 1e-100))
    basis = np.linalg.solve(root.T, axes)
    return (basis * (sizes * scale / sizes.sum())) @ basis.T


def _marginal_covariance(moments: Moments) -> np.ndarray:
    covariance = moments.spread[0] / moments.counts[0]
    sd = np.sqrt(covariance.diagonal())
    if np.any(sd <= 1e-14 * np.abs(moments.total) / moments.counts[0]):
        raise InputError("The image, or one of its channels, is constant: no field fits it.")
    if np.linalg.eigvalsh(covariance / np.outer(sd, sd))[0] < 1e-10:
        raise InputError("One channel is a copy or a blend of the others: leave it out.")
    return covariance


def _check_method(method: str) -> None:
    if method not in _METHODS:
        raise InputError(f"method must be 'least-squares' or 'likelihood', not {method!r}.")


def _check_enough(moments: Moments, found: int) -> None:
    needed = 2 * len(moments.offsets) + 2
    if found < needed:
        raise InputError(f"This order needs {needed} pixels with their neighbours in the mask, but there are {found}.")
