import numpy as np
import pytest
from scipy import ndimage, optimize

from mottle import InputError, gmrf

METHODS = ["least-squares", "likelihood"]
PLANE = gmrf.GMRF({(0, 1): 0.25, (1, 0): 0.12, (1, 1): -0.06, (1, -1): 0.04}, variance=3, mean=100)
VOLUME = gmrf.GMRF({(0, 0, 1): 0.2, (0, 1, 0): -0.1, (1, 0, 0): 0.15}, variance=2)


def weights(field):
    return np.array(list(field.theta.values()))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("field", "shape", "order"), [(PLANE, (400, 300), 2), (VOLUME, (50, 60, 40), 1)])
def test_a_masked_fit_ignores_what_lies_outside(field, shape, order, method):
    mask = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=shape), 4) > 0
    image = np.where(mask, field.sample(shape, rng=1, periodic=False), 1e3)
    found, error = gmrf.fit(image, order, mask=mask, method=method), np.sqrt(2 / mask.sum())
    assert weights(found) == pytest.approx(weights(field), abs=3 * error)
    assert found.variance == pytest.approx(field.variance, rel=5 * error)
    assert found.mean == pytest.approx(field.mean, abs=0.1)
    assert gmrf.fit(image, order, method=method).variance > 10 * field.variance


@pytest.mark.parametrize("method", METHODS)
def test_channels_are_fitted_together(method):
    field = gmrf.GMRF(PLANE.theta, [[2, -8], [-8, 100]], [1, 50])
    found = gmrf.fit(np.moveaxis(field.sample((200, 200), rng=0), 0, -1), channel_axis=-1, method=method)
    assert weights(found) == pytest.approx(weights(field), abs=0.012)
    assert found.variance == pytest.approx(field.variance, rel=0.04)
    assert found.mean == pytest.approx(field.mean, abs=0.3)


@pytest.mark.parametrize("method", METHODS)
def test_pooled_moments_equal_one_image_with_a_gap(method):
    image = PLANE.sample((61, 40), rng=0)
    pooled = gmrf.Moments.of(image[:30], mean=100) + gmrf.Moments.of(image[31:], mean=100)
    image[30] = np.nan
    assert weights(gmrf.fit_moments(pooled, method)) == pytest.approx(weights(gmrf.fit(image, mean=100, method=method)))


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("field", "order"), [(PLANE, 2), (VOLUME, 1)])
def test_a_fields_own_covariance_gives_it_back(field, order, method):
    found = gmrf.fit_covariance(field.covariance(), order, method)
    assert weights(found) == pytest.approx(weights(field), abs=1e-6)
    assert found.variance == pytest.approx(field.variance, rel=1e-5)


def test_likelihood_fit_has_the_higher_density_where_the_model_is_wrong():
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(128, 128)), 0.7, mode="wrap")
    by_squares, by_likelihood = (gmrf.fit(image, 1, method=method).log_density(image) for method in METHODS)
    assert by_likelihood > by_squares + 100


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("order", [1, 2, 5])
def test_images_that_no_field_made_still_give_valid_fields(order, method):
    rng, (rows, columns) = np.random.default_rng(0), np.indices((48, 48))
    smooth = ndimage.gaussian_filter(rng.normal(size=rows.shape), 3)
    for image in smooth, rows + 2.0 * columns, np.sin(0.7 * rows + 1.3 * columns), (rows + columns) % 2:
        assert gmrf.fit(image, order, method=method).spectrum((211, 223)).min() > 0


def test_the_constrained_fit_is_the_best_valid_one():
    image = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(64, 64)), (1, 2))
    moments = gmrf.Moments.of(image, 2)
    gram = moments.gram[:, 0, :, 0] / moments.gram[0, 0, 0, 0]
    assert not gmrf.is_valid(dict(zip(moments.offsets, np.linalg.solve(gram[1:, 1:], gram[0, 1:]), strict=True)))

    def loss(theta):
        return 1e3 * np.append(1, -theta) @ gram @ np.append(1, -theta)

    grid = np.indices((16, 16)).reshape(2, -1).T * np.pi / 8
    positive = optimize.LinearConstraint(2 * np.cos(grid @ np.transpose(moments.offsets)), ub=1)
    best = optimize.minimize(loss, np.zeros(4), constraints=positive, tol=1e-12).fun
    assert loss(weights(gmrf.fit_moments(moments))) == pytest.approx(best, rel=1e-3)


@pytest.mark.parametrize("order", [0, 1, 2, 4])
def test_the_order_is_found(order):
    theta = dict.fromkeys(gmrf.neighbours(order), 0.04) or {(0, 1): 0}
    image = gmrf.GMRF(theta).sample((200, 200), rng=order)
    assert gmrf.choose_order(image) == order
    assert gmrf.fit(image, order=None).theta.keys() == theta.keys()


@pytest.mark.parametrize("method", METHODS)
def test_units_do_not_matter(method):
    image = PLANE.sample((64, 64), rng=0)
    expected = weights(gmrf.fit(image, method=method))
    for changed in image * 1e-9, image + 1e9:
        assert weights(gmrf.fit(changed, method=method)) == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize(
    ("job", "cause"),
    [
        (lambda x: gmrf.fit(np.full_like(x, 0.1)), "constant"),
        (lambda x: gmrf.fit(x, mask=np.eye(16)), "neighbours in the mask"),
        (lambda x: gmrf.fit(np.stack([x, 2 * x]), channel_axis=0), "copy"),
        (lambda x: gmrf.fit(x, method="guess"), "likelihood"),
        (lambda x: gmrf.fit(x, order=[(0, 0, 1)]), "2 spatial axes"),
        (lambda x: gmrf.fit_covariance(np.ones((3, 3))), r"\(5, 5\)"),
        (lambda x: gmrf.Moments.of(x, 1) + gmrf.Moments.of(x, 2), "same offsets"),
    ],
)
def test_refusals_name_the_cause(job, cause):
    with pytest.raises(InputError, match=cause):
        job(PLANE.sample((16, 16), rng=0))
