"""Several chains run side by side, with their summaries streamed."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from mottle.core.progress import Progress, silent
from mottle.core.records import Convergence
from mottle.engine.chain import WORK_PER_CALL, Chain
from mottle.engine.convergence import diagnose
from mottle.engine.counts import COUNT_LIMIT, Conditionals, Visits
from mottle.engine.summary import Summary, fractions_of
from mottle.engine.workers import Workers
from mottle.kernels.records import Trace

FRACTION_TOLERANCE = 1e-3


@dataclass(frozen=True)
class Plan:
    """How long to run, in iterations of each chain.

    After `draws` iterations, and each time their number has grown by half, the run stops if it has
    converged. It stops at `max_draws` regardless. `move` is called on each chain every `move_every`
    iterations, for updates outside the compiled loop. `kept` label images are kept, and the `counter`
    gives the probabilities.
    """

    warmup: int
    draws: int
    max_draws: int = 0
    move: Callable[[Chain], None] | None = None
    move_every: int = 1
    kept: int = 8
    counter: type[Visits | Conditionals] = Visits


def judge_fractions(
    trace: Trace, tolerance: float = FRACTION_TOLERANCE, names: Sequence[str] | None = None
) -> Convergence:
    """Convergence of every phase's fraction in every image."""
    fractions = fractions_of(trace)
    images, phases = fractions.shape[2:]
    names = names or [f"phase {k + 1}" for k in range(phases)]
    traces = {
        f"fraction of {names[k]}" + f" in image {i + 1}" * (images > 1): fractions[:, :, i, k]
        for i, k in np.ndindex(images, phases)
    }
    return diagnose(traces, dict.fromkeys(traces, tolerance))


def run(
    chains: Sequence[Chain],
    plan: Plan,
    workers: Workers,
    progress: Progress = silent,
    judge: Callable[[Trace], Convergence] = judge_fractions,
) -> Summary:
    """Run chains on one target. Memory grows with the draws only by the traces of scalars."""
    layout = chains[0].target.layout
    cap = max(plan.draws, plan.max_draws)
    for done, _ in _batches(chains, plan, workers, plan.warmup):
        progress("Warming up", _share_done(plan, done))
    counter = plan.counter(chains, cap * len(chains))
    kept: deque[np.ndarray] = deque(maxlen=plan.kept)
    pieces: list[Trace] = []
    drawn = unflushed = 0
    for stop, checks in _stops(plan, cap, -(-plan.kept // len(chains))):
        for done, piece in _batches(chains, plan, workers, stop - drawn):
            pieces.append(piece)
            unflushed += piece.beta.shape[1]
            if unflushed + _batch_length(chains) > COUNT_LIMIT:
                counter.flush()
                unflushed = 0
            progress("Sampling", _share_done(plan, plan.warmup + drawn + done))
        drawn = stop
        kept.extend(chain.state.labels.copy() for chain in chains)
        if checks:
            pieces = [Trace._make(np.concatenate(column, axis=1) for column in zip(*pieces, strict=True))]
            if (convergence := judge(pieces[0])).converged:
                break
    counter.close()
    return Summary(layout, counter, list(kept), pieces[0], convergence)


def _share_done(plan: Plan, iterations: int) -> float:
    """Most runs stop at their first check, so that is nearly the end, and any more fills the rest."""
    planned, extra = plan.warmup + plan.draws, max(plan.max_draws - plan.draws, 0)
    if not extra:
        return iterations / planned
    return 0.9 * min(iterations / planned, 1) + 0.1 * max(iterations - planned, 0) / extra


def _stops(plan: Plan, cap: int, snapshots: int) -> Iterator[tuple[int, bool]]:
    """The iterations at which labels are kept, and whether convergence is checked there."""
    start, end = 0, plan.draws
    while start < cap:
        for stop in np.unique(np.linspace(start, end, max(snapshots, 1) + 1).astype(int))[1:]:
            yield int(stop), stop == end
        start, end = end, min(end + (end + 1) // 2, cap)


def _batch_length(chains: Sequence[Chain]) -> int:
    return min(COUNT_LIMIT, max(1, WORK_PER_CALL // chains[0].cost))


def _batches(chains: Sequence[Chain], plan: Plan, workers: Workers, iterations: int) -> Iterator[tuple[int, Trace]]:
    """Advance all chains in short batches, and yield the iterations done with the batch's trace."""
    cost = chains[0].cost
    shared = cost > WORK_PER_CALL or (len(chains) % workers.threads != 0 and chains[0].worth_sharing)
    done = 0
    while done < iterations:
        length = min(_batch_length(chains), iterations - done)
        if plan.move:
            if (since_move := chains[0].steps % plan.move_every) == 0:
                workers.map(plan.move, chains)
            length = min(length, plan.move_every - since_move)
        if shared:
            traces = [chain.advance(length, workers) for chain in chains]
        else:
            traces = workers.map(lambda chain: chain.advance(length), chains)  # noqa: B023
        done += length
        yield done, Trace._make(np.stack(column) for column in zip(*traces, strict=True))
