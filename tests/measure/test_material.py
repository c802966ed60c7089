import handmade
import numpy as np
import pytest
from scipy import stats

import mottle
from mottle.core.records import Estimate
from mottle.measure.material import Field, Specimen, difference
from mottle.measure.representativity import sampling

REPEATS = 150
ROUND = np.hypot(*np.ogrid[-48:48, -48:48]) < 47


def field(rng, shape=(96, 96), scale=2, share=0.2, mask=True):
    labels = (1 + (handmade.smooth_field(rng, shape, scale) > stats.norm.ppf(share))) * mask
    grid = handmade.grid(labels, phases=2)
    shares = np.bincount(labels.ravel(), minlength=3)[1:] / grid.pixels
    return Field(Estimate(shares, shares, shares), sampling(grid), grid.pixels, grid.extent, "px", len(shape))


def covered(estimates, truth):
    return np.mean([estimate.low[0] <= truth <= estimate.high[0] for estimate in estimates])


def assert_calibrated(estimates, truth, widest=2.8):
    assert covered(estimates, truth) > 0.95 - 3 * np.sqrt(0.05 * 0.95 / len(estimates))
    error = np.sqrt(np.mean([(estimate.value[0] - truth) ** 2 for estimate in estimates]))
    assert np.mean([estimate.high[0] - estimate.low[0] for estimate in estimates]) / 2 < widest * error


@pytest.mark.parametrize(
    "options", [{}, {"mask": ROUND}, {"scale": (8, 1)}, {"share": 0.02}, {"shape": (20, 24, 28), "scale": 1.2}]
)
def test_one_fields_interval_holds_the_materials_fraction(options):
    rng = np.random.default_rng(0)
    specimens = [Specimen([field(rng, **options)]) for _ in range(REPEATS)]
    assert_calibrated([specimen.material_fractions for specimen in specimens], options.get("share", 0.2))
    assert covered([specimen.fractions for specimen in specimens], options.get("share", 0.2)) < 0.5


def test_fields_that_differ_more_than_their_structure_implies_widen_the_interval():
    rng = np.random.default_rng(1)
    groups = [[field(rng, (48, 48), 1, rng.normal(0.4, 0.07)) for _ in range(5)] for _ in range(REPEATS)]
    assert_calibrated([Specimen(group).material_fractions for group in groups], 0.4, widest=3.2)
    assert covered([Specimen(group[:1]).material_fractions for group in groups], 0.4) < 0.8


def test_the_interval_of_a_difference_holds_it():
    rng = np.random.default_rng(2)
    pairs = [[Specimen([field(rng, share=share)]).material_fractions for share in (0.2, 0.3)] for _ in range(REPEATS)]
    assert_calibrated([difference(*pair) for pair in pairs], 0.1)


def test_the_extra_area_reaches_the_precision():
    rng = np.random.default_rng(3)
    first = Specimen([field(rng, (200, 200))])
    side = round(np.sqrt(first.extent + first.extra_area(0.005)[0]))
    reached = Specimen([field(rng, (side, side))]).material_fractions
    assert (reached.high[0] - reached.low[0]) / 2 == pytest.approx(0.005, rel=0.3)


def test_no_area_makes_up_for_the_error_of_segmenting():
    found = handmade.result(handmade.grains(0, (64, 64)), reach=0.01)
    assert np.isinf(found.extra_area(0.009)).all()
    assert not found.extra_area(0.5).any()
    with pytest.raises(mottle.InputError, match="between 0 and 1"):
        found.extra_area(5)


def test_a_phase_that_was_not_seen_may_still_be_in_the_material():
    material = handmade.result(handmade.grains(0, (96, 96), 2), values=(1, 2, 3)).material_fractions
    assert material.value[2] == material.low[2] == 0
    assert 0.005 < material.high[2] < 0.1


def test_fields_are_weighted_by_their_area_in_one_unit():
    small = handmade.result(np.tile([1, 2], (10, 5)), image={"spacing": (1000.0, 1000.0), "unit": "nm"})
    large = handmade.result(np.tile([1, 2, 2, 2, 2], (10, 2)), image={"spacing": (2.0, 2.0), "unit": "um"})
    specimen = mottle.pool([large, small])
    assert (specimen.extent, specimen.unit) == (pytest.approx(500), "um")
    assert specimen.fractions.value[0] == pytest.approx((0.5 + 4 * 0.2) / 5)


def test_compare_tells_a_real_difference_from_chance():
    def specimen(seed, share):
        fields = [handmade.smooth_field(np.random.default_rng([seed, i]), (128, 128), 2) for i in range(3)]
        return [handmade.result(1 + (one > stats.norm.ppf(share))) for one in fields]

    real = mottle.compare(specimen(0, 0.2), specimen(1, 0.35))
    assert real.differs.all()
    assert real.difference.value == pytest.approx([0.15, -0.15], abs=0.05)
    assert "Second - first" in repr(real)
    assert not mottle.compare(specimen(0, 0.2), specimen(2, 0.2)[0]).differs.any()


def test_compare_refuses_what_cannot_be_compared():
    two, three = (handmade.result(handmade.grains(0, (24, 24), phases)) for phases in (2, 3))
    volume = handmade.result(handmade.grains(0, (8, 8, 8), 2, 1))
    for first, cause in (three, "same phases"), ([], "at least one"), ("a", "result"), ([two, two], "twice"):
        with pytest.raises(mottle.InputError, match=cause):
            mottle.compare(first, two)
    with pytest.raises(mottle.InputError, match="2D images and 3D"):
        mottle.pool([two, volume])
