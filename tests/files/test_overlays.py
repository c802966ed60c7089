import nibabel
import numpy as np
import pytest
import tifffile
from PIL import Image as Pillow
from PIL import ImageDraw
from scipy import ndimage

from mottle import Image, InputError, read_image
from mottle.io import read_mask, read_scribbles

SHAPE = 48, 64
DISC = np.hypot(*(np.indices(SHAPE) - 24)) < 15
BYTES = DISC.astype(np.uint8) * 255
PAINTED = np.zeros(SHAPE, np.uint8)
PAINTED[4:10, 4:28], PAINTED[30:38, 36:60], PAINTED[44, 5:20] = 1, 2, 1
IMAGE = Image(np.random.default_rng(0).integers(0, 100, SHAPE, np.uint8) + np.uint8(120) * (np.arange(64) > 31))


def png(data):
    return "a.png", lambda path: Pillow.fromarray(np.asarray(data)).save(path)


def tiff(data, **options):
    return "a.tif", lambda path: tifffile.imwrite(path, data, **options)


def coloured(numbers, *colours):
    return np.array(colours, np.uint8)[numbers.astype(int)]


def indexed(numbers, colours, **options):
    def write(path):
        picture = Pillow.frombytes("P", SHAPE[::-1], numbers.astype(np.uint8).tobytes())
        picture.putpalette(np.ravel(colours).tolist())
        picture.save(path, **options)

    return "a.png", write


def written(folder, form):
    form[1](folder / form[0])
    return folder / form[0]


MASKS = {
    "0 and 255": png(BYTES),
    "one bit": png(DISC),
    "booleans": tiff(DISC),
    "napari labels": tiff(DISC.astype(np.int64) * 3),
    "NaN outside": tiff(np.where(DISC, 1, np.nan)),
    "Fiji, inverting table": tiff(BYTES, imagej=True, photometric="miniswhite"),
    "Fiji, inverting table, as PNG": indexed(BYTES, np.repeat(np.arange(256)[::-1], 3)),
    "palette with white first": indexed(~DISC, [(255, 255, 255), (0, 0, 0)]),
    "blue on black": png(coloured(DISC, (0, 0, 0, 255), (0, 0, 255, 255))),
    "black on transparency": png(coloured(DISC, (255, 255, 255, 0), (0, 0, 0, 255))),
    "soft edge": png(ndimage.gaussian_filter(BYTES, 0.5)),
    "JPEG": ("a.jpg", lambda path: Pillow.fromarray(BYTES).save(path)),
    "raw": ("a.raw", BYTES.tofile),
}
SCRIBBLES = {
    "numbers": png(PAINTED),
    "napari labels": tiff(PAINTED.astype(np.int64)),
    "floats": tiff(PAINTED.astype(np.float32)),
    "numbers as RGB": png(np.dstack([PAINTED] * 3)),
    "numbers with opaque alpha": png(np.dstack([PAINTED, np.full(SHAPE, 255, np.uint8)])),
    "numbers on transparency": png(np.dstack([PAINTED, (PAINTED > 0).astype(np.uint8) * 255])),
    "label palette": indexed(PAINTED, [(0, 0, 0), (255, 255, 0), (0, 0, 128)]),
    "shuffled palette": indexed((PAINTED + 1) % 3, [(255, 0, 0), (255, 255, 255), (0, 0, 255)]),
    "shuffled palette, black first": indexed((PAINTED + 2) % 3, [(0, 0, 0), (255, 0, 0), (255, 255, 255)]),
    "transparent palette": indexed(PAINTED, [(9, 9, 9), (0, 0, 0), (255, 0, 0)], transparency=0),
    "shades of grey": png(coloured(PAINTED, 0, 255, 128)),
    "black and grey on white": png(coloured(PAINTED, 255, 0, 128)),
    "colours on black": png(coloured(PAINTED, (0, 0, 0), (0, 255, 0), (255, 0, 0))),
    "colours on white": png(coloured(PAINTED, (255, 255, 255), (0, 0, 0), (255, 0, 0))),
    "faint colours on transparency": png(coloured(PAINTED, (0, 0, 0, 0), (0, 0, 0, 90), (255, 0, 0, 90))),
    "on the picture": png(
        np.where(PAINTED[..., None], coloured(PAINTED, (0, 0, 0), (0, 0, 255), (255, 0, 0)), IMAGE.data[..., None])
    ),
}


