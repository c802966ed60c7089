"""One Markov chain: its state, and the steps that move it."""

from collections.abc import Iterable
from copy import copy, deepcopy
from typing import Any, NamedTuple

import numpy as np

from mottle.engine.layout import aligned, aligned_copy
from mottle.engine.target import Arrays, Target, priors_of
from mottle.engine.workers import Workers
from mottle.kernels.iterate import iterate
from mottle.kernels.records import OUTSIDE, Parameters, Priors, State, Trace
from mottle.kernels.simd import LANES
from mottle.kernels.sweep import Workspace
from mottle.kernels.tally import PIECE

# A compiled call cannot be interrupted, so it gets about a tenth of a second of work, counted in site-phases.
WORK_PER_CALL = 2**25
_LEAST_SHARED_WORK = 2**21  # below this, handing out a sweep's bands takes longer than sweeping them


class Piece(NamedTuple):
    """A box of one image, for `Chain.couple`. The arrays are (C, *box)."""

    image: int
    window: tuple[slice, ...]
    levels: np.ndarray  # m
    gradient: np.ndarray  # b - Am


class Chain:
    """A chain on `target` that starts from `labels`, one array an image with phases from 0.

    Between steps, the arrays of `parameters` may be changed in place and `labels` may be assigned.
    """

    def __init__(
        self,
        target: Target,
        labels: Arrays,
        parameters: Parameters,
        rng: np.random.Generator,
        priors: Priors | None = None,
    ) -> None:
        self.target, self.rng = target, rng
        self.parameters = deepcopy(parameters)
        self.priors = priors_of(parameters) if priors is None else priors
        self.evidence = target.evidence
        phases, channels = parameters.levels.shape
        self.state = State(
            labels=aligned((target.layout.size,), np.uint8),
            ballots=aligned((phases - 1, target.layout.size), np.int8),
            chances=aligned((0, target.layout.size), np.uint16),
            counts=aligned((0, target.layout.size), np.uint8),
            moments=np.zeros((len(target.layout.bands), phases, 1 + 2 * channels)),
            resting=np.zeros(target.layout.size // LANES, bool),
            key=rng.integers(2**64, dtype=np.uint64),
        )
        self.labels = labels
        self.steps = 0

    def fork(self, rng: np.random.Generator) -> "Chain":
        """A chain in the same state, which goes its own way from here."""
        twin, state = copy(self), self.state
        twin.rng, twin.parameters = rng, deepcopy(self.parameters)
        copies: Any = {
            name: aligned_copy(part) for name, part in state._asdict().items() if isinstance(part, np.ndarray)
        }
        twin.state = state._replace(key=rng.integers(2**64, dtype=np.uint64), **copies)
        if self.evidence.data is not self.target.evidence.data:
            twin.evidence = self.evidence._replace(data=aligned_copy(self.evidence.data))
        return twin

    @property
    def labels(self) -> Arrays:
        """A copy of the labels of each image, with `OUTSIDE` beyond its mask."""
        return self.target.layout.unpack(self.state.labels)

    @labels.setter
    def labels(self, labels: Arrays) -> None:
        masked = [np.where(mask, one, np.uint8(OUTSIDE)) for one, mask in zip(labels, self.target.masks, strict=True)]
        self.state.labels[:] = self.target.layout.pack(masked, np.uint8, OUTSIDE)
        for phase, row in enumerate(self.state.ballots, 1):
            np.subtract(self.state.labels == phase, self.state.labels == 0, out=row, dtype=np.int8)

    @property
    def cost(self) -> int:
        """The work of one sweep, in the units of `WORK_PER_CALL`."""
        per_phase = 1 + self.target.sites.shifts.shape[2] // 16 + self.parameters.levels.shape[1] // 4
        return len(self.parameters.levels) * self.state.labels.size * (per_phase + len(self.evidence.stencil) // 8)

    @property
    def worth_sharing(self) -> bool:
        """Whether threads would speed up a sweep."""
        return self.cost > _LEAST_SHARED_WORK

    def couple(self, stencil: np.ndarray, pieces: Iterable[Piece]) -> None:
        """Use the log likelihood b·m - m·Am/2 of the image of levels m, in each channel.

        A is convolution with the symmetric `stencil`. The `pieces` cover the images, and describe the present
        labels. The levels must stay as they are until the next call.
        """
        layout, centre = self.target.layout, tuple(side // 2 for side in stencil.shape)
        others = stencil / stencil[centre]
        others[centre] = 0
        shifts, rows = layout.stencil_rows(others)
        self.evidence = self.evidence._replace(stencil_shifts=shifts, stencil=rows)
        if self.evidence.data is self.target.evidence.data:
            shape = self.parameters.levels.shape[1], layout.size
            self.evidence = self.evidence._replace(data=aligned(shape, np.float32))
        # Given the other labels, a site acts as if it had one pixel of this value, with variance 1 / A[s, s].
        self.parameters.variances[:] = variance = float(1 / stencil[centre])
        for image, window, levels, gradient in pieces:
            for line, values in zip(self.evidence.data, levels + variance * gradient, strict=True):
                layout.window(line, image)[window] = values

    def find_calm(self, odds: float) -> None:
        """Let the coming sweeps choose the sites that rest: those with under these `odds` to leave their best phase.

        That is for the warm-up. With 0 the choice stays as it is, whatever the labels do, and the chain is exact.
        """
        self.state = self.state._replace(calm=float(odds))

    def advance(self, iterations: int, workers: Workers | None = None) -> Trace:
        """Sweep the labels and draw the parameters, `iterations` times. Threads do not change the outcome."""
        trace = self._trace(iterations)
        bands = np.arange(len(self.target.layout.bands))
        halves = bands[::2], bands[1::2]
        workers = workers if workers and self.worth_sharing else Workers()
        if workers.threads == 1 and self.cost <= WORK_PER_CALL:
            stride, order = WORK_PER_CALL // self.cost, np.concatenate(halves)
            for first in range(0, iterations, stride):
                self._call(order, min(stride, iterations - first), _rows(trace, first, first + stride))
            return trace
        pieces = max(workers.threads, self.cost // WORK_PER_CALL)
        shares = [[share.copy() for share in np.array_split(half, pieces) if share.size] for half in halves]
        for row in range(iterations):
            for half in shares:
                workers.map(lambda share: self._call(share, 1, _rows(trace, 0, 0)), half)
            self._call(bands[:0], 1, _rows(trace, row, row + 1))
        return trace

    def _call(self, bands: np.ndarray, iterations: int, trace: Trace) -> None:
        model = self.target.sites, self.evidence, self.priors
        steps = self.steps, self.steps + iterations
        iterate(model, (self.state, self.parameters), self._scratch(), trace, bands, steps, self.rng)
        self.steps += len(trace.beta)

    def _scratch(self) -> tuple[Workspace, np.ndarray]:
        phases, channels = self.parameters.levels.shape
        lanes = aligned((channels + 2 * phases + 2, LANES), np.float32)
        work = Workspace(
            vote=np.empty(1, np.float32),
            votes_by_shell=np.empty(self.parameters.weights.shape, np.int16),
            constants=np.empty(self.parameters.bias.shape, np.float32),
            levels=np.empty((phases, channels), np.float32),
            scales=np.empty((phases, channels), np.float32),
            stream=lanes[0].view(np.uint32),
            before=lanes[1].view(np.uint8),
            values=lanes[2 : 2 + channels],
            scores=lanes[2 + channels : -phases],
            members=aligned((PIECE,), np.int8),
            votes=lanes[-phases:].view(np.int16),
        )
        return work, np.empty(self.state.moments.shape[1:])

    def _trace(self, rows: int) -> Trace:
        sizes, levels = (rows, *self.parameters.bias.shape), (rows, *self.parameters.levels.shape)
        return Trace(np.zeros(sizes), np.zeros(levels), np.zeros(levels), np.zeros(rows), np.zeros(rows))


def _rows(trace: Trace, start: int, end: int) -> Trace:
    return Trace._make(column[start:end] for column in trace)
