"""Observations, put to the engine."""

from collections.abc import Sequence
from operator import call

import numpy as np

from mottle.engine import Chain, Target, Workers, parameters_of
from mottle.engine.counts import Conditionals
from mottle.evidence.protocol import Observation

Labels = Sequence[np.ndarray]
ANNEALING_STEPS = 8
_HOTTEST = 0.45  # of the prior's weights: about where its shapes begin to melt


class Posterior:
    """The distribution of the labels, given observations that share their prior and the parameters of their signal."""

    def __init__(self, observations: Sequence[Observation], classes: int) -> None:
        first = observations[0]
        self.prior = first.prior
        self._signals = [seen.signal for seen in observations if seen.signal is not None]
        self._stencil = first.signal.stencil if first.signal else None
        fields = None
        if any(seen.log_weights is not None for seen in observations):
            blanks = (np.broadcast_to(np.float32(0), (classes, *seen.mask.shape)) for seen in observations)
            pairs = zip(observations, blanks, strict=True)
            fields = [blank if seen.log_weights is None else seen.log_weights for seen, blank in pairs]
        self.target = Target(
            [seen.mask for seen in observations],
            self.prior.shells,
            data=[signal.values for signal in self._signals] if first.signal and self._stencil is None else None,
            field=fields,
            free=[seen.mask if seen.free is None else seen.free for seen in observations],
            support=None if self._stencil is None else self._stencil != 0,
        )
        levels, variances = (
            (first.signal.levels, first.signal.variances) if first.signal else (np.zeros((classes, 0)), 1)
        )
        bias = [np.broadcast_to(seen.bias, classes) for seen in observations]
        self._parameters = parameters_of(len(observations), self.prior.weights, levels, variances, bias)

    def chain(self, labels: Labels, rng: np.random.Generator, workers: Workers | None = None) -> Chain:
        chain = Chain(self.target, labels, self._parameters, rng)
        self.refresh(chain, workers)
        return chain

    def refresh(self, chain: Chain, workers: Workers | None = None) -> None:
        """Renew the values that no detector recorded: those clipped, and those beyond the mask."""
        if self._stencil is not None:
            images = enumerate(zip(self._signals, chain.labels, strict=True))
            tasks = [task for n, (signal, labels) in images for task in signal.pieces(n, labels, chain.rng)]
            chain.couple(self._stencil, (workers or Workers()).stream(call, tasks))

    def cool(self, chain: Chain, step: int) -> None:
        """Set the prior for a step of annealing."""
        chain.parameters.weights[:] = np.interp(step, [0, ANNEALING_STEPS - 1], [_HOTTEST, 1]) * self.prior.weights

    def anneal(self, chain: Chain, sweeps: int, workers: Workers | None = None) -> None:
        """Weaken the prior and bring it back, which frees the chain from the shapes that it started with."""
        for step in range(ANNEALING_STEPS):
            self.cool(chain, step)
            chain.advance(-(-sweeps // ANNEALING_STEPS), workers)

    def visit(self, chain: Chain, sweeps: int, workers: Workers | None = None) -> list[np.ndarray]:
        """How long each pixel spends in each class, (class, *shape), in up to 255 more sweeps."""
        visits = Conditionals([chain], sweeps)
        chain.advance(sweeps, workers)
        visits.close()
        return visits.sums()
