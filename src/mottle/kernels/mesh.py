"""The Markov mesh: each site is drawn given the neighbours before it. The lanes are independent draws."""

from typing import Any

import numpy as np

from mottle.kernels.jit import helper, kernel
from mottle.kernels.philox import uniforms
from mottle.kernels.records import OUTSIDE
from mottle.kernels.simd import FRACTION, LANES, ONE, load, repeat, store, view, where


@helper
def _draw_site(recent: np.ndarray, rows: np.ndarray, running: np.ndarray, boost: float, uniform: Any) -> Any:
    """A label given the neighbours in `rows` of `recent`. `running` ends with the normaliser."""
    total = repeat(np.float32(0))
    for level in range(running.shape[0]):
        weight = repeat(np.float32(1))
        for row in rows:
            weight = where(load(recent, row * LANES) == level, weight * boost, weight)
        total += weight
        store(running, level * LANES, total)
    drawn = repeat(np.uint8(0))
    for level in range(running.shape[0] - 1):
        drawn = where(uniform * total > load(running, level * LANES), drawn + 1, drawn)
    return drawn


@kernel
def mesh_log_weights(inside: np.ndarray, strides: np.ndarray, levels: int, beta: float, key: Any) -> np.ndarray:
    """The log importance weights of `LANES` draws. `inside` is flat, with its free edges padded.

    A draw's weight is the product of its sites' normalisers, which is kept as a mantissa and a binary exponent.
    """
    span, boost = strides[-1] + 1, np.exp(beta)
    recent, rows = np.full((span, LANES), OUTSIDE, np.uint8), span - strides
    running = np.empty((levels, LANES), np.float32)
    mantissa, exponent, row = repeat(np.float32(1)), repeat(np.uint32(0)), 0
    logs, exponents = np.zeros(LANES), np.empty(LANES, np.uint32)
    for site in range(inside.size):
        drawn = repeat(np.uint8(OUTSIDE))
        if inside[site]:
            drawn = _draw_site(recent, rows, running, boost, uniforms(site * LANES, 0, key))
            product = view(mantissa * load(running, (levels - 1) * LANES), np.uint32)
            mantissa, exponent = view((product & FRACTION) | ONE, np.float32), exponent + (product >> 23) - 127
        store(recent, row * LANES, drawn)
        row = row + 1 if row + 1 < span else 0
        for axis in range(rows.size):
            rows[axis] = rows[axis] + 1 if rows[axis] + 1 < span else 0
    store(running, 0, mantissa)
    store(exponents, 0, exponent)
    for lane in range(LANES):
        logs[lane] = np.log(running[0, lane]) + np.int32(exponents[lane]) * np.log(2)
    return logs
