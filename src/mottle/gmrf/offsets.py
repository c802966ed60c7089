"""Neighbourhoods: one offset of each ± pair."""

import itertools
from collections.abc import Iterable, Sequence
from functools import cache

import numpy as np

from mottle.core.errors import InputError
from mottle.core.validation import whole_number

MAX_ORDER = 20
MAX_REACH = 16

Offset = tuple[int, ...]
Order = int | Iterable[Sequence[int]]


def neighbours(order: int, ndim: int = 2) -> tuple[Offset, ...]:
    """The offsets at the `order` smallest distances, nearest first. Order 0 has none.

    Examples
    --------
    >>> neighbours(2)
    ((0, 1), (1, 0), (1, 1), (1, -1))
    """
    shells = _shells(whole_number(ndim, "ndim", 1, 3))[: whole_number(order, "order", 0, MAX_ORDER)]
    return tuple(itertools.chain.from_iterable(shells))


def offsets_of(order: Order, ndim: int) -> tuple[Offset, ...]:
    """The offsets that an `order` argument stands for: a number, or the offsets themselves."""
    if not isinstance(order, Iterable) or isinstance(order, str):
        return neighbours(order, ndim)
    offsets = checked(order)
    if offsets and len(offsets[0]) != ndim:
        raise InputError(f"The offsets have {len(offsets[0])} entries, but there are {ndim} spatial axes.")
    return offsets


def checked(offsets: Iterable[Sequence[int]]) -> tuple[Offset, ...]:
    """`offsets` as tuples of one length, none zero, and none given twice or with its opposite."""
    found: list[Offset] = []
    for given in offsets:
        if np.ndim(given) != 1 or not 1 <= len(given) <= 3:
            raise InputError(f"An offset has one entry for each spatial axis, such as (0, 1), not {given!r}.")
        offset = tuple(whole_number(step, "An offset's entry", -MAX_REACH, MAX_REACH) for step in given)
        if not any(offset):
            raise InputError("A pixel cannot be its own neighbour: leave out the zero offset.")
        if found and len(offset) != len(found[0]):
            raise InputError(f"The offsets {found[0]} and {offset} have different lengths.")
        if offset in found or tuple(-step for step in offset) in found:
            raise InputError(f"Give one offset of each ± pair, but {offset} repeats an earlier one.")
        found.append(offset)
    return tuple(found)


def as_array(offsets: Sequence[Offset], ndim: int) -> np.ndarray:
    """`offsets` as (p, ndim) integers, also when there are none."""
    return np.array(offsets, np.intp).reshape(-1, ndim)


def at_lags(torus: np.ndarray, lags: np.ndarray) -> np.ndarray:
    """The values of a periodic array at `lags`, whose last axis runs over the array's axes."""
    return torus[tuple(np.moveaxis(lags % torus.shape, -1, 0))]


@cache
def _shells(ndim: int) -> list[list[Offset]]:
    reach = MAX_REACH if ndim == 1 else 7
    shells: dict[int, list[Offset]] = {}
    for offset in itertools.product(range(-reach, reach + 1), repeat=ndim):
        if offset > (0,) * ndim:
            shells.setdefault(sum(step * step for step in offset), []).append(offset)
    return [sorted(shells[distance], key=lambda r: [(abs(step), -step) for step in r]) for distance in sorted(shells)]
