"""The most probable image for fixed parameters, to compare with the posterior mean."""

from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.validation import Seed, seed_of, whole_number
from mottle.engine import Chain, parameters_of
from mottle.potts.checks import MAX_BETA, one_of, real_number
from mottle.potts.observations import Observations
from mottle.potts.priors import known_levels, known_variances

Search = Literal["annealing", "icm"]
SEARCHES = "annealing", "icm"

_HOT, _COLD = 1.5, 0.1
_FROZEN = 2.0**-24  # a Gibbs sweep at this temperature takes each site's best label
_ICM_STRIDE = 2


def map_estimate(
    image: Any,
    levels: ArrayLike,
    beta: float,
    noise_variance: ArrayLike,
    *,
    method: Search = "annealing",
    sweeps: int = 2000,
    mask: ArrayLike | None = None,
    rng: Seed = None,
) -> np.ndarray:
    """The image of grey levels that maximises equation (22), as nearly as `method` finds it.

    "icm" gives each site its best level in turn until nothing improves, which ends in a local mode.
    "annealing" first cools a Gibbs sampler over `sweeps`. The image is NaN outside the `mask`.
    `levels`, `beta` and `noise_variance` are the model's fixed parameters, and `rng` seeds the annealing.
    """
    grey, beta = known_levels(levels), real_number(beta, "beta", 0, MAX_BETA)
    cooling = whole_number(sweeps, "sweeps", 1) * (one_of(method, "method", SEARCHES) == "annealing")
    observed = Observations([image], [mask], grey)
    standard, variances = (
        observed.standard(grey),
        observed.standard_variance(known_variances(noise_variance, grey.size)),
    )
    start = parameters_of(1, beta, standard[:, None])
    chain = Chain(observed.target, observed.nearest(standard), start, np.random.default_rng(seed_of(rng)))

    def sweep(temperature: float, times: int) -> None:
        chain.parameters.weights[0], chain.parameters.variances[:, 0] = beta / temperature, variances * temperature
        chain.parameters.bias[0] = np.log(variances / variances[0]) * (1 - 1 / temperature) / 2
        chain.advance(times)

    def log_density() -> float:
        labels, graph = chain.labels[0], observed.graphs[0]
        phases = labels[graph.inside]
        misfit = (observed.pixels[0][graph.inside] - standard[phases]) ** 2 / variances[phases] + np.log(variances)[
            phases
        ]
        return float(beta * graph.agreeing(labels) - misfit.sum() / 2)

    for temperature in np.geomspace(_HOT, _COLD, cooling):
        sweep(temperature, 1)
    before = -np.inf
    while (now := log_density()) > before:
        sweep(_FROZEN, _ICM_STRIDE)
        before = now
    return np.append(grey, np.nan)[np.minimum(chain.labels[0], grey.size)]
