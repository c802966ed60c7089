"""Arrays from a stored model, which anyone may have edited."""

from typing import Any

import numpy as np


def stored_array(values: Any, *shape: int) -> np.ndarray:
    """`values` as finite numbers of this shape, in which -1 is any length."""
    array = np.array(values, float)
    if array.ndim != len(shape) or any(want not in (-1, got) for want, got in zip(shape, array.shape, strict=True)):
        raise ValueError(f"an array has shape {array.shape}, which does not fit the rest.")
    if not np.isfinite(array).all():
        raise ValueError("an array holds something other than finite numbers.")
    return array
