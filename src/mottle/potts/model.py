"""McMillan and Berliner's hierarchy, as a configuration of the engine."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.progress import Progress, portion, reporting, silent
from mottle.core.records import Convergence
from mottle.core.validation import Seed, seed_of, thread_count, whole_number
from mottle.engine import Chain, Plan, Workers, parameters_of, priors_of, run
from mottle.kernels.records import Priors, Trace
from mottle.potts.checks import MAX_BETA, check_memory, checked_effort, one_a_level, one_of, real_number
from mottle.potts.clusters import move_clusters
from mottle.potts.observations import Observations
from mottle.potts.partition import Method
from mottle.potts.partition.methods import METHODS, STANDARD_SEED, table_of
from mottle.potts.posterior import PottsPosterior
from mottle.potts.priors import (
    ConjugatePrior,
    InverseGamma,
    LearnedLevels,
    UniformPrior,
    known_levels,
    known_variances,
)
from mottle.potts.smoothness import Conditional
from mottle.potts.starts import starting_levels

_TABLE_SHARE = 0.2  # of the progress bar


@dataclass(frozen=True, eq=False)
class HierarchicalPotts:
    """Each image is a Potts field of grey levels plus Gaussian noise. All images share the parameters.

    Parameters
    ----------
    levels : int, sequence of float or LearnedLevels
        A count L stands for the known levels 0 to L - 1.
    smoothness : ConjugatePrior, UniformPrior or float
        The prior of beta, which is twice the paper's λ; or a fixed beta.
    noise : InverseGamma, float or sequence of float
        The prior of the noise variance; or a fixed variance, or one a level.
    partition : {"integration", "mesh", "exact"}
        How log Z is found when beta is drawn. "mesh" is the paper's estimator, which is biased.
    effort : float
        Multiplies the work spent on log Z.

    Examples
    --------
    >>> from mottle import potts
    >>> truth = potts.simulate((32, 32), 3, 1.2, rng=0)
    >>> image = truth + np.random.default_rng(0).normal(0, 0.5, truth.shape)
    >>> potts.HierarchicalPotts(levels=3, smoothness=1.2).sample([image], rng=0).mean[0].shape
    (32, 32)
    """

    levels: ArrayLike | LearnedLevels
    smoothness: ConjugatePrior | UniformPrior | float = UniformPrior()  # noqa: RUF009
    noise: InverseGamma | ArrayLike = InverseGamma()  # noqa: RUF009
    partition: Method = "integration"
    effort: float = 1.0

    def __post_init__(self) -> None:
        count = self.count
        if not isinstance(self.smoothness, ConjugatePrior | UniformPrior):
            real_number(self.smoothness, "A fixed smoothness", 0, MAX_BETA)
        if not isinstance(self.noise, InverseGamma):
            known_variances(self.noise, count)
        one_of(self.partition, "partition", METHODS)
        checked_effort(self.effort)

    @property
    def count(self) -> int:
        """The number of levels."""
        return len(self.levels if isinstance(self.levels, LearnedLevels) else known_levels(self.levels))

    def sample(
        self,
        images: Any,
        *,
        mask: Any = None,
        draws: int = 2000,
        warmup: int = 1000,
        chains: int = 4,
        cluster_every: int = 0,
        threads: int | None = None,
        rng: Seed = None,
        progress: bool | Progress = False,
    ) -> PottsPosterior:
        """Run the Gibbs sampler.

        Parameters
        ----------
        images : array or Image, or a list of them
            Several are exchangeable, and may differ in size. Pixels that are not finite are left out.
        mask : array of bool, or a list of them, optional
        draws, warmup : int
            The iterations of each chain that are kept, and that are thrown away first.
        cluster_every : int
            Add a Swendsen-Wang move once in so many iterations; 0 for never. It is slow, but can change a
            whole region's level at once.
        chains : int
        threads, rng, progress
            As for `mottle.segment`.
        """
        draws, warmup = whole_number(draws, "draws", 1), whole_number(warmup, "warmup", 0)
        chains, every = whole_number(chains, "chains", 1), whole_number(cluster_every, "cluster_every", 0)
        seed = seed_of(rng)
        observed = Observations(
            images, mask, None if isinstance(self.levels, LearnedLevels) else known_levels(self.levels)
        )
        sites, scalars = observed.target.layout.size, self.count * (len(observed.images) + 2) + 2
        per_site = 8 * self.count + chains * (self.count + 4) + 40 * bool(every)
        check_memory(sites * per_site + 24 * chains * draws * scalars, f"A run of {chains} chains of {draws} draws")
        move = partial(move_clusters, images=observed.pixels) if every else None
        plan = Plan(warmup, draws, move=move, move_every=max(every, 1), kept=chains)
        with Workers(thread_count(threads)) as workers, reporting(progress) as report:
            conditional = self.conditional(observed, workers, portion(report, 0, _TABLE_SHARE))
            started = self.chains(observed, conditional, np.random.default_rng(seed), chains)
            summary = run(started, plan, workers, portion(report, _TABLE_SHARE, 1), _judge_later)
        return PottsPosterior(observed, summary, started[0].priors, conditional, seed)

    def conditional(self, observed: Observations, workers: Workers, progress: Progress = silent) -> Conditional | None:
        """What beta is drawn from, unless it is fixed."""
        if not isinstance(self.smoothness, ConjugatePrior | UniformPrior):
            return None
        settings = self.count, self.partition, float(self.effort), STANDARD_SEED, workers
        return Conditional.of(self.smoothness, observed.graphs, lambda graph: table_of(graph, *settings), progress)

    def chains(
        self, observed: Observations, conditional: Conditional | None, rng: np.random.Generator, count: int
    ) -> list[Chain]:
        """The engine's chains for this model, from scattered values of beta and the noise."""
        priors = self._priors(observed, conditional)
        if isinstance(self.levels, LearnedLevels) and self.levels.start is not None:
            given = observed.standard(one_a_level(self.levels.start, self.count, "start"))
            levels = np.where(priors.level_sd.ravel() > 0, given, priors.level_mean.ravel())
        else:
            levels = starting_levels(observed, priors, lambda guess: self._chain(observed, priors, guess, rng))
        return [self._chain(observed, priors, levels, stream) for stream in rng.spawn(count)]

    def _priors(self, observed: Observations, conditional: Conditional | None) -> Priors:
        mean, sd = self._level_prior(observed)
        options: dict[str, Any] = {} if conditional is None else {"smoothness": conditional.rows()}
        if isinstance(noise := self.noise, InverseGamma):
            scale = noise.shape * (observed.spread or observed.scale) ** 2 / 100 if noise.scale is None else noise.scale
            kind = "by phase" if noise.per_level else "pooled"
            options |= {"noise": kind, "noise_shape": noise.shape, "noise_scale": observed.standard_variance(scale)}
        mean, sd = observed.standard(mean)[:, None], sd[:, None] / observed.scale
        return priors_of(parameters_of(1, 0, mean), level_mean=mean, level_sd=sd, **options)

    def _level_prior(self, observed: Observations) -> tuple[np.ndarray, np.ndarray]:
        if not isinstance(levels := self.levels, LearnedLevels):
            return known_levels(levels), np.zeros(self.count)
        mean = (observed.low + observed.high) / 2 if levels.mean is None else levels.mean
        sd = observed.high - observed.low if levels.sd is None else levels.sd
        return one_a_level(mean, self.count, "mean"), one_a_level(sd, self.count, "sd")

    def _chain(self, observed: Observations, priors: Priors, levels: np.ndarray, rng: np.random.Generator) -> Chain:
        labels = observed.nearest(levels)
        beta = self.smoothness
        if isinstance(beta, ConjugatePrior | UniformPrior):
            beta = np.clip(rng.uniform(1, 3) / labels[0].ndim, *priors.smoothness[0, [0, -1]])
        if isinstance(self.noise, InverseGamma):
            misfit = np.mean((observed.values() - levels[observed.values(labels)]) ** 2)
            variances = np.full(self.count, misfit * rng.uniform(1, 4) + 1e-6)
        else:
            variances = observed.standard_variance(known_variances(self.noise, self.count))
        start = parameters_of(len(labels), beta, levels[:, None], variances[:, None])
        return Chain(observed.target, labels, start, rng, priors)


def _judge_later(trace: Trace) -> Convergence:
    """The run has a fixed length, and ranking long traces can take as long as drawing them."""
    return Convergence(True, *trace.beta.shape, np.nan, np.nan, {})  # type: ignore[call-arg]
