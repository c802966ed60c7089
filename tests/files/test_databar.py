import numpy as np
import pytest
from PIL import Image as Pillow
from PIL import ImageDraw
from scipy import ndimage

from mottle import read_image

RNG = np.random.default_rng(0)
PORES = ndimage.gaussian_filter(RNG.standard_normal((300, 400)), 4) > 0.02
PHOTOGRAPH = (160 - 80 * PORES + 15 * RNG.standard_normal(PORES.shape)).clip(0, 255).astype(np.uint8)


def mask_of(path, picture):
    picture.save(path)
    return read_image(path).mask


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.jpg"])
@pytest.mark.parametrize(("ground", "ink", "outline"), [(0, 255, None), (255, 0, 0), (40, 255, 255)])
@pytest.mark.parametrize("top", [243, 280])
def test_a_data_bar_is_masked_without_metadata(tmp_path, name, ground, ink, outline, top):
    picture = Pillow.fromarray(PHOTOGRAPH).copy()
    draw = ImageDraw.Draw(picture)
    draw.rectangle([0, top, 399, 299], ground, outline)
    draw.text((8, top + 4), "15.0 kV  x2,000  SEI  WD 10.1 mm", ink)
    draw.rectangle([300, top + 8, 380, top + 11], ink)
    mask = mask_of(tmp_path / name, picture)
    assert mask[: top - 2].all()
    assert not mask[top:].any()


def with_foot(foot):
    return np.vstack([PHOTOGRAPH[:250], foot[250:]]).astype(np.uint8)


@pytest.mark.parametrize(
    "data",
    [
        PHOTOGRAPH,
        with_foot(np.zeros((300, 400))),
        with_foot(255 * (RNG.random((300, 400)) < 0.02)),
        with_foot(20 + 2 * RNG.standard_normal((300, 400)) + 200 * PORES * (np.arange(300)[:, None] > 260)),
        PHOTOGRAPH * (np.hypot(*(np.indices((300, 400)) - 140)) < 130),
        np.uint8(255) * (PORES & (np.arange(300)[:, None] != 250)),
    ],
    ids=["plain", "padded", "hot pixels in a black layer", "dark layer with particles", "round core", "two-valued"],
)
@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
def test_other_pictures_have_no_data_bar(tmp_path, name, data):
    assert mask_of(tmp_path / name, Pillow.fromarray(data)) is None
