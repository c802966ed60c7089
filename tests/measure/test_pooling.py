from dataclasses import replace

import handmade
import numpy as np
import pytest

import mottle


def field(seed, level=0.0, scale=2, shape=(72, 72), **fields):
    labels = 1 + (handmade.smooth_field(np.random.default_rng(seed), shape, scale) > level)
    return handmade.result(labels, **fields)


def swapped(result):
    """The same field, as a run that numbered its phases the other way round would give it."""
    names = [phase.name for phase in reversed(result.phases)]
    return replace(handmade.result(3 - result.labels, names=names), image=result.image)


def test_phases_are_matched_by_name():
    one, two = (field(seed, 0.8, names=["Pore", "solid"]) for seed in range(2))
    found = mottle.compare([one, two], [swapped(one), two])
    for each in found.measurements:
        np.testing.assert_allclose(np.nan_to_num(each.difference.value), 0, atol=1e-9)
    assert found.measurement("specific_surface").first.value[0] > 0
    assert mottle.compare(field(0, 0.8), swapped(one)).difference.value[0] < -0.4  # no names to go by
    with pytest.raises(mottle.InputError, match="pore, solid in one and void, solid in another"):
        mottle.compare(one, field(1, names=["void", "solid"]))


def test_the_same_image_twice_is_one_field(tmp_path):
    one, again = field(0), field(0, rough=0.1)
    np.testing.assert_equal(vars(mottle.pool([one, again]).material_fractions), vars(one.material_fractions))
    assert len(mottle.pool([one, field(1), again]).fields) == 2
    halves = [replace(handmade.result(one.labels * (np.arange(72) // 36 == n)), image=one.image) for n in (0, 1)]
    assert len(mottle.pool(halves).fields) == 2


def test_totals_add_up_and_means_are_weighted_in_one_unit():
    small = field(0, 1, image={"spacing": (1000.0, 1000.0), "unit": "nm"})
    large = field(1, 1, 3, image={"spacing": (2.0, 2.0), "unit": "um"})
    pool = mottle.pool([large, small])
    length = large.interface.value[0, 1] + small.interface.value[0, 1] / 1000
    assert pool.estimate("interface").value[0, 1] == pytest.approx(length)
    assert pool.estimate("interface_density").value[0, 1] == pytest.approx(length / pool.extent)
    assert pool.estimate("specific_surface").value[0] == pytest.approx(length / pool.extent)
    sizes = np.concatenate([large.particles.diameters[1], small.particles.diameters[1] / 1000])
    assert pool.estimate("mean_diameter").value[1] == pytest.approx(sizes.mean())
    assert pool.estimate("median_diameter").value[1] == pytest.approx(np.median(sizes))
    assert pool.estimate("two_point", 0).value[:, 0] == pytest.approx(pool.fractions.value)
    with pytest.raises(mottle.InputError, match="not among the measurements"):
        pool.estimate("profile", 0)


def test_pooled_limits_are_possible_values():
    fields = [field(0, 1, shape=(40, 40)), field(1, 1, (1, 3), (40, 40))]
    pool = mottle.pool(fields, measurements="particle_shapes,tortuosity,euler")
    assert pool.estimate("aspect_ratio").low[1] == pool.estimate("tortuosity").low[0].min() == 1
    assert pool.estimate("euler_characteristic_density").low[1] < 0


def test_a_difference_is_shown_only_beyond_the_spread_between_fields():
    def specimen(first, scale, count=4):
        return [field(first + seed, scale=scale).with_measurements("surfaces") for seed in range(count)]

    same = [mottle.compare(specimen(8 * n, 2), specimen(8 * n + 4, 2)) for n in range(10)]
    assert sum(found.measurement("specific_surface").differs[0] for found in same) <= 1
    assert mottle.compare(specimen(0, 2), specimen(4, 3)).measurement("specific_surface").differs.all()
    assert not mottle.compare(specimen(0, 2, 1), specimen(4, 3)).measurement("specific_surface").differs.any()
