from itertools import islice

import exact
import numpy as np
import pytest
from scipy import stats

from mottle.kernels.jit import kernel
from mottle.kernels.philox import philox, uniforms
from mottle.kernels.simd import LANES, load, store
from mottle.kernels.sweep import weight_of
from mottle.kernels.xoshiro import next_words, seed_stream

# From the known-answer file of Random123: counter, key, output.
KNOWN_ANSWERS = [
    ((0, 0, 0, 0), (0, 0), (0x6627E8D5, 0xE169C58D, 0xBC57AC4C, 0x9B00DBD8)),
    ((2**32 - 1,) * 4, (2**32 - 1,) * 2, (0x408F276D, 0x41C83B0E, 0xA20BC7C6, 0x6D5451FD)),
    (
        (0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344),
        (0xA4093822, 0x299F31D0),
        (0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1),
    ),
]


@kernel
def words(block, step, key):
    return philox(block, step, key)


@kernel
def fill_with_uniforms(out, step, key):
    for site in range(0, out.size, LANES):
        store(out, site, uniforms(site, step, key))


@kernel
def fill_from_stream(out, stream, band, step, key):
    seed_stream(stream, band, step, key)
    for at in range(0, out.size, LANES // 2):
        store(out, at, next_words(stream))


@kernel
def raise_two(values):
    for at in range(0, values.size, LANES):
        store(values, at, weight_of(load(values, at) * 2.0**23))


@pytest.mark.parametrize(("counter", "key", "expected"), KNOWN_ANSWERS)
def test_philox_gives_the_published_answers(counter, key, expected):
    doubles = np.array([*counter, *key], "<u4").view("<u8")
    assert words(*doubles) == expected == exact.philox(counter, key)


def test_vectors_of_uniforms_match_the_plain_generator():
    found, key = np.empty(1 << 16, np.float32), 0xDEADBEEF12345678
    fill_with_uniforms(found, 7, np.uint64(key))
    assert found[:200].tolist() == [exact.uniform(site, 7, key) for site in range(200)]
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_a_stream_matches_the_plain_generator():
    found, key = np.empty(1 << 16, np.uint32), 0xDEADBEEF12345678
    fill_from_stream(found, np.empty(LANES, np.uint32), 3, 7, np.uint64(key))
    found = (found >> 8 | 1) / 2**24
    assert found[:500].tolist() == list(islice(exact.band_uniforms(3, 7, key), 500))
    assert stats.kstest(found, "uniform").pvalue > 0.01


def test_the_exponential_is_accurate_and_takes_minus_infinity():
    exponents = np.linspace(-59, 0, 100 * LANES, dtype=np.float32)
    found = exponents.copy()
    found[0] = -np.inf
    raise_two(found)
    assert 0 < found[0] < 1e-17
    np.testing.assert_allclose(found[1:], np.exp2(exponents[1:].astype(float)), rtol=3e-6)
