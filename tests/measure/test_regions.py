import handmade
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import ndimage

import mottle
from mottle.io.lazy import tiling
from mottle.measure.regions.regions import Regions
from mottle.measure.regions.seams import block_regions, joined_regions, restored_regions


@settings(derandomize=True, deadline=None, max_examples=80)
@given(
    arrays(np.uint8, array_shapes(min_dims=2, max_dims=3, max_side=7), elements=st.integers(0, 2), fill=st.nothing())
)
def test_regions_equal_scipys(labels):
    expected, beside_mask = [], ndimage.binary_dilation(labels == 0)
    for row in range(2):
        islands, count = ndimage.label(labels == row + 1)
        for island in (islands == number for number in range(1, count + 1)):
            sides = [island.take(end, axis).any() for axis in range(labels.ndim) for end in (0, -1)]
            expected.append((row, island.sum(), (island & beside_mask).any(), sides))
    found = Regions.of(handmade.grid(labels, phases=2))
    ends = np.stack([found.low == 0, found.high == labels.shape], -1).reshape(-1, 2 * labels.ndim).tolist()
    assert sorted(zip(found.row, found.size, found.masked, ends, strict=True)) == sorted(expected)


def test_cut_particles_are_counted_but_not_sized_and_specks_are_neither():
    labels = np.ones((40, 40), np.uint8)
    labels[5:9, 5:9] = labels[20:28, 5:13] = labels[:3, 20:30] = labels[30:35, 25:30] = labels[15, 15] = 2
    labels[30:35, 30] = 0
    particles = handmade.result(labels, image={"spacing": (2.0, 0.5)}).particles
    diameters = np.sqrt(4 * np.array([16, 64]) / np.pi)
    assert particles.count.value.tolist() == [1, 4]
    assert particles.diameters[1] == pytest.approx(diameters)
    assert particles.mean_diameter.value == pytest.approx([np.nan, diameters.mean()], nan_ok=True)


def test_a_balls_diameter_is_in_physical_units():
    z, y, x = np.ogrid[-8:9, -16:17, -16:17]
    labels = 1 + (4 * z**2 + y**2 + x**2 < 12.2**2)
    found = handmade.result(labels, image={"spacing": (0.2, 0.1, 0.1)})
    assert found.particles.median_diameter.value[1] == pytest.approx(2.44, rel=0.01)


def test_percolation_is_the_share_of_draws_that_span_the_mask():
    through = np.ones((12, 12), np.uint8)
    through[:, 5] = through[3, 9] = 2
    through[[0, -1]] = 0
    blocked = through.copy()
    blocked[6, 5] = 1
    found = handmade.result(through, draws=np.array([through] * 6 + [blocked] * 2)).percolation
    assert found.probability.value.tolist() == [[1, 0.25], [0.75, 0]]
    assert (found.probability.low[1, 0], found.probability.high[1, 0]) == pytest.approx((0.409, 0.929), abs=0.001)
    assert found.connected.value[1] == pytest.approx([10 / 11, 0])


def test_rehearsals_that_missed_a_path_widen_the_chance_of_one():
    blocked = np.ones((12, 12), np.uint8)
    blocked[1:, 5] = 2
    through = blocked.copy()
    through[0, 5] = 2
    plain = handmade.result(blocked).percolation.probability
    warned = handmade.result(blocked, rehearse=lambda: [handmade.rehearsal(through, blocked)]).percolation.probability
    assert plain.high[1, 0] < 0.4
    assert warned.high[1, 0] == 1


@pytest.mark.parametrize("seed", range(4))
def test_the_regions_of_blocks_join_into_those_of_the_volume(seed):
    labels = handmade.grains(seed, (18, 20, 23), 4, 1.2) - np.uint8(seed % 2)
    labels[:6, 7:14, 8:16] = labels[:2] = 0
    cores = [core for core in tiling(labels.shape, (6, 7, 8)) if labels[core].any()]
    blocks = ((core, block_regions(handmade.grid(labels[core], phases=4), core)[0]) for core in cores)
    joined = restored_regions(joined_regions(blocks, labels.shape)[0], (1.0,) * 3)
    # The volume's own grid is cut to its mask, so the masked slices before it are an edge and no mask.
    whole = Regions.of(handmade.grid(labels[2:], phases=4))

    def table(regions):
        return sorted(
            np.c_[regions.row, regions.size, regions.low, regions.high, regions.cut][regions.counted].tolist()
        )

    assert len(table(whole)) > 10 and table(joined) == table(whole)
    np.testing.assert_array_equal(joined.pixels, whole.pixels)


def test_size_distributions_are_corrected_for_the_edge():
    """Equally many discs of 6 and 30 pixels, of which the small field cuts most of the large."""
    rng, results = np.random.default_rng(0), []
    rows, columns = np.indices((64, 64))
    for _ in range(40):
        (y, x), labels = rng.uniform(0, 40, 2), np.ones((64, 64), np.uint8)
        for shift, radius in (0, 15), (20, 3):
            labels[np.hypot((rows + y + shift) % 40 - 20, (columns + x + shift) % 40 - 20) < radius] = 2
        results.append(handmade.result(labels, draws=labels[None]))
    pool = mottle.pool(results, measurements="particles")
    curve = pool.estimate("diameter_distribution")
    assert np.interp(15, curve.position, curve.value[1]) == pytest.approx(0.5, abs=0.07)
    assert np.mean(np.concatenate([result.particles.diameters[1] for result in results]) < 15) > 0.7
    assert [pool.estimate(f"diameter_d{n}").value[1] for n in (10, 90)] == pytest.approx([6, 30], rel=0.04)
    assert pool.estimate("volume_diameter_d10").value[1] == pytest.approx(30, rel=0.02)
