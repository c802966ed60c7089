"""The final run, on whole images."""

from collections.abc import Sequence

import numpy as np

from mottle.core.progress import Progress, silent
from mottle.core.records import Convergence
from mottle.engine import Chain, Plan, Summary, Workers, run
from mottle.engine.running import FRACTION_TOLERANCE, judge_fractions
from mottle.evidence.options import Options
from mottle.kernels.records import Trace
from mottle.segmentation.model import Model
from mottle.segmentation.posterior import ANNEALING_STEPS, Labels, Posterior
from mottle.segmentation.scan import Scan

_SWEEPS_A_STEP = 12
_STEPS_A_REFRESH = 4
_LEAST_DRAWS = 50
_DISAGREEMENT_TOLERATED = 0.1


def sample_labels(
    scans: Sequence[Scan],
    model: Model,
    labels: Labels,
    options: Options,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress = silent,
    names: Sequence[str] | None = None,
) -> Summary:
    """Chains that are each annealed from `labels`, so that they settle into different shapes, then run."""
    posterior = Posterior(scans, model, free_levels=not options.fix_means)
    sites = sum(int(scan.mask.sum()) for scan in scans)
    count, draws = (8, 144) if sites <= 2**17 else (4, 96) if sites <= 2**20 else (2, 96)
    chains = [posterior.unrefreshed_chain(labels, stream) for stream in rng.spawn(options.chains or count)]

    owned = np.equal.outer(model.owners, range(len(names) if names else model.owners.max() + 1))

    def move(chain: Chain) -> None:
        step = chain.steps // _SWEEPS_A_STEP
        posterior.cool(chain, step)
        if step % _STEPS_A_REFRESH == 0:
            posterior.refresh(chain)

    def judge(trace: Trace) -> Convergence:
        # The intervals widen with the share of pixels in doubt, and the chains need agree only to well within them.
        doubt = np.count_nonzero(chains[0].state.labels != chains[-1].state.labels) / sites
        tolerance = max(FRACTION_TOLERANCE, _DISAGREEMENT_TOLERATED * len(chains) ** 0.5 * doubt)
        return judge_fractions(
            trace._replace(sizes=trace.sizes @ owned), tolerance * (trace.beta.shape[1] >= _LEAST_DRAWS), names
        )

    cap = options.sweeps or 9 * draws // 4
    plan = Plan(
        ANNEALING_STEPS * _SWEEPS_A_STEP, min(draws, cap), cap, move, _SWEEPS_A_STEP, kept=8 if sites <= 2**22 else 4
    )
    return run(chains, plan, workers, progress, judge)
