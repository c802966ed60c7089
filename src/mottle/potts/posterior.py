"""What a run of the hierarchical model leaves."""

from collections.abc import Iterator
from functools import cached_property
from os import PathLike
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from mottle.core.records import Convergence, Notice
from mottle.core.validation import Seed, seed_of
from mottle.engine import Summary
from mottle.engine.convergence import convergence_notices, diagnose
from mottle.engine.driver import FRACTION_TOLERANCE
from mottle.kernels.records import BY_PHASE, FIXED, Priors
from mottle.potts import export
from mottle.potts.modes import Search, map_estimate
from mottle.potts.observations import Observations
from mottle.potts.priors import SUPPORT
from mottle.potts.smoothness import Conditional

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Marginal(NamedTuple):
    """One scalar's posterior, with its 95% interval, rank-normalised R-hat and bulk effective sample size."""

    mean: float
    sd: float
    low: float
    high: float
    rhat: float
    ess: float


class PottsPosterior:
    """Draws of the parameters and summaries of the true images. Lists have an entry for each image.

    Attributes
    ----------
    draws : dict of ndarray, each (chain, draw, ...)
        "beta" and "lambda"; "noise_variance", with a last axis if it differs by level; "levels", (..., level);
        "fractions", (..., image, level); and, when beta is drawn, "energy": U added over the images.
    probabilities : list of float32 arrays, each (level, *shape)
        0 outside the mask.
    images : list of Image
    seed : int
        Repeats the run when given as `rng`.
    """

    def __init__(
        self, observed: Observations, summary: Summary, priors: Priors, conditional: Conditional | None, seed: int
    ) -> None:
        trace, self._conditional = summary.trace, conditional
        self.images, self.probabilities, self.seed = observed.images, summary.probabilities, seed
        variances = trace.variances[..., 0] * observed.scale**2
        by_level = priors.noise == BY_PHASE or (priors.noise == FIXED and np.ptp(variances[0, 0]) > 0)
        self.draws = {
            "beta": trace.beta,
            "lambda": trace.beta / 2,
            "noise_variance": variances if by_level else variances[..., 0],
            "levels": observed.grey(trace.levels[..., 0]),
            "fractions": summary.fractions,
        }
        if conditional is not None:
            self.draws["energy"] = 2 * trace.agreeing - sum(graph.pairs for graph in observed.graphs)
        self._misfit = observed.is_far_from(trace.levels[0, -1, :, 0])

    @cached_property
    def mean(self) -> list[np.ndarray]:
        """The posterior mean of each true image; NaN outside the mask."""
        return [self._average(chances, self.levels) for chances in self.probabilities]

    @cached_property
    def variance(self) -> list[np.ndarray]:
        """The posterior variance of each true image. A learned level's own is added as if independent."""
        variances = []
        for chances, mean in zip(self.probabilities, self.mean, strict=True):
            spread = sum(chance * (level - mean) ** 2 for chance, level in zip(chances, self.levels, strict=True))
            variances.append(spread + self._average(chances, self._level_variances))
        return variances

    @cached_property
    def labels(self) -> list[np.ndarray]:
        """Each pixel's most probable level, counted from 1, as uint8; 0 outside the mask."""
        return [((chances.argmax(0) + 1) * chances.any(0)).astype(np.uint8) for chances in self.probabilities]

    @cached_property
    def mode(self) -> list[np.ndarray]:
        """The marginal modes as grey levels; NaN outside the mask."""
        return [np.append(np.nan, self.levels)[labels] for labels in self.labels]

    def map_estimate(self, method: Search = "annealing", sweeps: int = 2000, rng: Seed = None) -> list[np.ndarray]:
        """The most probable true images, by `potts.map_estimate` with the parameters at their posterior means."""
        fixed = self.levels, self.draws["beta"].mean(), self.draws["noise_variance"].mean((0, 1))
        seeds = np.random.default_rng(self.seed if rng is None else seed_of(rng)).spawn(len(self.images))
        pairs = zip(self.images, seeds, strict=True)
        return [map_estimate(image, *fixed, method=method, sweeps=sweeps, rng=seed) for image, seed in pairs]

    @cached_property
    def traces(self) -> dict[str, np.ndarray]:
        """Each scalar that moved, as (chain, draw). "fractions_1_3" is that of the first image's third level."""
        scalars = (
            ("_".join([name, *(str(place + 1) for place in index)]), values[:, :, *index])
            for name, values in self.draws.items()
            for index in np.ndindex(values.shape[2:])
        )
        return {name: trace for name, trace in scalars if np.ptp(trace) > 0}

    def summary(self) -> dict[str, Marginal]:
        """A row for each of `traces`."""
        rows = {}
        for name, trace in self.traces.items():
            judged, (low, high) = diagnose({name: trace}), np.quantile(trace, (0.025, 0.975))
            rows[name] = Marginal(*map(float, (trace.mean(), trace.std(), low, high, judged.rhat, judged.ess)))
        return rows

    @cached_property
    def convergence(self) -> Convergence:
        """The worst R-hat and effective sample size."""
        traces = {"beta": self.draws["beta"]} | self.traces
        return diagnose(traces, {name: FRACTION_TOLERANCE for name in traces if name.startswith("fractions")})

    @property
    def table_error(self) -> float:
        """The standard error that the table of log Z adds to beta, beyond its posterior; NaN for the mesh."""
        return 0.0 if self._conditional is None else self._conditional.error(self.draws["beta"].mean())

    @cached_property
    def warnings(self) -> tuple[Notice, ...]:
        """What the user must know."""
        read = dict.fromkeys(notice for image in self.images for notice in image.notices)
        return (*read, *convergence_notices(self.convergence), *self._notices())

    def to_datatree(self) -> Any:
        """The draws as the `posterior` group of an xarray DataTree, which ArviZ takes."""
        return export.datatree(self.draws, self.seed)

    def to_netcdf(self, path: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write a file for `arviz.from_netcdf`."""
        export.write_netcdf(self.to_datatree(), path, overwrite)

    def plot_traces(self) -> "Figure":
        """Each parameter's chains beside their histograms."""
        shown = {name: trace for name, trace in self.traces.items() if not name.startswith(("lambda", "fractions"))}
        return export.trace_figure(shown or self.traces or {"beta": self.draws["beta"]})

    @cached_property
    def levels(self) -> np.ndarray:
        """The posterior mean of each grey level."""
        first = self.draws["levels"][0, 0]
        return first + (self.draws["levels"] - first).mean((0, 1))  # exactly `first` where levels are known

    @property
    def _level_variances(self) -> np.ndarray:
        return ((self.draws["levels"] - self.levels) ** 2).mean((0, 1))

    @staticmethod
    def _average(probabilities: np.ndarray, values: np.ndarray) -> np.ndarray:
        # Measured from the first value, a large offset does not magnify the rounding of the probabilities.
        total = sum(chance * (value - values[0]) for chance, value in zip(probabilities, values, strict=True))
        return np.where(probabilities.any(0), values[0] + total, np.nan)

    def _notices(self) -> Iterator[Notice]:
        if self._misfit:
            levels = f"{self.levels.min():g} to {self.levels.max():g}"
            yield Notice("levels-misfit", f"The pixels lie far from the levels, {levels}; give theirs, or learn them.")
        if self._conditional is None:
            return
        beta = self.draws["beta"]
        if np.isfinite(ess := self._conditional.ess(beta.mean())) and ess < 10:
            yield Notice(
                "mesh-degenerate",
                f"The Markov mesh has an effective sample size of {ess:.1f} at this beta, so its partition function "
                'is too low and beta is biased; "integration" is accurate.',
            )
        if np.mean(beta > 0.95 * SUPPORT) > 0.025:
            yield Notice("beta-at-limit", f"The images set no upper bound on beta, which is cut off at {SUPPORT:g}.")
        elif self.table_error > beta.std() > 0:
            yield Notice(
                "table-error",
                f"The table of the partition function leaves beta uncertain by {self.table_error:.1g}, more than its "
                f"posterior sd of {beta.std():.1g}; a greater effort narrows that.",
            )
