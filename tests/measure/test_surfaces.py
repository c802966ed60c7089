import handmade
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from mottle.measure.crofton import area, offsets, projections

label_images = arrays(
    np.uint8, array_shapes(min_dims=2, max_dims=3, min_side=2, max_side=6), elements=st.integers(0, 3)
)


def coordinates(spacing, reach):
    return np.array(np.meshgrid(*(np.arange(-reach, reach, step) + 0.13 for step in spacing), indexing="ij"))


def plain_projections(labels, lag):
    """Each pixel's share of unlike neighbours among those it has, along each direction."""
    found = np.zeros((4, 4, len(offsets(labels.ndim))))
    padded = np.pad(labels, lag)
    for direction, step in enumerate(lag * offsets(labels.ndim)):
        taken, paired = step * (np.array(labels.shape) > lag), 0
        for place in np.argwhere(padded):
            others = [other for sign in (1, -1) if (other := padded[tuple(place + sign * taken)])]
            paired += bool(others)
            for other in others:
                found[padded[tuple(place)], other, direction] += (other != padded[tuple(place)]) / len(others)
        found[..., direction] *= np.count_nonzero(labels) / max(paired, 1) / np.linalg.norm(step)
    return (found + found.swapaxes(0, 1))[1:, 1:]


@settings(derandomize=True, deadline=None, max_examples=40)
@given(label_images, st.sampled_from([1, 2]))
def test_projections_equal_their_plain_twin(labels, lag):
    assert projections(handmade.grid(labels, phases=3), lag) == pytest.approx(plain_projections(labels, lag))


@pytest.mark.parametrize("spacing", [(0.5, 0.5), (1, 0.25), (0.5, 0.5, 0.5), (1, 0.5, 0.5), (0.4, 0.4, 1.6)])
def test_a_circle_or_sphere_has_its_true_size(spacing):
    labels = 1 + (np.linalg.norm(coordinates(spacing, 14), axis=0) < 10)
    found = handmade.result(labels, image={"spacing": spacing})
    true = 20 * np.pi if len(spacing) == 2 else 400 * np.pi
    assert found.interface.value == pytest.approx(np.array([[0, true], [true, 0]]), rel=0.015)
    assert found.specific_surface.value == pytest.approx(true / (labels.size * np.prod(spacing)), rel=0.015)


@pytest.mark.parametrize("normal", [(1, 0), (1, 1), (5, 2), (1, 0, 0), (0, 1, 1), (1, 1, 1), (1, 2, 5)])
def test_a_plane_through_a_round_mask_has_its_true_size_at_any_angle(normal):
    spacing = (2, 1, 1)[: len(normal)]
    radius = 150 if len(normal) == 2 else 36
    places = coordinates(spacing, radius + 2)
    labels = (1 + (np.tensordot(normal, places, 1) > 0.4)) * (np.linalg.norm(places, axis=0) < radius)
    true = 2 * radius if len(normal) == 2 else np.pi * radius**2
    assert handmade.result(labels, image={"spacing": spacing}).interface.value[0, 1] == pytest.approx(true, rel=0.02)


def test_a_ragged_mask_neither_adds_nor_loses_interface():
    rng = np.random.default_rng(1)
    labels = 1 + (handmade.smooth_field(rng, (700, 700), 4) > 0)
    mask = handmade.smooth_field(rng, labels.shape, 2) > 0
    whole, masked = (handmade.result(image).specific_surface.value for image in (labels, labels * mask))
    assert masked == pytest.approx(whole, rel=0.025)
    assert handmade.result(mask, values=(1, 2)).interface.high.max() == 0


def test_a_thresholded_gaussian_field_has_rices_surface_and_chords():
    scale, level = 2.5, 0.5
    labels = 1 + (handmade.smooth_field(np.random.default_rng(2), (110, 110, 110), scale) > level)
    crossings = np.exp(-(level**2) / 2) / (np.pi * np.sqrt(2) * scale)
    found = handmade.result(labels, draws=labels[None].astype(np.uint8))
    assert found.specific_surface.value == pytest.approx(2 * crossings, rel=0.03)
    assert found.chord_lengths.value[1] == pytest.approx(2 * stats.norm.sf(level) / crossings, rel=0.05)


def test_the_interval_of_a_square_allows_for_its_facets():
    found = handmade.result(1 + np.pad(np.ones((60, 60)), 10)).interface
    assert 200 < found.low[0, 1] < 240 < found.high[0, 1] < 260


def test_a_single_slice_has_its_length_times_its_thickness():
    labels = handmade.grains(3, (80, 80))
    length = area(projections(handmade.grid(labels)), (1, 1))[0]
    assert area(projections(handmade.grid(labels[None], (3, 1, 1))), (3, 1, 1))[0] == pytest.approx(3 * length, 0.01)


def test_stripes_have_chords_across_and_none_along():
    labels = np.tile(np.repeat([1, 2], [3, 7]), (20, 40))
    chords = handmade.result(labels, image={"spacing": (5.0, 0.5)}).chord_lengths
    assert chords.value[:, 1] == pytest.approx([1.5, 3.5], rel=0.02)
    assert np.isnan(chords.value[:, 0]).all()


@pytest.mark.parametrize("phases", [2, 5])
def test_what_is_thinner_than_a_pixel_is_made_good(phases):
    fine = handmade.grains(4, (1000, 1000), phases, scale=8)
    true = handmade.result(fine, draws=fine[None], image={"spacing": (0.2, 0.2)}).interface.value.sum()
    coarse = fine[2::5, 2::5]
    assert area(projections(handmade.grid(coarse)), (1, 1))[0].sum() < 0.985 * true
    assert handmade.result(coarse).interface.value.sum() == pytest.approx(true, rel=0.01)


def test_noise_in_long_voxels_that_hold_both_phases_adds_little_area():
    rng = np.random.default_rng(0)
    z, y, x = np.indices((64, 80, 80))
    inside = np.hypot(np.hypot(y - 39.6, x - 40.2) / 36, (z - 31.3) / 18) < 1
    area = handmade.result(1 + inside).interface.value[0, 1]
    mixed = inside.reshape(16, 4, 80, 80).mean(1)
    noisy = [1 + (mixed + 0.3 * rng.standard_normal(mixed.shape) * (mixed % 1 > 0) > 0.5) for _ in range(9)]
    noisy, long = np.array(noisy, np.uint8), {"spacing": (4.0, 1.0, 1.0)}
    found = handmade.result(noisy[0], draws=noisy[1:], image=long).interface
    certain = handmade.result(noisy[0], image=long).interface  # labels without doubt are taken as they are
    assert found.low[0, 1] < area < found.high[0, 1]
    assert abs(found.value[0, 1] - area) < 0.2 * (certain.value[0, 1] - area)
