"""A tile as the model of grey levels sees it."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.core.lattice import Window

_LEAST_PRIOR = 1e-6


@dataclass(frozen=True, eq=False)
class Scan:
    """Values in working units, with what else is known of the pixels. `corner` and `extent` are those of a `Tile`."""

    values: np.ndarray  # float32 (C, *shape)
    mask: np.ndarray
    corner: tuple[int, ...] = ()
    extent: tuple[int, ...] = ()
    clipped: np.ndarray | None = None  # int8: 1 where the true value is at least this, -1 where at most
    painted: np.ndarray | None = None
    prior_map: np.ndarray | None = None

    def crop(self, window: Window) -> "Scan":
        names = "values", "mask", "clipped", "painted", "prior_map"
        parts = {
            name: np.ascontiguousarray(a[..., *window]) for name in names if (a := getattr(self, name)) is not None
        }
        corner = tuple(start + span.start for start, span in zip(self.corner, window, strict=False))
        return replace(self, corner=corner, **parts)  # type: ignore[arg-type]

    def log_prior(self, owners: np.ndarray) -> np.ndarray | None:
        """What the user's strokes and prior maps say of each class, (class, *shape)."""
        if self.prior_map is None and self.painted is None:
            return None
        weights = np.zeros((len(owners), *self.mask.shape), np.float32)
        if self.prior_map is not None:
            chances = np.where(self.mask, self.prior_map, 1)
            weights += np.log(np.maximum(chances / np.maximum(chances.sum(0), 1e-30), _LEAST_PRIOR))[owners]
        if self.painted is not None:
            for weight, owner in zip(weights, owners, strict=True):
                weight[(self.painted > 0) & (self.painted != owner + 1)] = -1e4
        return weights
