"""Validation of the numbers and names that the Potts models take."""

import math
from typing import Any

import numpy as np
import psutil

from mottle.core.errors import InputError
from mottle.core.validation import numeric

MAX_BETA = 25.0  # three agreeing neighbours then still fit a float32
MAX_EFFORT = 1e4


def real_number(value: Any, name: str, low: float = -math.inf, high: float = math.inf) -> float:
    """`value` as a finite float within its bounds."""
    array = numeric(value, name)
    if array.ndim or not (np.isfinite(array) and low <= array <= high):
        bounds = f" from {low:g} to {high:g}" if high < math.inf else f" of at least {low:g}" * (low > -math.inf)
        raise InputError(f"{name} must be one finite number{bounds}, not {value!r}.")
    return float(array)


def positive_number(value: Any, name: str) -> float:
    """`value` as a finite float above 0."""
    if real_number(value, name) <= 0:
        raise InputError(f"{name} must be above 0, not {value!r}.")
    return float(value)


def checked_effort(effort: Any) -> float:
    """The factor on the work of a partition function."""
    return real_number(positive_number(effort, "effort"), "effort", 0, MAX_EFFORT)


def one_a_level(values: Any, count: int, name: str) -> np.ndarray:
    """One finite number, or one for each level, as (count,)."""
    array = numeric(values, name).astype(float)
    if array.shape not in ((), (count,)) or not np.isfinite(array).all():
        raise InputError(f"{name} must be one finite number, or one for each of the {count} levels, not {values!r}.")
    return np.broadcast_to(array, count).copy()


def check_memory(needed: float, job: str) -> None:
    """Refuse a job that needs more bytes than are free."""
    if needed > (free := psutil.virtual_memory().available):
        raise InputError(f"{job} needs {needed / 1e9:.1f} GB of memory, and {free / 1e9:.1f} GB is free.")


def one_of(value: Any, name: str, choices: tuple[str, ...]) -> str:
    """`value`, if it is among the choices."""
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value
