"""The sufficient statistics of a field."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.validation import as_image, numeric
from mottle.gmrf.offsets import Offset, Order, as_array, offsets_of

_CHUNK = 1 << 14


@dataclass(frozen=True, eq=False)
class Moments:
    """What a fit needs to know of masked images. Add moments to pool images, each about its own mean.

    Attributes
    ----------
    offsets : tuple
        The p offsets.
    gram : (p + 1, C, p + 1, C) array
        The summed products of (X_s, X_{s+r} + X_{s−r} for each r), over the `sites` pixels whose
        neighbours all lie in the mask.
    spread : (p + 1, C, C) array
        The summed products of X_s, then half those of X_{s+r} − X_s for each r.
    counts : (p + 1,) array
        The number of terms in each sum of `spread`.
    total : (C,) array
        The mean times the number of pixels.
    """

    offsets: tuple[Offset, ...]
    ndim: int
    has_channels: bool
    gram: np.ndarray
    sites: int
    spread: np.ndarray
    counts: np.ndarray
    total: np.ndarray

    @classmethod
    def of(
        cls, image: Any, order: Order = 2, mask: Any = None, channel_axis: int | None = None, mean: Any = None
    ) -> "Moments":
        """The moments of an image, about `mean` or else about its own mean. The arguments are those of `fit`."""
        image = as_image(image, mask, None, channel_axis)
        offsets = offsets_of(order, len(image.shape))
        lags, channels = as_array(offsets, len(image.shape)), image.channels
        centre = _centre(channels, image.mask, mean)
        margins = [(0, reach) for reach in np.abs(lags).max(0, initial=0)]
        values = np.pad(np.where(image.mask, np.subtract(channels.T, centre).T, 0), [(0, 0), *margins])
        inside = np.pad(image.mask, margins)
        steps = np.abs(lags @ np.cumprod((1, *inside.shape[:0:-1]))[::-1])
        gram, sites = np.zeros((len(lags) + 1, len(channels)) * 2), 0
        spread, counts = np.zeros((len(lags) + 1, len(channels), len(channels))), np.zeros(len(lags) + 1)
        for part in _sums(values.reshape(len(channels), -1), inside.ravel(), steps):
            gram, sites, spread, counts = gram + part[0], sites + part[1], spread + part[2], counts + part[3]
        return cls(
            offsets, inside.ndim, image.channel_axis is not None, gram, sites, spread, counts, centre * counts[0]
        )

    def __add__(self, other: "Moments") -> "Moments":
        if (self.offsets, self.ndim, self.gram.shape) != (other.offsets, other.ndim, other.gram.shape):
            raise InputError("Only moments with the same offsets and channels can be pooled.")
        sums = [getattr(self, name) + getattr(other, name) for name in ("gram", "sites", "spread", "counts", "total")]
        return Moments(self.offsets, self.ndim, self.has_channels, *sums)

    @property
    def covariances(self) -> np.ndarray:
        """The covariance at lag 0 and at each offset, (p + 1, C, C).

        It comes from differences, which the edge of a mask disturbs far less than it does products.
        """
        means = self.spread / self.counts[:, None, None]
        return np.concatenate([means[:1], means[0] - means[1:]])


def _centre(channels: np.ndarray, mask: Any, mean: Any) -> np.ndarray:
    if mean is None:
        return np.array([channel.mean(where=mask, dtype=float) for channel in channels])
    given = numeric(mean, "mean").astype(float)
    if given.shape not in ((), (len(channels),)) or not np.isfinite(given).all():
        raise InputError("mean must be a finite number, or one for each channel.")
    return np.full(len(channels), given)


def _sums(values: np.ndarray, inside: np.ndarray, steps: np.ndarray) -> Iterator[tuple[Any, ...]]:
    """The sums of each chunk of flat arrays, in which an offset is one step and padding parts the rows."""
    guard, size = steps.max(initial=0), len(inside)
    values, inside = np.pad(values, [(0, 0), (guard, guard)]), np.pad(inside, guard)
    for start in range(guard, guard + size, _CHUNK):
        stop = min(start + _CHUNK, guard + size)
        here, whole = values[:, start:stop], inside[start:stop].copy()
        design = np.empty((len(steps) + 1, *here.shape))
        design[0], spread, counts = here, [here @ here.T], [np.count_nonzero(whole)]
        for row, step in zip(design[1:], steps, strict=True):
            ahead, behind = slice(start + step, stop + step), slice(start - step, stop - step)
            np.add(values[:, ahead], values[:, behind], out=row)
            paired = inside[start:stop] & inside[ahead]
            whole &= paired & inside[behind]
            difference = (values[:, ahead] - here) * paired
            spread.append(difference @ difference.T / 2)
            counts.append(np.count_nonzero(paired))
        design *= whole
        rows = design.reshape(-1, stop - start)
        yield (rows @ rows.T).reshape(design.shape[:2] * 2), np.count_nonzero(whole), np.array(spread), np.array(counts)
