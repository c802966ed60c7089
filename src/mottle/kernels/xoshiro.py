"""xoshiro128+, the generator of Blackman and Vigna (2021), in sixteen lanes. It has no multiplication.

Philox seeds it for each band and sweep, so a band's numbers do not depend on which thread sweeps it.
"""

from typing import Any

import numpy as np

from mottle.kernels.jit import helper
from mottle.kernels.philox import random_words
from mottle.kernels.simd import LANES, join, loader, store

_WIDTH = LANES // 4
_load = loader(_WIDTH)


@helper
def seed_stream(stream: np.ndarray, band: int, step: int, key: Any) -> None:
    """`stream` is the state, uint32 (LANES,)."""
    store(stream, 0, random_words(band * LANES, step, key))


@helper
def _advanced(a: Any, b: Any, c: Any, d: Any) -> tuple[Any, Any, Any, Any]:
    c, d = c ^ a, d ^ b
    return a ^ d, b ^ c, c ^ (b << 9), (d << 11) | (d >> 21)


@helper
def next_words(stream: np.ndarray) -> Any:
    """Two steps: half a vector of uint32. The lowest few bits are weak."""
    first = _load(stream, 0), _load(stream, _WIDTH), _load(stream, 2 * _WIDTH), _load(stream, 3 * _WIDTH)
    second = _advanced(first[0], first[1], first[2], first[3])
    a, b, c, d = _advanced(second[0], second[1], second[2], second[3])
    store(stream, 0, join(join(a, b), join(c, d)))
    return join(first[0] + first[3], second[0] + second[3])
