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


def saturated(level, inclusions):
    return with_foot(np.where(inclusions, abs(level - 170) + RNG.integers(-20, 20, PORES.shape), level))


def blobs(blur):
    field = ndimage.gaussian_filter(np.random.default_rng(1).standard_normal(PORES.shape), blur)
    return (field > 1.3 * field.std()) & (np.arange(300)[:, None] > 252)


ROWS, COLUMNS = np.indices(PORES.shape)


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize("level", [0, 255])
@pytest.mark.parametrize(
    "inclusions",
    [blobs(2), blobs((4, 1)), np.hypot(ROWS - 260, COLUMNS % 24 - 12) < 7],
    ids=["round", "upright", "in a row"],
)
def test_a_saturated_substrate_is_specimen(tmp_path, name, level, inclusions):
    picture = Pillow.fromarray(saturated(level, inclusions)).copy()
    assert mask_of(tmp_path / name, picture) is None
    draw = ImageDraw.Draw(picture)
    draw.rectangle([0, 280, 399, 299], 255 - level)
    draw.text((8, 284), "15.0 kV  x2,000  SEI  WD 10.1 mm", level)
    assert 278 <= mask_of(tmp_path / name, picture).all(1).sum() <= 280


@pytest.mark.parametrize(("blur", "noise"), [(1, 8), (3, 0), (3, 8), (25, 8)], ids=["fine", "flat", "noisy", "few"])
def test_pores_in_blue_resin_are_specimen(tmp_path, blur, noise):
    field = ndimage.gaussian_filter(RNG.standard_normal(PORES.shape), blur)
    resin = RNG.normal((40, 90, 200), noise, (*PORES.shape, 3))
    picture = np.where(field[..., None] > np.quantile(field, 0.97), resin, PHOTOGRAPH[..., None]).astype(np.uint8)
    assert mask_of(tmp_path / "a.png", Pillow.fromarray(picture)) is None
    assert read_image(tmp_path / "a.png").channel_axis == 2


@pytest.mark.parametrize("name", ["a.png", "a.jpg"])
@pytest.mark.parametrize(
    "mark",
    [
        lambda draw: draw.text((20, 20), "Pa1 = 2.35 um", "yellow"),
        lambda draw: draw.text((20, 20), "10 um", (30, 120, 220), font_size=24),
        lambda draw: draw.rectangle([20, 20, 80, 30], "red"),
        lambda draw: [draw.circle((8 + 16 * n, 24), 4, "lime") for n in range(7)],
    ],
    ids=["small text", "large text", "box", "markers"],
)
def test_what_is_drawn_in_colour_is_left_out(tmp_path, name, mark):
    picture = Pillow.fromarray(PHOTOGRAPH).convert("RGB")
    mark(ImageDraw.Draw(picture))
    assert not mask_of(tmp_path / name, picture)[(np.array(picture) != PHOTOGRAPH[..., None]).any(2)].mean() > 0.05
