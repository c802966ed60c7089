"""The last step: chains on the posterior of whole images or blocks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from mottle.core.progress import Progress, silent
from mottle.core.records import Convergence
from mottle.engine import Chain, Plan, Workers, run
from mottle.engine.counts import Conditionals
from mottle.engine.summary import fractions_of
from mottle.evidence.options import Options
from mottle.evidence.posterior import ANNEALING_STEPS, Posterior
from mottle.evidence.protocol import Observation
from mottle.kernels.records import Trace
from mottle.uncertainty.monte_carlo import error_share

_SWEEPS_A_REFRESH = 48
_CALM = 0.02  # odds under which sites rest; up to this, the error on generated volumes stayed as it was
_SITES_OF_ALL_CHAINS = {2: 2**19, 3: 2**20}
# An interval's half-width is never under about this share of the pixels on which two chains disagree.
_LEAST_HALF_WIDTH = 0.1


@dataclass(frozen=True, eq=False)
class Sample:
    """One image's posterior, by class. `draws` count from 1, with 0 outside the mask."""

    probabilities: np.ndarray  # float32 (class, *shape)
    draws: np.ndarray  # uint8 (n, *shape)
    fractions: np.ndarray  # (chain, draw, class)


class Schedule(NamedTuple):
    """How many chains, their sweeps at each step of annealing, and the least and most that each then counts."""

    chains: int
    sweeps_a_step: int
    draws: int
    most_draws: int

    @classmethod
    def of(cls, seen: Observation, classes: int, sites: int) -> "Schedule":
        """The shortest whose error on generated images stays within about 2% of that of far longer runs.

        More sites pin a fraction down with fewer chains. In a volume, a border is held by so many voxels that it has
        little room to wander, and settles in a few sweeps.
        """
        chains = next((n for n in (8, 4) if n * sites <= _SITES_OF_ALL_CHAINS[seen.mask.ndim]), 2)
        if seen.mask.ndim == 3:
            # With a third class, the start has false rims of it, which take longer to dissolve.
            return cls(chains, 1 if classes <= 2 else 2, 20, 68)
        # What makes a chain slow is shared pixels, or a prior with a long reach.
        slow = seen.signal is not None or np.abs(np.concatenate(seen.prior.shells)).max() > 1
        return cls(chains, 12, 96, 216) if slow else cls(chains, 4, 32, 72)


def sample_labels(
    observations: Sequence[Observation],
    classes: int,
    options: Options,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress = silent,
    fixed_length: bool = False,
) -> list[Sample]:
    """Chains that are each annealed from the start, so that they settle into different shapes, then run."""
    posterior, starts = Posterior(observations, classes), [seen.start for seen in observations]
    sites = sum(int(np.count_nonzero(seen.mask)) for seen in observations)
    schedule = Schedule.of(observations[0], classes, sites)
    first, *others = rng.spawn(options.chains or schedule.chains)
    chains = [posterior.chain(starts, first, workers)]
    chains += map(chains[0].fork, others)
    warmup = ANNEALING_STEPS * schedule.sweeps_a_step

    def move(chain: Chain) -> None:
        posterior.cool(chain, chain.steps // schedule.sweeps_a_step)
        chain.find_calm(_CALM if chain.steps < warmup else 0)
        if chain.steps >= warmup and (chain.steps - warmup) % _SWEEPS_A_REFRESH == 0:
            posterior.refresh(chain)

    def judge(trace: Trace) -> Convergence:
        """Only when to stop: the intervals that the run is judged by need its probabilities."""
        fractions = fractions_of(trace)
        disagreement = np.count_nonzero(chains[0].state.labels != chains[-1].state.labels) / sites
        half_widths = np.hypot(2 * fractions.std((0, 1)), _LEAST_HALF_WIDTH * disagreement)
        return Convergence(
            error_share(fractions, half_widths) <= 1, len(chains), fractions.shape[1], np.nan, np.nan, {}
        )

    cap = options.sweeps or (schedule.draws if fixed_length else schedule.most_draws)
    draws, kept = cap if fixed_length else min(schedule.draws, cap), 8 if sites <= 2**22 else 4
    plan = Plan(warmup, draws, cap, move, schedule.sweeps_a_step, kept, Conditionals)
    summary = run(chains, plan, workers, progress, judge)
    chains.clear()
    del posterior.target
    fractions = np.moveaxis(summary.fractions, 2, 0)
    return [Sample(*parts) for parts in zip(summary.probabilities, summary.draws, fractions, strict=True)]
