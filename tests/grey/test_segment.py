"""The main job from Python."""

import numpy as np
import pytest

import mottle
from benchmarks.support import specimens


def noisy(shape, phases=3, noise=0.6, seed=0):
    rng = np.random.default_rng(seed)
    return specimens.picture(specimens.blobs(rng, shape, 4, phases), rng, noise)


@pytest.mark.parametrize("shape", [(120, 100), (28, 32, 36)])
def test_noisy_phases_are_found_with_their_uncertainty(shape):
    specimen = noisy(shape)
    result = mottle.segment(100 + 20 * specimen.image, phases=3, rng=0)
    assert result.labels.dtype == np.uint8 and result.probabilities.dtype == np.float32
    assert specimen.error(result.labels) < 0.05
    np.testing.assert_allclose(result.probabilities.sum(0), 1, atol=1e-5)
    np.testing.assert_allclose([phase.level[0] for phase in result.phases], [100, 120, 140], atol=1)
    np.testing.assert_allclose(result.fractions.value, specimen.fractions, atol=0.02)
    assert result.variance[result.labels != specimen.truth + 1].mean() > 3 * result.variance.mean()


def test_a_seed_gives_the_same_bits_on_any_number_of_threads():
    image = noisy((64, 64)).image
    first, second, other = (mottle.segment(image, 3, rng=seed, threads=n) for seed, n in ((1, 1), (1, 3), (2, 1)))
    np.testing.assert_array_equal(first.probabilities, second.probabilities)
    assert not np.array_equal(first.probabilities, other.probabilities)


def test_a_mask_and_missing_values_get_label_0():
    specimen = noisy((80, 80), 2, 0.3)
    mask, image = np.hypot(*(np.indices((80, 80)) - 40)) < 35, specimen.image.copy()
    image[~mask], image[40, 40] = 1e6, np.nan
    result = mottle.segment(image, 2, mask=mask, rng=0)
    np.testing.assert_array_equal(result.labels > 0, mask & np.isfinite(image))
    np.testing.assert_allclose(result.fractions.value[1], specimen.truth[mask].mean(), atol=0.01)
    assert "not-finite" in [notice.code for notice in result.warnings]


def test_channels_separate_what_one_alone_cannot():
    specimen, rng = noisy((80, 90)), np.random.default_rng(1)
    image = np.array([[0, 0], [1, 0], [1, 1]])[specimen.truth] + rng.normal(0, 0.3, (80, 90, 2))
    result = mottle.segment(image, 3, channel_axis=-1, rng=0)
    assert specimen.error(result.labels) < 0.02
    assert result.mean.shape == image.shape


def test_images_of_several_sizes_share_their_labels():
    rng = np.random.default_rng(2)
    cases = ((60, 70), 0.03), ((90, 50), 0.5), ((40, 40), 0.8)
    made = [specimens.picture(specimens.foam(rng, shape, 3, share), rng, 0.3) for shape, share in cases]
    results = mottle.segment_jointly([specimen.image for specimen in made], 2, rng=0)
    assert max(specimen.error(result.labels) for specimen, result in zip(made, results, strict=True)) < 0.025


@pytest.mark.parametrize(
    ("image", "options", "cause"),
    [
        (np.arange(9.0), {}, "2 or 3 spatial axes"),
        (np.zeros((0, 4)), {}, "none empty"),
        (np.eye(8) * 1j, {}, "real numbers"),
        ("scan.tif", {}, "read_image"),
        (np.full((8, 8), 7), {}, "constant"),
        (np.full((8, 8), np.nan), {}, "NaN"),
        (np.eye(8), {"phases": 33}, "to 32"),
        (np.eye(8), {"phases": 2.5}, "whole number"),
        (np.eye(8), {"mask": np.zeros((8, 8))}, "no pixel"),
        (np.eye(8), {"mask": np.ones((7, 8))}, r"\(7, 8\).*\(8, 8\)"),
        (np.eye(8), {"spacing": (1, -1)}, "positive"),
        (np.eye(8), {"channel_axis": 2}, "channel_axis"),
        (np.eye(8), {"threads": 0}, "threads"),
        (np.eye(8), {"rng": -1}, "seed"),
        (np.eye(8), {"scribbles": 7 * np.eye(8)}, "7"),
    ],
)
def test_bad_input_is_refused_before_any_sampling(image, options, cause):
    stages = []
    with pytest.raises(mottle.InputError, match=cause):
        mottle.segment(image, **{"phases": 2, **options}, progress=lambda stage, _: stages.append(stage))
    assert not stages
