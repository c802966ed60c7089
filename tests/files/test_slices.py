import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from mottle import InputError, read_image

VOLUME = np.random.default_rng(0).integers(0, 65536, (12, 10, 14), np.uint16)


def write(folder, name="s{}.tif", numbers=range(1, 13), **options):
    for number, plane in zip(numbers, VOLUME, strict=False):
        tifffile.imwrite(folder / name.format(number), plane, **options)


@pytest.mark.parametrize("name", ["s{}.tif", "{:04}.TIFF", "core 7_2.5um_{}_v2.tif", "t{0}{0}0_n{0}.tif"])
def test_slices_are_read_in_natural_order(tmp_path, name):
    write(tmp_path, name)
    image = read_image(tmp_path)
    np.testing.assert_array_equal(image.data, VOLUME, strict=True)
    assert (image.name, image.notices, image.spacing) == (tmp_path.name, (), None)


def test_three_slices_are_not_colour(tmp_path):
    write(tmp_path, numbers=range(3))
    assert read_image(tmp_path).shape == (3, 10, 14)


@pytest.mark.parametrize(("name", "lost"), [("s{}.tif", 7), ("s{}.tif", 10), ("s{:03}.tif", 2)])
def test_a_gap_is_named(tmp_path, name, lost):
    write(tmp_path, name)
    (tmp_path / name.format(lost)).unlink()
    with pytest.raises(InputError, match=f"slice {name.format(lost)} is missing"):
        read_image(tmp_path)


def test_clutter_is_left_out_and_named(tmp_path):
    write(tmp_path)
    clutter = ["._s1.tif", "Thumbs.db", "preview.tif", "s1 - Copy.tif", "s1.png"]
    for name in clutter:
        (tmp_path / name).write_bytes(b"junk")
    image = read_image(tmp_path)
    assert image.shape == VOLUME.shape
    assert all(name in image.notices[0].message for name in clutter)


def test_two_series_need_a_choice(tmp_path):
    write(tmp_path, "projection{}.tif")
    write(tmp_path, "rec{}.tif", range(5))
    with pytest.raises(InputError, match="more than one series"):
        read_image(tmp_path)
    assert read_image(tmp_path, select="rec*").shape == (5, 10, 14)


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("s5.tif", VOLUME[0, :9], "s5.tif 9 x 14"),
        ("s5.tif", VOLUME[0].astype(np.uint8), "s5.tif 10 x 14 uint8"),
        ("s05.tif", VOLUME[0], "have one number"),
        ("s1.tif", VOLUME, "not one slice"),
    ],
)
def test_an_odd_slice_is_named(tmp_path, name, content, cause):
    write(tmp_path)
    tifffile.imwrite(tmp_path / name, content)
    with pytest.raises(InputError, match=cause):
        read_image(tmp_path)


def test_a_damaged_slice_and_an_empty_folder(tmp_path):
    with pytest.raises(InputError, match="no series of numbered slices"):
        read_image(tmp_path)
    write(tmp_path)
    (tmp_path / "s9.tif").write_bytes((tmp_path / "s9.tif").read_bytes()[:-9])
    with pytest.raises(InputError, match=r"s9\.tif is cut short"):
        read_image(tmp_path)


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (2, 2), "metadata": {"unit": "um"}},
        {"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5}},
    ],
)
def test_voxels_are_taken_for_cubes_with_a_notice(tmp_path, options):
    write(tmp_path, **options)
    image = read_image(tmp_path)
    assert (image.spacing, image.unit, image.notices[0].code) == ((0.5, 0.5, 0.5), "um", "spacing-assumed")
    assert read_image(tmp_path, spacing=(2, 0.5, 0.5), unit="um").notices == ()


def test_a_reconstruction_log_gives_the_voxel_size(tmp_path):
    write(tmp_path, "core_rec{:08}.tif", range(40, 64, 2))
    log = "Image Pixel Size (um)=3.5\r\n[Reconstruction]\r\nOutput=D:\\Größe\r\nPixel Size (um)=7,25\r\n"
    (tmp_path / "core_rec.log").write_bytes(log.encode("cp1252"))
    image = read_image(tmp_path)
    assert (image.spacing, image.unit) == ((14.5, 7.25, 7.25), "um")


def test_each_slice_keeps_its_own_palette(tmp_path):
    grey = (VOLUME >> 8).astype(np.uint8)
    for number, plane in enumerate(grey):
        picture = Pillow.frombytes("P", plane.shape[::-1], (plane - np.uint8(number)).tobytes())
        picture.putpalette(np.repeat((np.arange(256) + number) % 256, 3).tolist())
        picture.save(tmp_path / f"{number}.png")
    np.testing.assert_array_equal(read_image(tmp_path).data, grey)
