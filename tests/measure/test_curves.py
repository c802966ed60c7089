import handmade
import numpy as np
import pytest

from mottle import InputError
from mottle.measure.metrics.chords import chords_up_to
from mottle.measure.metrics.two_point import both_in_phase


@pytest.mark.parametrize("shape", [(30, 70), (9, 11, 13)])
def test_the_two_point_function_equals_its_plain_twin(shape):
    labels = np.random.default_rng(0).integers(0, 6, shape)
    for axis in range(len(shape)):
        lines, lags = np.moveaxis(labels, axis, 0), np.arange(8)
        pairs = [(lines[lag:], lines[: len(lines) - lag]) for lag in lags]
        expected = [[((a == k) & (b == k)).sum() / (a * b > 0).sum() for a, b in pairs] for k in range(1, 6)]
        assert both_in_phase(handmade.grid(labels), axis, lags) == pytest.approx(np.array(expected))


def test_the_two_point_function_falls_from_the_fraction_to_its_square():
    found = handmade.result(handmade.grains(0, (300, 300), scale=2), reach=0.002, image={"spacing": (0.5, 2.0)})
    curve = found.two_point(1)
    assert curve.position[:4].tolist() == [0, 2, 4, 6]
    assert curve.value[:, 0] == pytest.approx(found.fractions.value)
    assert curve.high[:, 0] == pytest.approx(found.fractions.high)
    assert curve.value[:, -3] == pytest.approx(found.fractions.value**2, abs=0.012)


def test_long_chords_are_not_lost_to_the_border_or_the_mask():
    rng = np.random.default_rng(1)
    lengths = rng.choice([2, 14], 60_000)
    labels = np.repeat(1 + np.arange(len(lengths)) % 2, lengths)[:400_000].reshape(-1, 50)
    labels[:, 20] = 0
    found = chords_up_to(handmade.grid(labels), 1, np.array([1, 2, 13, 14]))
    assert found == pytest.approx(np.array([[0, 0.5, 0.5, 1]] * 2), abs=0.02)


def test_a_profile_gives_each_slabs_share_of_its_masked_part():
    labels = np.ones((8, 10), np.uint8)
    labels[:2], labels[4], labels[2, :5], labels[6:, :2], labels[7, 5:] = 0, 0, 2, 2, 0
    found = handmade.result(labels, image={"spacing": (2.0, 1.0)})
    rows = found.profile(0)
    assert rows.position.tolist() == [5, 7, 9, 11, 13, 15]
    assert rows.value[1] == pytest.approx([0.5, 0, np.nan, 0, 0.2, 0.4], nan_ok=True)
    assert found.profile(-2, bins=2).value[1] == pytest.approx([0.25, 4 / 25])
    assert np.isfinite(np.delete(rows.high, 2, axis=1)).all()


@pytest.mark.parametrize("call", [lambda r: r.profile(2), lambda r: r.profile(0, 0), lambda r: r.two_point("x")])
def test_a_bad_axis_or_bin_count_is_refused(call):
    with pytest.raises(InputError, match="whole number"):
        call(handmade.result(handmade.grains(0, (16, 16))))
