"""A mask lies on the voxels that its author meant, and a map on those of its picture."""

from itertools import permutations

import nibabel
import nrrd
import numpy as np
import pytest
import tifffile
from made_results import made_result
from PIL import Image as Pillow
from PIL import ImageOps
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiwrite

import mottle
from mottle import Image, InputError, read_image
from mottle.io import read_mask, read_scribbles, reader

CUBE = np.random.default_rng(0).integers(0, 256, (6, 6, 6), np.uint8)
PLANE = CUBE.reshape(12, 18)
AFFINE = np.array([[0.5, 0, 0, 10], [0, 2, 0, -20], [0, 0, 3, 30], [0, 0, 0, 1]])


def bright(values):
    return (values > 127).astype(np.uint8)


def write_nifti(path, values, affine=AFFINE):
    nibabel.Nifti1Image(values, affine).to_filename(path)
    return path


@pytest.fixture(params=[False, True], ids=["in memory", "on disk"])
def scan(request, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "_SHARE", 0 if request.param else 1)
    return read_image(write_nifti(tmp_path / "scan.nii", CUBE))


MASKS = {
    "a.nrrd": lambda path, mask: nrrd.write(str(path), mask),
    "placeless.nrrd": lambda path, mask: nrrd.write(str(path), mask, {"space": "LPS", "space directions": np.eye(3)}),
    "a.tif": lambda path, mask: tifffile.imwrite(path, mask.T, imagej=True),
    "pages.tif": lambda path, mask: tifffile.imwrite(path, mask.T, metadata=None),
    "a.npy": np.save,
    "a.nii": lambda path, mask: write_nifti(path, mask, np.eye(4)),
}


@pytest.mark.parametrize("name", MASKS)
def test_other_formats_on_a_cubic_nifti(tmp_path, scan, name):
    MASKS[name](tmp_path / name, bright(CUBE))
    np.testing.assert_array_equal(read_mask(tmp_path / name, scan), bright(CUBE))
    np.testing.assert_array_equal(read_scribbles([tmp_path / name], [scan])[0][0], bright(CUBE))


@pytest.mark.parametrize("order", permutations(range(3)))
def test_a_placed_mask_is_turned_on_to_the_scan(tmp_path, scan, order):
    file = nibabel.Nifti1Image(bright(CUBE), AFFINE).as_reoriented(np.column_stack([order, (1, -1, -1)]))
    lps = np.diag([-1, -1, 1]) @ file.affine[:3]
    fields = {"space": "left-posterior-superior", "space directions": lps[:, :3].T, "space origin": lps[:, 3]}
    nrrd.write(str(tmp_path / "a.nrrd"), np.asarray(file.dataobj), fields | {"encoding": "raw"})
    np.testing.assert_array_equal(read_mask(tmp_path / "a.nrrd", scan)[1:5, :2, 3:], bright(CUBE)[1:5, :2, 3:])
    nrrd.write(str(tmp_path / "a.nrrd"), np.asarray(file.dataobj), fields | {"space origin": lps[:, 3] + 9})
    with pytest.raises(InputError, match="other directions"):
        read_mask(tmp_path / "a.nrrd", scan)