@pytest.mark.parametrize("form", MASKS)
def test_masks_as_programs_save_them(tmp_path, form):
    np.testing.assert_array_equal(read_mask(written(tmp_path, MASKS[form]), IMAGE), DISC)


@pytest.mark.parametrize(
    ("form", "cause"),
    [(png(BYTES * 0), "is empty"), (png(BYTES[1:]), r"\(47, 64\).*\(48, 64\)"), (png(BYTES // 255 + 1), "no zero")],
)
def test_unusable_masks(tmp_path, form, cause):
    with pytest.raises(InputError, match=cause):
        read_mask(written(tmp_path, form), IMAGE)


def test_a_stack_is_a_volume_mask_whatever_its_axes_are_called(tmp_path):
    stack = np.stack([BYTES, BYTES[::-1], BYTES])
    for options in {"imagej": True}, {"photometric": "rgb", "planarconfig": "separate"}:
        np.testing.assert_array_equal(read_mask(written(tmp_path, tiff(stack, **options)), Image(stack)), stack > 0)


def test_a_mirrored_nifti_mask_is_refused(tmp_path):
    for name, sign in ("a", 1), ("b", -1):
        nibabel.Nifti1Image(BYTES, np.diag([2.0 * sign, 2, 2, 1])).to_filename(tmp_path / f"{name}.nii")
    image = read_image(tmp_path / "a.nii")
    np.testing.assert_array_equal(read_mask(tmp_path / "a.nii", image), DISC)
    with pytest.raises(InputError, match="other directions"):
        read_mask(tmp_path / "b.nii", image)


@pytest.mark.parametrize("form", SCRIBBLES)
def test_scribbles_as_programs_save_them(tmp_path, form):
    (labels,), _ = read_scribbles([written(tmp_path, SCRIBBLES[form])], [IMAGE])
    np.testing.assert_array_equal(labels, PAINTED)


def test_painted_numbers_are_kept_even_a_stray_one(tmp_path):
    numbers = coloured(PAINTED, 0, 5, 2)
    numbers[0, 0] = 255
    np.testing.assert_array_equal(read_scribbles([written(tmp_path, png(numbers))], [IMAGE])[0][0], numbers)


@pytest.mark.parametrize("ground", [(255, 255, 255, 255), (0, 0, 0, 255), (0, 0, 0, 0)])
def test_the_soft_edges_of_strokes_add_no_phases(tmp_path, ground):
    large = Pillow.new("RGBA", (512, 384), ground)
    ImageDraw.Draw(large).line([40, 40, 200, 330], "blue", 50)
    ImageDraw.Draw(large).line([300, 60, 480, 60, 330, 300], "red", 50)
    (labels,), (notice,) = read_scribbles([written(tmp_path, png(large.reduce(8)))], [IMAGE])
    assert (set(labels[:, :32].flat), set(labels[:, 32:].flat)) == ({0, 1}, {0, 2})
    assert notice.message == "In the scribbles, #0000ff is phase 1, #ff0000 is phase 2."


def test_a_colour_means_one_phase_in_all_the_files(tmp_path):
    colours = (0, 0, 0), (0, 255, 0), (255, 0, 0)
    Pillow.fromarray(coloured(PAINTED, *colours)).save(tmp_path / "both.png")
    Pillow.fromarray(coloured(PAINTED & 2, *colours)).save(tmp_path / "red.png")
    labels, _ = read_scribbles([tmp_path / "red.png", tmp_path / "both.png"], [IMAGE] * 3)
    np.testing.assert_array_equal(labels[:2], [PAINTED & 2, PAINTED])
    assert labels[2] is None


@pytest.mark.parametrize(
    ("form", "cause"),
    [
        (png(PAINTED * 0), "Nothing is painted"),
        (MASKS["JPEG"], "JPEG"),
        (tiff(PAINTED / 4), "0.25"),
        (png(np.dstack([IMAGE.data, PAINTED, PAINTED])), "too many shades"),
    ],
)
def test_unusable_scribbles(tmp_path, form, cause):
    with pytest.raises(InputError, match=cause):
        read_scribbles([written(tmp_path, form)], [IMAGE])
