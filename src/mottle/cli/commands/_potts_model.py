"""From the options of `mottle potts` to a model."""

from typing import Any

from mottle import potts
from mottle.cli.commands._potts_options import ModelOptions
from mottle.cli.options import numbers
from mottle.core.errors import InputError


def levels_of(text: str) -> Any:
    """--levels as the keyword takes it: a count, or several grey levels."""
    values = numbers(text, float, "--levels")
    return values if len(values) > 1 else numbers(text, int, "--levels")[0]


def model_of(options: ModelOptions) -> potts.HierarchicalPotts:
    """Options that contradict each other are refused, never dropped."""
    partition: Any = options.partition
    return potts.HierarchicalPotts(_levels(options), _smoothness(options), _noise(options), partition, options.effort)


def _levels(options: ModelOptions) -> Any:
    levels = levels_of(options.levels)
    if options.learn_levels:
        return potts.LearnedLevels(**{"count" if isinstance(levels, int) else "mean": levels}, sd=options.level_sd)
    if options.level_sd is not None:
        raise InputError("--level-sd needs --learn-levels.")
    return levels


def _smoothness(options: ModelOptions) -> Any:
    prior = _given(n0=options.n0, u0=options.u0, agreement=options.agreement)
    if options.beta is None:
        return potts.ConjugatePrior(**prior) if prior else potts.UniformPrior()
    if prior:
        raise InputError(f"--beta fixes the smoothness, so it cannot go with --{next(iter(prior))}.")
    return options.beta


def _noise(options: ModelOptions) -> Any:
    prior = _given(shape=options.noise_shape, scale=options.noise_scale, per_level=options.per_level or None)
    if options.noise_variance is None:
        return potts.InverseGamma(**prior)
    if prior:
        raise InputError("--noise-variance fixes the noise, so it cannot go with a prior or with --per-level.")
    variances = numbers(options.noise_variance, float, "--noise-variance")
    return variances if len(variances) > 1 else variances[0]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