def test_a_nifti_mask_on_a_tiff(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", CUBE)
    mask = read_mask(write_nifti(tmp_path / "a.nii", bright(CUBE).T), read_image(tmp_path / "a.tif"))
    np.testing.assert_array_equal(mask, bright(CUBE))


def test_an_array_saved_as_a_tiff_is_placed_by_its_shape_or_refused(tmp_path, scan):
    tifffile.imwrite(tmp_path / "a.tif", bright(CUBE))
    with pytest.raises(InputError, match="unclear"):
        read_mask(tmp_path / "a.tif", scan)
    brick = read_image(write_nifti(tmp_path / "brick.nii", CUBE[:5]))
    for mask in bright(CUBE[:5]), bright(CUBE[:5]).T:
        tifffile.imwrite(tmp_path / "a.tif", mask)
        np.testing.assert_array_equal(read_mask(tmp_path / "a.tif", brick), bright(CUBE[:5]))


@pytest.mark.parametrize("mode", ["L", "RGB", "RGBA"])
def test_a_flat_mask_holds_for_every_slice(tmp_path, scan, mode):
    flat = bright(CUBE[0])
    Pillow.fromarray(flat * 255).convert(mode).save(tmp_path / "a.png")
    np.testing.assert_array_equal(read_mask(tmp_path / "a.png", Image(CUBE[:3])), [flat] * 3)
    np.testing.assert_array_equal(np.asarray(read_mask(tmp_path / "a.png", scan)).T, [flat] * 6)
    with pytest.raises(InputError, match=r"\(6, 6\), but image has shape \(6, 6, 5\)"):
        read_mask(tmp_path / "a.png", Image(CUBE[..., :5]))
    with pytest.raises(InputError, match="has shape"):
        read_scribbles([tmp_path / "a.png"], [Image(CUBE)])


@pytest.mark.parametrize("code", range(2, 9))
def test_maps_and_masks_of_a_turned_tiff(tmp_path, code):
    scale = {"imagej": True, "resolution": (4, 2), "metadata": {"unit": "um"}}
    tifffile.imwrite(tmp_path / "a.tif", PLANE, extratags=[(274, "H", 1, code, True)], **scale)
    image = read_image(tmp_path / "a.tif")
    result = made_result(image)
    result.labels[:] = 1 + bright(image.data)
    result.save(tmp_path / "out")
    with tifffile.TiffFile(tmp_path / "out" / "a_labels.tif") as file:  # which ignores the tag, as ImageJ does
        np.testing.assert_array_equal(file.asarray(), 1 + bright(PLANE))
        assert file.pages.first.resolution == (4, 2)
    shown = Pillow.fromarray(PLANE)
    shown.getexif()[274] = code
    np.testing.assert_array_equal(read_image(tmp_path / "a.tif").data, ImageOps.exif_transpose(shown))
    loaded = mottle.load(tmp_path / "out")
    for name in "labels", "probabilities", "draws":
        np.testing.assert_array_equal(getattr(loaded, name), getattr(result, name))
    tifffile.imwrite(tmp_path / "fiji.tif", bright(PLANE), imagej=True)
    tifffile.imwrite(tmp_path / "editor.tif", bright(image.data), extratags=[(274, "H", 1, 1, True)])
    for name in "fiji.tif", "editor.tif":
        np.testing.assert_array_equal(read_mask(tmp_path / name, image), bright(image.data))
    ImagejRoi(roitype=ROI_TYPE.RECT, left=2, top=1, right=3, bottom=2).tofile(tmp_path / "a.roi")
    assert image.data[read_mask(tmp_path / "a.roi", image)] == PLANE[1, 2]
    Pillow.fromarray(bright(PLANE)).save(tmp_path / "a.png")
    if code < 5:
        with pytest.raises(InputError, match="which way up"):
            read_mask(tmp_path / "a.png", image)
    else:
        np.testing.assert_array_equal(read_mask(tmp_path / "a.png", image), bright(image.data))


def box(kind, left, top, width, height, **more):
    return ImagejRoi(roitype=kind, left=left, top=top, right=left + width, bottom=top + height, **more)


HANDLES = np.array([[10.3, 100.7, 60.2, 110.5, 20.1, 40.9], [5.5, 15.2, 40.8, 80.1, 85.6, 45.3]]).T
SPLINE = ImagejRoi.frompoints(HANDLES)
SPLINE.options |= ROI_OPTIONS.SPLINE_FIT
FRAME = [0, 0, 0, 1, 9, 0, 1, 9, 9, 1, 0, 9, 4, 0, 2, 2, 1, 5, 2, 2, 5, 3, 5, 4, 3, 4, 4, 3, 4, 2, 4, 4]


@pytest.mark.parametrize(
    ("roi", "area"),
    [
        (box(ROI_TYPE.RECT, -5, 60, 50, 51), 1350),
        (box(ROI_TYPE.RECT, 5, 7, 80, 61, rounded_rect_arc_size=30), 4696),
        (box(ROI_TYPE.OVAL, 10, 4, 91, 70), 4998),
        (ImagejRoi.frompoints([(10, 10), (50, 50), (10, 70), (70, 10)]), 1190),
        (ImagejRoi.frompoints(HANDLES), 4059),
        (SPLINE, 5059),
        (box(ROI_TYPE.RECT, 0, 0, 9, 9, shape_roi_size=len(FRAME), multi_coordinates=np.float32(FRAME)), 81 - 6),
    ],
    ids=["over the edge", "rounded", "oval", "crossed", "freehand", "spline", "with a hole"],
)
def test_selections_have_the_areas_that_imagej_gives(tmp_path, roi, area):
    """All but the last are from Create Mask in ImageJ 1.53."""
    roi.tofile(tmp_path / "a.roi")
    assert read_mask(tmp_path / "a.roi", Image(np.zeros((90, 120)))).sum() == area


def test_the_slices_of_selections_count_if_they_differ(tmp_path, scan):
    def mask(positions, image):
        rois = [box(ROI_TYPE.RECT, n, 0, 1, 2, position=at, name=str(n)) for n, at in enumerate(positions)]
        roiwrite(tmp_path / "RoiSet.zip", rois, mode="w")
        return np.asarray(read_mask(tmp_path / "RoiSet.zip", image))

    assert mask([3, 3], Image(CUBE)).sum((1, 2)).tolist() == [4] * 6
    assert mask([2, 2, 4], Image(CUBE)).sum((1, 2)).tolist() == [0, 4, 0, 2, 0, 0]
    np.testing.assert_array_equal(mask([2, 2, 4], scan).T, mask([2, 2, 4], Image(CUBE)))
    with pytest.raises(InputError, match="on slice 7"):
        mask([1, 7], Image(CUBE))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (box(ROI_TYPE.LINE, 0, 0, 4, 4).tobytes(), "line selection"),
        (box(ROI_TYPE.OVAL, 50, 0, 4, 4).tobytes(), "no pixel"),
        (b"Iout", "cut short"),
    ],
)
def test_unusable_selections(tmp_path, content, cause):
    (tmp_path / "a.roi").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_mask(tmp_path / "a.roi", Image(PLANE))
