"""A model and some scans, put to the engine."""

from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from mottle.core.filters import blurred
from mottle.core.lattice import boxes
from mottle.engine import Chain, Target, Workers, parameters_of, priors_of
from mottle.engine.chain import Piece
from mottle.kernels.records import OUTSIDE
from mottle.observation.clipping import draw_beyond
from mottle.segmentation.model import Model
from mottle.segmentation.scan import Scan

Labels = Sequence[np.ndarray]

_HOTTEST = 0.45
ANNEALING_STEPS = 8
_FARTHEST_RESIDUAL = 4.0
_BOX_SIDE = {2: 700, 3: 96}  # working a box at a time keeps the temporaries small


class Posterior:
    """The distribution of the labels of `scans`. With `free_levels`, levels and noise are sampled where they can be."""

    def __init__(self, scans: Sequence[Scan], model: Model, free_levels: bool = False) -> None:
        self.scans, self.model = scans, model
        priors = [scan.log_prior for scan in scans]
        fields = None
        if any(prior is not None for prior in priors):
            blank = (np.broadcast_to(np.float32(0), (len(model.owners), *scan.mask.shape)) for scan in scans)
            fields = [empty if own is None else own[model.owners] for own, empty in zip(priors, blank, strict=True)]
        self.target = Target(
            [scan.mask for scan in scans],
            model.prior.shells,
            data=None if model.coupled else [blurred(scan.values, model.prefilter, scan.mask) for scan in scans],
            field=fields,
            free=[scan.mask if scan.painted is None else scan.painted == 0 for scan in scans],
            support=model.coupling.stencil != 0 if model.coupled else None,
        )
        variances = model.variances * (model.tempering or 1)
        self._parameters = parameters_of(len(scans), model.prior.weights, model.levels, variances, model.bias)
        self._priors = self._fixed = priors_of(self._parameters)
        if free_levels and not model.coupled and model.tempering is None:
            self._priors = priors_of(
                self._parameters,
                level_mean=model.levels,
                level_sd=max(model.contrast(), 1e-3) / 4,
                noise="by phase" if model.by_phase else "pooled",
                noise_shape=2,
                noise_scale=2 * model.variances.mean(0),
            )

    def unrefreshed_chain(self, labels: Labels, rng: np.random.Generator) -> Chain:
        """A chain that must be refreshed before its first sweep."""
        return Chain(self.target, labels, self._parameters, rng, self._priors)

    def chain(self, labels: Labels, rng: np.random.Generator) -> Chain:
        chain = self.unrefreshed_chain(labels, rng)
        self.refresh(chain)
        return chain

    def refresh(self, chain: Chain) -> None:
        """Renew the values that no detector recorded: those clipped, and those beyond the mask."""
        if self.model.coupled:
            chain.couple(self.model.coupling.stencil, self._pieces(chain.labels, chain.rng))
        elif self._clipped and not self.model.prefilter:
            addresses, limits, sides = self._clipped
            classes = chain.state.labels[addresses]
            levels, variances = chain.parameters.levels[classes, 0], chain.parameters.variances[classes, 0]
            sds = np.sqrt(variances / (self.model.tempering or 1))
            chain.replace_values(addresses, draw_beyond(limits, sides, levels, sds, chain.rng))

    @cached_property
    def _clipped(self) -> tuple[np.ndarray, ...]:
        """The address, recorded value and side of every clipped pixel; nothing if there is none."""
        parts = [
            (self.target.layout.addresses(image, at), scan.values[0][at], scan.clipped[at])
            for image, scan in enumerate(self.scans)
            if scan.clipped is not None and (at := np.nonzero(scan.clipped))
        ]
        return tuple(map(np.concatenate, zip(*parts, strict=True)))

    def _pieces(self, labels: Labels, rng: np.random.Generator) -> Iterator[Piece]:
        model = self.model
        limit = np.float32(_FARTHEST_RESIDUAL * np.sqrt(model.variances.mean()) + model.contrast())
        for image, (scan, own) in enumerate(zip(self.scans, labels, strict=True)):
            for outer, inner, core in boxes(own.shape, _BOX_SIDE[own.ndim], model.coupling.reach):
                gradient = model.coupling.gradient(
                    residual(scan.crop(outer), model, own[outer], rng).clip(-limit, limit)
                )
                yield Piece(image, core, model.painting(own[core]), gradient[:, *inner])

    def cool(self, chain: Chain, step: int) -> None:
        """Set the prior for a step of annealing. Levels wait for its end, as speckled labels would mislead them."""
        strength = np.interp(step, [0, ANNEALING_STEPS - 1], [_HOTTEST, 1])
        chain.parameters.weights[:] = strength * self.model.prior.weights
        chain.priors = self._priors if strength == 1 else self._fixed

    def anneal(self, chain: Chain, sweeps: int, workers: Workers | None = None) -> None:
        """Weaken the prior and bring it back, which frees the chain from the shapes that it started with."""
        for step in range(ANNEALING_STEPS):
            self.cool(chain, step)
            chain.advance(-(-sweeps // ANNEALING_STEPS), workers)

    def visit(self, chain: Chain, sweeps: int, workers: Workers | None = None) -> list[np.ndarray]:
        """How often each pixel takes each class, (class, *shape), in up to 255 more sweeps."""
        chain.state.counts.fill(0)
        chain.advance(sweeps, workers)
        return self.target.layout.unpack(chain.state.counts)


def most_visited(counts: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Labels from counts or probabilities. A running maximum is several times quicker than `argmax` over planes."""
    labels, best = np.zeros(mask.shape, np.uint8), counts[0].copy()
    for index, count in enumerate(counts[1:], 1):
        np.maximum(labels, (count > best) * np.uint8(index), out=labels)
        np.maximum(best, count, out=best)
    labels[~mask] = OUTSIDE
    return labels


def completed(
    scan: Scan, model: Model, labels: np.ndarray, expected: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The scan's values, with a draw in place of each clipped one."""
    if scan.clipped is None:
        return scan.values
    values, at = scan.values.copy(), np.flatnonzero(scan.clipped)
    sd = np.sqrt(model.variances[labels.flat[at], 0])
    values.flat[at] = draw_beyond(values.flat[at], scan.clipped.flat[at], expected.flat[at], sd, rng)
    return values


def residual(scan: Scan, model: Model, labels: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """What the labels leave unexplained, (C, *shape); 0 outside the mask."""
    expected = model.expected(labels, scan.mask)
    return (completed(scan, model, labels, expected, rng) - expected) * scan.mask
