"""An image as the model sees it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from mottle.observation.shading import Shading

_FEW_VALUES = 24


@dataclass(frozen=True, eq=False)
class Scan:
    """An image in working units, with what else is known of its pixels."""

    values: np.ndarray  # float32 (C, *shape)
    mask: np.ndarray
    clipped: np.ndarray | None = None  # int8: 1 where the true value is at least this, -1 where at most
    painted: np.ndarray | None = None  # uint8: the phase's row, from 1; 0 where unpainted
    log_prior: np.ndarray | None = None  # float32 (phase, *shape)

    def crop(self, window: Sequence[slice]) -> "Scan":
        parts = self.values, self.mask, self.clipped, self.painted, self.log_prior
        return Scan(*(None if part is None else np.ascontiguousarray(part[..., *window]) for part in parts))  # type: ignore[arg-type]

    @cached_property
    def counts_few(self) -> bool:
        """Whether the values are small counts, whose histogram is a comb with teeth that are no phases."""
        values = self.values[0][self.mask]
        return len(np.unique(values[:: len(values) // 5000 | 1])) < _FEW_VALUES

    def evened(self, shading: Shading) -> "Scan":
        return replace(self, values=shading.remove(self.values))


@dataclass(frozen=True)
class Units:
    """Working values = `matrix` @ (recorded - `centre`): about unit spread, with independent noise in each channel."""

    centre: np.ndarray  # (recorded channel,)
    matrix: np.ndarray  # (working channel, recorded channel)
    inverse: np.ndarray  # (recorded channel, working channel): fewer are worked on if some only repeat others

    def working(self, recorded: np.ndarray) -> np.ndarray:
        """Both have the channel first."""
        centred = np.empty(recorded.shape, np.float32)
        # NumPy subtracts in double precision here, a buffer at a time, so a large offset costs no digits.
        np.subtract(recorded.T, self.centre, out=centred.T, casting="unsafe")
        return np.tensordot(self.matrix.astype(np.float32), centred, 1)

    def recorded(self, working: np.ndarray) -> np.ndarray:
        return (np.tensordot(self.inverse, working, 1).T + self.centre).T

    def recorded_sd(self, variances: np.ndarray) -> np.ndarray:
        """From the variances of the working channels, (..., C)."""
        return np.sqrt(variances @ np.square(self.inverse).T)
