"""The final run, on whole images."""

from collections.abc import Sequence

import numpy as np

from mottle.engine import Chain, Plan, Summary, Workers, run
from mottle.progress import Progress, portion, silent
from mottle.segmentation.model import Model
from mottle.segmentation.options import Options
from mottle.segmentation.posterior import Labels, Posterior
from mottle.segmentation.scan import Scan

_ANNEALING_SWEEPS = 96
_REFRESH_EVERY = 50


def sample_labels(
    scans: Sequence[Scan],
    model: Model,
    labels: Labels,
    options: Options,
    rng: np.random.Generator,
    workers: Workers,
    progress: Progress = silent,
) -> Summary:
    """Chains that are each annealed from `labels`, so that they settle into different shapes, then run."""
    posterior = Posterior(scans, model, free_levels=not options.fix_means)
    sites = sum(int(scan.mask.sum()) for scan in scans)
    count = options.chains or (8 if sites <= 2**17 else 4 if sites <= 2**22 else 2)
    streams = rng.spawn(count)
    progress("Warming up", 0)

    def warm(stream: np.random.Generator) -> Chain:
        chain = posterior.chain(labels, stream)
        posterior.anneal(chain, _ANNEALING_SWEEPS)
        return chain

    chains = workers.map(warm, streams)
    cap = options.sweeps or (600 if sites <= 2**17 else 200)
    move = posterior.refresh if posterior.needs_refresh else None
    plan = Plan(4, min(100, cap), cap, move, _REFRESH_EVERY)
    return run(chains, plan, workers, portion(progress, 0.3, 1))
