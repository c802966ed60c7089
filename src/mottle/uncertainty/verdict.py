"""The warnings that say how far a result can be trusted. The gravest is its verdict."""

from collections.abc import Iterator, Sequence

import numpy as np

from mottle.core.records import Convergence, Estimate, Notice, Reading

_LARGE_DIFFERENCE, _SMALL_DIFFERENCE = 0.1, 0.03  # in a fraction, between two readings
_CLOSE_RIVAL = 0.3
_LOOSE_SHARE = 0.3  # the half-width of an interval, over the fraction
_RARE = 0.002  # so little of a phase is a handful of features, whose share is never precise


def doubt_notices(
    error: float, limits: tuple[float, float], caveat: Notice | None, fractions: Estimate | None
) -> Iterator[Notice]:
    """`error` is the share of the pixels that the probabilities expect to be wrong.

    Above the first of the `limits` the map must be checked, and above the second it is unreliable.
    """
    tolerated, unreliable = limits
    amount = f"About {error:.0%} of the pixels are probably wrong." if error >= 0.01 else ""
    if error > unreliable:
        advice = "Paint a few strokes on each phase; if regions differ in pattern or only by their edges, use texture."
        yield Notice("poor-fit", f"{amount} The image does not tell these phases apart well. {advice}")
    if error > tolerated or (fractions and _loose(fractions)):
        caveat = caveat or Notice("doubtful-pixels", "Check the outlines, and paint where they are wrong.")
        yield Notice(caveat.code, f"{amount * (error <= unreliable)} {caveat.message}".strip())


def _loose(fractions: Estimate) -> bool:
    """Few pixels may be wrong, and yet much of a rare phase."""
    smaller = np.minimum(fractions.value, 1 - fractions.value)
    return bool(np.any((fractions.high - fractions.low > 2 * _LOOSE_SHARE * smaller) & (smaller > _RARE)))


def rival_notices(readings: Sequence[Reading], names: Sequence[str]) -> Iterator[Notice]:
    """Of the rival that would change the fractions most, for its weight."""
    best, *rivals = readings
    gaps = [np.abs(rival.fractions - best.fractions) for rival in rivals]
    serious = [n for n, gap in enumerate(gaps) if gap.max() > _SMALL_DIFFERENCE]
    if not serious:
        return
    n = max(serious, key=lambda n: rivals[n].weight * gaps[n].max())
    rival, row = rivals[n], int(gaps[n].argmax())
    message = (
        f"The image can be read in more than one way: {names[row]} is {best.fractions[row]:.1%} in the best reading, "
        f"and {rival.fractions[row]:.1%} in reading {n + 2}, whose chance is {rival.weight:.0%}. The interval "
        "allows for it. A stroke of paint on each phase would settle it, or choose a reading."
    )
    if rival.weight > _CLOSE_RIVAL and gaps[n].max() > _LARGE_DIFFERENCE:
        yield Notice("ambiguous", message)
    else:
        yield Notice("rival-reading", message)


def convergence_notices(convergence: Convergence) -> Iterator[Notice]:
    if not convergence.converged:
        yield Notice(
            "not-converged",
            f"The chains had not settled after {convergence.draws} sweeps each, so another seed may give somewhat "
            f"different numbers. {convergence.rule}",
        )
