"""Philox4x32-10, the counter-based generator of Salmon, Moraes, Dror and Shaw (2011).

A random number is a function of (key, step, site), so it does not depend on which thread asks.
"""

from typing import Any

import numpy as np

from mottle.kernels.jit import helper
from mottle.kernels.simd import convert, join, quarter_count

_WORD = np.uint64(0xFFFFFFFF)
_HALF = np.uint64(32)
_MULTIPLIERS = np.uint64(0xD2511F53), np.uint64(0xCD9E8D57)
_KEY_STEPS = np.uint64(0x9E3779B9), np.uint64(0xBB67AE85)


@helper
def philox(block: Any, step: Any, key: Any) -> tuple[Any, Any, Any, Any]:
    """Four 32-bit words for the counter (block, step). All are uint64; `block` and `step` may be vectors."""
    a, b, c, d = block, block >> _HALF, step, step >> _HALF
    key_0, key_1 = key, key >> _HALF
    for _ in range(10):
        # The upper halves hold rubbish between rounds: masking it off is free inside the multiplication.
        first, second = (a & _WORD) * _MULTIPLIERS[0], (c & _WORD) * _MULTIPLIERS[1]
        a, b, c, d = (second >> _HALF) ^ b ^ key_0, second, (first >> _HALF) ^ d ^ key_1, first
        key_0, key_1 = key_0 + _KEY_STEPS[0], key_1 + _KEY_STEPS[1]
    return a & _WORD, b & _WORD, c & _WORD, d & _WORD


@helper
def random_words(site: int, step: int, key: Any) -> Any:
    """A vector of uint32 for the sites from `site`, a multiple of the lane count, onward."""
    count = quarter_count()
    a, b, c, d = philox(count + site // 4, count * 0 + step, key)
    return join(join(convert(a, np.uint32), convert(b, np.uint32)), join(convert(c, np.uint32), convert(d, np.uint32)))


@helper
def uniforms(site: int, step: int, key: Any) -> Any:
    """`random_words` as float32 strictly between 0 and 1."""
    return convert((random_words(site, step, key) >> 8) | 1, np.float32) * 2.0**-24
