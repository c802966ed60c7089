"""Whether the chains have pinned the fractions down, by the Monte Carlo standard error of their mean.

A chain keeps some of its shapes for thousands of sweeps, so R-hat, which asks whether each chain has been everywhere,
stays high. The chains are annealed apart and independent, so the scatter of their means gives the error of the mean of
all of them (Flegal, Haran and Jones, 2008), and that is what is held to a share of the reported interval.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from mottle.core.records import Convergence
from mottle.engine.convergence import diagnose

_MOST_SHARE = 0.2  # of the half-width: an independent error of this size widens the interval by a tenth
_FINEST = 1e-4  # no fraction is printed with more digits
_LEAST_DRAWS = 20


def monte_carlo_error(fractions: np.ndarray) -> np.ndarray:
    """From (chain, draw, ...). Each half of a chain counts as a batch, which also shows any drift."""
    chains, draws = fractions.shape[:2]
    if draws < _LEAST_DRAWS:
        return np.full(fractions.shape[2:], np.inf)
    halves = fractions[:, draws % 2 :].reshape(2 * chains, draws // 2, *fractions.shape[2:]).mean(1)
    return halves.std(0, ddof=1) / np.sqrt(chains)


def error_share(fractions: np.ndarray, half_widths: np.ndarray) -> float:
    """The greatest Monte Carlo error over what the rule allows; 1 or less meets it."""
    return float(np.max(monte_carlo_error(fractions) / np.maximum(_MOST_SHARE * half_widths, _FINEST)))


def judge(fractions: np.ndarray, half_widths: np.ndarray, names: Sequence[str]) -> Convergence:
    """Of one image's fractions, (chain, draw, row)."""
    traces = {f"fraction of {name}": fractions[..., row] for row, name in enumerate(names)}
    error = monte_carlo_error(fractions).max()
    reached = f"the largest is {100 * error:.2g} points" if np.isfinite(error) else "there were too few draws to tell"
    rule = (
        "The Monte Carlo standard error of each phase fraction, from independently annealed chains, must be under "
        f"a fifth of its interval's half-width, or under {100 * _FINEST:g} points; {reached}."
    )
    return replace(diagnose(traces), converged=error_share(fractions, half_widths) <= 1, rule=rule)
