"""The exact partition function of a narrow lattice, by a transfer matrix that adds one site at a time."""

import numpy as np

from mottle.core.errors import InputError
from mottle.potts.graph import Graph
from mottle.potts.partition.table import TOP, Table

MAX_STATES = 2**22
MAX_WORK = 2**32  # states times sites times values of beta; a call's overhead counts as `_OVERHEAD` states
_OVERHEAD = 2**13
_NUDGE = 1e-20
_KNOTS = 97


def exact_table(graph: Graph, levels: int) -> Table:
    """Slopes come from an imaginary nudge to beta, which loses no digits to a difference."""
    beta = 0.5 * np.expm1(np.linspace(0, np.log1p(2 * TOP), _KNOTS))
    values = exact_log_z(graph, levels, beta + 1j * _NUDGE)
    return Table.of(beta, values.real, values.imag / _NUDGE)


def exact_log_z(graph: Graph, levels: int, beta: np.ndarray) -> np.ndarray:
    """log Z at each beta, which may be negative or complex."""
    order = np.argsort(graph.shape)[::-1]
    width = graph.sites if graph.mask is None else graph.mask.size
    width //= max(graph.shape)
    states = float(levels) ** min(width, 64)
    if states > MAX_STATES or (states * beta.size + _OVERHEAD) * graph.sites > MAX_WORK:
        raise InputError(
            f"A lattice of shape {graph.shape} with {levels} levels is too large for the exact partition function; "
            'use "integration".'
        )
    parts = np.array_split(beta, int(np.ceil(states * beta.size / MAX_STATES)))
    return np.concatenate([_transfer(graph.inside.transpose(order), levels, part) for part in parts])


def _transfer(inside: np.ndarray, levels: int, beta: np.ndarray) -> np.ndarray:
    """`weights` has an axis for each site of a cross-section, of length 1 where none is, and a last one for beta."""
    section = np.arange(inside[0].size).reshape(inside.shape[1:])
    # Bonds are scaled to at most 1, and `total` keeps what is taken out.
    scale = np.maximum(beta.real, 0)
    unlike, extra = np.exp(-scale), np.exp(beta - scale) - np.exp(-scale)
    weights, total = np.ones((1,) * section.size + beta.shape, beta.dtype), np.zeros_like(beta)
    for layer in inside:
        for place, axis in np.ndenumerate(section):
            summed = weights.sum(axis, keepdims=True)
            if not layer[place]:
                weights = summed
                continue
            if weights.shape[axis] > 1:
                weights, total = unlike * summed + extra * weights, total + scale
            else:
                weights = np.repeat(weights, levels, axis)
            for other in _earlier(section, place):
                if weights.shape[other] > 1:
                    shape = [levels if n in (axis, other) else 1 for n in range(weights.ndim)]
                    weights, total = weights * (unlike + extra * np.eye(levels).reshape(shape)), total + scale
            norm = weights.reshape(-1, beta.size).sum(0)
            weights, total = weights * (1 / norm), total + np.log(norm)
    return total


def _earlier(section: np.ndarray, place: tuple[int, ...]) -> list[int]:
    """The neighbours of a site that come before it in its cross-section."""
    return [section[(*place[:n], place[n] - 1, *place[n + 1 :])] for n in range(section.ndim) if place[n]]
