"""The instrument: an image is a blur of the labels' levels, plus noise."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial

import numpy as np
from scipy import special

from mottle.core.filters import blurred, looked_up
from mottle.core.lattice import Window, boxes
from mottle.core.units import Units
from mottle.engine.chain import Piece
from mottle.evidence.grey.artefacts.detector import draw_beyond
from mottle.evidence.grey.histogram import contrast
from mottle.evidence.grey.optics.coupling import Coupling
from mottle.evidence.grey.optics.noise import Correlation
from mottle.evidence.grey.scan import Scan
from mottle.evidence.protocol import Observation
from mottle.kernels.records import OUTSIDE
from mottle.prior.shells import Prior

_FARTHEST_RESIDUAL = 4.0  # standard deviations, beyond one contrast
_WANDER, _TAILS = (0.02, 0.06), (0.25, 1)  # on generated images with even phases, noise stays under the first of each
_LEAST_RATE = 0.005  # so that no single count can rule a class out
_BOX_SIDE = {2: 700, 3: 128}  # working a box at a time keeps the temporaries small


@dataclass(frozen=True, eq=False)
class Instrument:
    """In working units, with the prior over labels that was learned beside it."""

    levels: np.ndarray  # (class, C)
    variances: np.ndarray  # (class, C): of the noise
    owners: np.ndarray  # (class,): the row of its phase
    bias: np.ndarray  # (class,): the prior's log weight of a pixel
    prior: Prior
    blur: tuple[float, ...]  # variance in squared pixels, by axis
    correlation: Correlation | None = None
    slack: float = 0.0  # see `Coupling`
    wander: float = 0.0  # the share of the noise's variance that is slow variation
    tails: float = 0.0  # the noise's excess kurtosis
    counting: Units | None = None  # if the recorded values are Poisson counts, the units that lead back to them

    @property
    def coupled(self) -> bool:
        """Whether a pixel says something of its neighbours' labels."""
        return any(self.blur) or self.correlation is not None

    @property
    def by_phase(self) -> bool:
        return bool(np.ptp(self.variances, axis=0).any())

    @property
    def noise(self) -> float:
        return float(np.sqrt(self.variances.mean()))

    @cached_property
    def contrast(self) -> float:
        return contrast(self.levels)

    @property
    def exactness(self) -> float:
        """1 if its residual is a detector's noise, falling to 0 as slow variation or heavy tails show in it."""
        return float(
            np.interp(self.wander, _WANDER, (1, 0)) * np.interp(self.tails * (not self.counting), _TAILS, (1, 0))
        )

    @property
    def rates(self) -> np.ndarray:
        """The mean counts of each class, (class, recorded channel)."""
        assert self.counting is not None
        return np.maximum(self.counting.recorded(self.levels.T).T, _LEAST_RATE)

    @cached_property
    def coupling(self) -> Coupling:
        return Coupling(self.blur, self.noise**2, self.correlation, self.slack)

    def painting(self, labels: np.ndarray) -> np.ndarray:
        """The image of levels, (C, *shape), with 0 outside."""
        table = np.zeros((self.levels.shape[1], OUTSIDE + 1), np.float32)
        table[:, : len(self.levels)] = self.levels.T
        return looked_up(table, labels)

    def completed(self, scan: Scan, labels: np.ndarray, expected: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """The scan's values, with a draw in place of each clipped one."""
        if scan.clipped is None:
            return scan.values
        values, at = scan.values.copy(), np.flatnonzero(scan.clipped * scan.mask)
        sd = np.sqrt(self.variances[labels.flat[at], 0])
        values.flat[at] = draw_beyond(values.flat[at], scan.clipped.flat[at], expected.flat[at], sd, rng)
        return values

    def residual(
        self, scan: Scan, labels: np.ndarray, rng: np.random.Generator, painting: np.ndarray | None = None
    ) -> np.ndarray:
        """What the labels, whose `painting` may be at hand, leave unexplained: (C, *shape), 0 outside the mask."""
        expected = blurred(self.painting(labels) if painting is None else painting, self.blur, scan.mask)
        left = self.completed(scan, labels, expected, rng) - expected
        return left if scan.mask.all() else np.multiply(left, scan.mask, out=left)

    def keeping(self, classes: np.ndarray) -> "Instrument":
        """With only these classes, in this order."""
        return replace(self, **{n: getattr(self, n)[classes] for n in ("levels", "variances", "owners", "bias")})

    def tempered(self, power: float) -> "Instrument":
        """The one whose likelihood is this one's to a `power`."""
        return self if power == 1 else replace(self, variances=self.variances / power, slack=self.slack / power)

    def observe(self, scan: Scan, start: np.ndarray) -> Observation:
        log_weights = scan.log_prior(self.owners)
        if self.counting is not None:
            rates = self.rates.astype(np.float32)
            poisson = (
                np.tensordot(np.log(rates), self.counting.recorded(scan.values).astype(np.float32), 1).T - rates.sum(1)
            ).T
            log_weights = poisson + (0 if log_weights is None else log_weights)
            return Observation(mask=scan.mask, start=start, prior=self.prior, bias=self.bias, log_weights=log_weights)
        if scan.clipped is not None and not self.coupled:
            log_weights = self._censored(scan) + (0 if log_weights is None else log_weights)
        signal = Recording(scan, self)
        return Observation(
            mask=scan.mask, start=start, prior=self.prior, bias=self.bias, log_weights=log_weights, signal=signal
        )

    def _censored(self, scan: Scan) -> np.ndarray:
        """What turns the density at each clipped value into the chance of lying beyond it."""
        assert scan.clipped is not None
        weights, at = np.zeros((len(self.levels), *scan.mask.shape), np.float32), scan.clipped != 0
        sds = np.sqrt(self.variances)
        scores = (scan.values[0][at] - self.levels) / sds
        weights[:, at] = special.log_ndtr(-scan.clipped[at] * scores) + scores**2 / 2 + np.log(sds)
        return weights


@dataclass(frozen=True, eq=False)
class Recording:
    """A scan as the `Signal` of an instrument."""

    scan: Scan
    instrument: Instrument

    @property
    def values(self) -> np.ndarray:
        return self.scan.values

    @property
    def levels(self) -> np.ndarray:
        return self.instrument.levels

    @property
    def variances(self) -> np.ndarray:
        return self.instrument.variances

    @property
    def stencil(self) -> np.ndarray | None:
        return self.instrument.coupling.stencil if self.instrument.coupled else None

    def pieces(self, image: int, labels: np.ndarray, rng: np.random.Generator) -> Iterator[Callable[[], Piece]]:
        instrument, coupling = self.instrument, self.instrument.coupling
        limit = np.float32(_FARTHEST_RESIDUAL * instrument.noise + instrument.contrast)

        def piece(outer: Window, inner: Window, core: Window, stream: np.random.Generator) -> Piece:
            levels = instrument.painting(labels[outer])
            residual = instrument.residual(self.scan.crop(outer), labels[outer], stream, levels)
            gradient = coupling.gradient(residual.clip(-limit, limit, out=residual), inner)
            return Piece(image, core, levels[:, *inner], gradient)

        for box in boxes(labels.shape, _BOX_SIDE[labels.ndim], coupling.reach):
            yield partial(piece, *box, *rng.spawn(1))
