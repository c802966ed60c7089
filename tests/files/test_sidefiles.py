import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow

from mottle import read_image

GREY = np.random.default_rng(0).integers(0, 256, (20, 24), np.uint8)
JEOL = "$CM_FORMAT JEOL/SEM\n$CM_TITLE \n$CM_FULL_SIZE 24 17\n$$SM_MICRON_BAR 200\n$$SM_MICRON_MARKER 0.5µm\n"
HITACHI = "[SemImageFile]\nInstructName=SU8000\nSampleName=größe\nDataSize=24x17\nPixelSize=2.5\n"
TESCAN = "[MAIN]\nImageStripSize=3\nPixelSizeX=2.5e-9\nPixelSizeY=2.5000e-009\n[SEM]\nHV=5.0e3\n"


def assert_described(image):
    assert (image.spacing, image.unit) == (pytest.approx((2.5, 2.5)), "nm")
    assert image.mask.all(1).tolist() == [True] * 17 + [False] * 3


@pytest.mark.parametrize(("name", "text"), [("a.1.txt", JEOL), ("a.1.txt", HITACHI), ("a.1-png.hdr", TESCAN)])
@pytest.mark.parametrize(("encoding", "mark"), [("utf-8-sig", "."), ("utf-16", "."), ("cp1252", ",")])
def test_side_files(tmp_path, name, text, encoding, mark):
    Pillow.fromarray(GREY).save(tmp_path / "a.1.png")
    (tmp_path / name).write_text(text.replace(".", mark), encoding, newline="\r\n")
    assert_described(read_image(tmp_path / "a.1.png"))


@pytest.mark.parametrize(
    ("code", "text"), [(50431, b"\xff\x4f\0\2" + TESCAN.encode()), (40092, HITACHI.encode("utf-16"))]
)
def test_the_same_text_in_a_tag(tmp_path, code, text):
    tifffile.imwrite(tmp_path / "a.tif", GREY, extratags=[(code, "B", len(text), text, True)])
    assert_described(read_image(tmp_path / "a.tif"))


def test_a_side_file_outranks_resolution_tags_but_not_a_scale_set_in_imagej(tmp_path):
    (tmp_path / "a.txt").write_text(HITACHI, "utf-8")
    tifffile.imwrite(tmp_path / "a.tif", GREY, resolution=(107, 107), resolutionunit="CENTIMETER")
    assert_described(read_image(tmp_path / "a.tif"))
    tifffile.imwrite(tmp_path / "a.tif", GREY, imagej=True, resolution=(1, 1), metadata={"unit": "nm"})
    assert read_image(tmp_path / "a.tif").spacing == (1, 1)


def test_other_notes_and_resized_pictures_get_no_size(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", GREY[::2, ::2])
    for text, codes in ("PixelSize=5, I think", []), (HITACHI, ["resized"]):
        (tmp_path / "a.txt").write_text(text, "utf-8")
        image = read_image(tmp_path / "a.tif")
        assert (image.spacing, [notice.code for notice in image.notices]) == (None, codes)
