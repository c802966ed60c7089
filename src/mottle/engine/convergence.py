"""Whether the chains have pinned down the numbers that are reported."""

from collections.abc import Mapping

import numpy as np

from mottle.core.records import Convergence, Notice

MAX_RHAT = 1.05
MIN_ESS = 100.0
_MAX_TRACES = 64


def diagnose(traces: Mapping[str, np.ndarray], tolerances: Mapping[str, float] | None = None) -> Convergence:
    """Judge (chain, draw) traces by rank-normalised R-hat and bulk effective sample size.

    A trace also passes if the means of all its half chains lie within its tolerance of each other.
    On a large image the posterior is far narrower than any digit that matters, and R-hat alone would
    chase differences that no reported number shows.
    """
    from arviz_stats.base import array_stats  # slow to import

    chains, draws = next(iter(traces.values())).shape
    if draws < 8:
        return Convergence(False, chains, draws, float("nan"), float("nan"), traces)
    names = [name for name, trace in traces.items() if np.ptp(trace) > 0]
    if not names:
        return Convergence(True, chains, draws, 1.0, float(chains * draws), traces)
    values = np.array([traces[name] for name in names])
    halves = values[..., draws % 2 :].reshape(len(names), 2 * chains, -1)
    gaps = np.ptp(halves.mean(2), axis=1)
    loose = gaps > [(tolerances or {}).get(name, 0.0) for name in names]
    # With hundreds of images, only the traces that look worst are worth the ranking.
    worst = np.lexsort((gaps / values.std((1, 2)), loose))[-_MAX_TRACES:]
    with np.errstate(all="ignore"):
        rhat = np.nan_to_num(array_stats.rhat(values[worst] if chains > 1 else halves[worst]), nan=1.0)
        ess = np.nan_to_num(array_stats.ess(values[worst]), nan=chains * draws)
    converged = not (loose[worst] & ((rhat > MAX_RHAT) | (ess < MIN_ESS))).any()
    rule = f"Each trace must have an R-hat under {MAX_RHAT} and an effective sample size over {MIN_ESS:g}"
    rule += f", or half chains whose means agree to {max(tolerances.values()):.2g}." if tolerances else "."
    return Convergence(converged, chains, draws, float(rhat.max()), float(ess.min()), traces, rule)


def convergence_notices(convergence: Convergence) -> tuple[Notice, ...]:
    """The warning, if any, that a run deserves."""
    if convergence.converged:
        return ()
    return (
        Notice(
            "not-converged",
            f"The chains had not settled after {convergence.draws} sweeps each (R-hat {convergence.rhat:.2f}, "
            f"effective sample size {convergence.ess:.0f}), so another seed may give somewhat different numbers.",
        ),
    )
