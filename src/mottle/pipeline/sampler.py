"""The last step: chains on the posterior of whole images or blocks."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from mottle.core.progress import Progress, silent
from mottle.core.records import Convergence
from mottle.engine import Chain, Plan, Workers, run
from mottle.engine.summary import fractions_of
from mottle.evidence.options import Options
from mottle.evidence.posterior import ANNEALING_STEPS, Posterior
from mottle.evidence.protocol import Observation
from mottle.kernels.records import Trace
from mottle.uncertainty.monte_carlo import error_share

_SWEEPS_A_STEP = 12
_STEPS_A_REFRESH = 4
_FEWEST_DRAWS = 96
# An interval's half-width is never under about this share of the pixels on which two chains disagree.
_LEAST_HALF_WIDTH = 0.1


@dataclass(frozen=True, eq=False)
class Sample:
    """One image's posterior, by class. `draws` count from 1, with 0 outside the mask."""

    probabilities: np.ndarray  # float32 (class, *shape)
    draws: np.ndarray  # uint8 (n, *shape)
    fractions: np.ndarray  # (chain, draw, class)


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
    sites = sum(np.count_nonzero(seen.mask) for seen in observations)
    count, draws = (8, 144) if sites <= 2**17 else (4 if sites <= 2**20 else 2, _FEWEST_DRAWS)
    # What makes a chain slow is shared pixels, or a prior with a long reach.
    pace = 1 if observations[0].signal or np.abs(np.concatenate(posterior.prior.shells)).max() > 1 else 3
    sweeps_a_step, draws = _SWEEPS_A_STEP // pace, draws // pace
    chains = [posterior.chain(starts, stream, refreshed=False) for stream in rng.spawn(options.chains or count)]

    def move(chain: Chain) -> None:
        step = chain.steps // sweeps_a_step
        posterior.cool(chain, step)
        if step % _STEPS_A_REFRESH == 0:
            posterior.refresh(chain)

    def judge(trace: Trace) -> Convergence:
        """Only when to stop: the intervals that the run is judged by need its probabilities."""
        fractions = fractions_of(trace)
        disagreement = np.count_nonzero(chains[0].state.labels != chains[-1].state.labels) / sites
        half_widths = np.hypot(2 * fractions.std((0, 1)), _LEAST_HALF_WIDTH * disagreement)
        return Convergence(
            error_share(fractions, half_widths) <= 1, len(chains), fractions.shape[1], np.nan, np.nan, {}
        )

    cap = options.sweeps or 9 * draws // 4
    if fixed_length:
        cap = draws = options.sweeps or _FEWEST_DRAWS // pace
    plan = Plan(ANNEALING_STEPS * sweeps_a_step, min(draws, cap), cap, move, sweeps_a_step, 8 if sites <= 2**22 else 4)
    summary = run(chains, plan, workers, progress, judge)
    chains.clear()
    del posterior.target
    fractions = np.moveaxis(summary.fractions, 2, 0)
    return [Sample(*parts) for parts in zip(summary.probabilities, summary.draws, fractions, strict=True)]
