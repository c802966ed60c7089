import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image as Pillow
from PIL import ImageOps

from mottle import InputError, read_image

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (20, 24), np.uint8)


@pytest.mark.parametrize("bands", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_png_keeps_its_depth_and_masks_what_is_transparent(tmp_path, bands, dtype):
    data = RNG.integers(1, np.iinfo(dtype).max, (20, 24, bands), dtype)
    data[:2, :, -1] = 0
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(data))
    image = read_image(tmp_path / "a.png")
    np.testing.assert_array_equal(image.data, data[..., 0] if bands < 3 else data[..., :3], strict=True)
    assert image.mask is None if bands % 2 else image.mask.all(1).tolist() == [False] * 2 + [True] * 18


@pytest.mark.parametrize("mode", ["L", "P", "RGB"])
def test_a_transparent_colour_is_masked(tmp_path, mode):
    picture = Pillow.fromarray(GREY).convert(mode)
    picture.save(tmp_path / "a.png", transparency=picture.getpixel((0, 0)))
    image = read_image(tmp_path / "a.png")
    np.testing.assert_array_equal(image.data, GREY)
    np.testing.assert_array_equal(image.mask, GREY[0, 0] != GREY)


@pytest.mark.parametrize("code", range(1, 9))
def test_exif_orientation_is_applied(tmp_path, code):
    exif = Pillow.Exif()
    exif[274] = code
    Pillow.fromarray(GREY).save(tmp_path / "a.png", exif=exif)
    with Pillow.open(tmp_path / "a.png") as file:
        np.testing.assert_array_equal(read_image(tmp_path / "a.png").data, ImageOps.exif_transpose(file))


def test_a_coloured_mark_on_a_grey_photograph_is_masked(tmp_path):
    marked = np.dstack([GREY] * 3)
    marked[3, :9] = 255, 0, 0
    Pillow.fromarray(marked).save(tmp_path / "a.png")
    image = read_image(tmp_path / "a.png")
    assert (image.channel_axis, (~image.mask).sum(), image.notices[0].code) == (None, 9, "annotations")
    marked[4:], marked[:3] = 0, 0
    Pillow.fromarray(marked).save(tmp_path / "a.png")
    assert read_image(tmp_path / "a.png").channel_axis == 2


def test_a_png_header_that_claims_too_much_is_refused(tmp_path):
    whole = imagecodecs.png_encode(GREY)
    chunk = b"IHDR" + struct.pack(">II", 50_000, 50_000) + whole[24:29]
    (tmp_path / "a.png").write_bytes(whole[:12] + chunk + struct.pack(">I", zlib.crc32(chunk)) + whole[33:])
    with pytest.raises(InputError, match=r"claims 2\.5 GB"):
        read_image(tmp_path / "a.png")
