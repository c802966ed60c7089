"""The quick forms of common operations, against NumPy and SciPy."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from mottle.core.filters import blurred, looked_up, point_spread
from mottle.core.lattice import dilated
from mottle.evidence.grey.optics.noise import Correlogram

shapes = st.lists(st.sampled_from([1, 2, 5, 31, 32, 33, 70]), min_size=1, max_size=3).map(tuple)


@settings(derandomize=True, deadline=None, max_examples=60)
@given(shapes, st.sampled_from([0.3, 1, 20]), st.booleans(), st.sampled_from([np.float32, np.float64]))
def test_a_blur_equals_scipys(shape, variance, mirrored, dtype):
    image = np.random.default_rng(0).normal(size=shape).astype(dtype)
    kept, expected = image.copy(), image
    for axis in np.flatnonzero(np.array(shape) > 1):
        expected = ndimage.correlate1d(
            expected, point_spread(variance), axis, mode="reflect" if mirrored else "constant"
        )
    np.testing.assert_allclose(blurred(image, (variance,) * len(shape), mirrored=mirrored), expected, atol=1e-5)
    np.testing.assert_array_equal(image, kept)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(shapes, st.tuples(*[st.integers(0, 4)] * 3))
def test_a_dilation_equals_a_maximum_filter(shape, reach):
    marked, reach = np.random.default_rng(0).random(shape) < 0.02, reach[: len(shape)]
    np.testing.assert_array_equal(dilated(marked, reach), ndimage.maximum_filter(marked, [2 * n + 1 for n in reach]))


def test_a_look_up_equals_indexing():
    rng = np.random.default_rng(0)
    tables, labels = rng.normal(size=(256, 2)).T, rng.integers(256, size=(9, 14), dtype=np.uint8)[:, ::2]
    np.testing.assert_array_equal(looked_up(tables, labels), tables[:, labels])


@pytest.mark.parametrize("share", [1, 0.7])
@pytest.mark.parametrize("shape", [(20, 31), (5, 12, 13)])
def test_a_correlogram_equals_the_sums_at_each_lag(shape, share):
    rng = np.random.default_rng(0)
    mask = rng.random(shape) < share
    left = rng.normal(size=shape) * mask
    found, lag = Correlogram.of([left[None]], [mask]), (2, -3, 1)[: len(shape)]
    pairs = np.sum(mask & ndimage.shift(mask, lag, order=0))
    covariance = np.sum(left * ndimage.shift(left, lag, order=0)) / pairs
    assert found.pairs[lag] == pytest.approx(pairs, rel=1e-4)
    assert found.correlations[lag] == pytest.approx(covariance / np.mean(left[mask] ** 2), rel=1e-3)
