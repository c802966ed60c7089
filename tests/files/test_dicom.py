import imagecodecs
import numpy as np
import pydicom
import pytest
from vendor_files import dicom

from mottle import InputError, read_image
from mottle.io import reader

VOLUME = np.random.default_rng(0).integers(-1000, 3000, (6, 10, 12), np.int16)
CORONAL = {"ImageOrientationPatient": [1, 0, 0, 0, 0, -1], "PixelSpacing": [0.5, 0.25]}


def save(file, path):
    file.save_as(path, enforce_file_format=True)


def write_series(folder, prefix="IM", places=range(6), shift=0, **attributes):
    """Neither the names nor the instance numbers are in the order of the positions."""
    for z in places:
        line = {"RescaleSlope": 1, "RescaleIntercept": -1024 - z, "InstanceNumber": z * 5 % 6}
        file = dicom(
            VOLUME[z] + 1024 + z, ImagePositionPatient=[shift * z, 2 * z - 5, 0], **CORONAL | line | attributes
        )
        save(file, folder / f"{prefix}{(z + 2) * 5 % 7}")


def codes(image):
    return [notice.code for notice in image.notices]


def test_a_series_is_ordered_by_position_and_rescaled(tmp_path, monkeypatch):
    write_series(tmp_path, SliceThickness=5)
    (tmp_path / "notes.txt").write_text("scanned on Monday")
    image = read_image(tmp_path)
    np.testing.assert_array_equal(image.data, VOLUME)
    assert (image.spacing, image.unit, image.notices) == ((2, 0.5, 0.25), "mm", ())
    assert read_image(tmp_path / "IM3").spacing == (0.5, 0.25)
    monkeypatch.setattr(reader, "_SHARE", 0)
    np.testing.assert_array_equal(read_image(tmp_path).data[2:5, 1:], VOLUME[2:5, 1:])


def test_a_gap_a_copy_and_a_damaged_slice_are_named(tmp_path):
    write_series(tmp_path, places=[0, 1, 3, 4])
    with pytest.raises(InputError, match=r"missing.*IM1 and IM4 are 4 mm apart, and others 2 mm"):
        read_image(tmp_path)
    write_series(tmp_path)
    whole = (tmp_path / "IM0").read_bytes()
    (tmp_path / "copy").write_bytes(whole)
    with pytest.raises(InputError, match=r"IM0 and copy .* one position"):
        read_image(tmp_path)
    (tmp_path / "copy").unlink()
    for length in 140, 400, len(whole) - 20:
        (tmp_path / "IM0").write_bytes(whole[:length])
        with pytest.raises(InputError, match=r"IM0 is .*cut short"):
            read_image(tmp_path)


def test_a_scout_is_left_out_but_a_second_scan_needs_choosing(tmp_path):
    write_series(tmp_path, SeriesNumber=2)
    write_series(tmp_path, "scout", [0], SeriesNumber=2, ImageOrientationPatient=[0, 1, 0, 0, 0, -1])
    assert (read_image(tmp_path).shape, codes(read_image(tmp_path))) == (VOLUME.shape, ["left-out"])
    write_series(tmp_path, "bone", range(4), SeriesNumber=3, SeriesDescription="Bone", SeriesInstanceUID="1.2.4")
    with pytest.raises(InputError, match=r"3 \(Bone, 4 slices\).*--select 2"):
        read_image(tmp_path)
    for select in 3, "bone*":
        np.testing.assert_array_equal(read_image(tmp_path, select=select).data, VOLUME[:4])


def test_tilt_is_named_and_padding_is_masked(tmp_path):
    write_series(tmp_path, shift=0.5, PixelPaddingValue=int(VOLUME[0, 0, 0]) + 1024)
    image = read_image(tmp_path)
    assert (image.spacing[0], codes(image), image.mask[0, 0, 0]) == (2, ["gantry-tilt", "nodata"], False)


def test_min_is_white_is_reversed(tmp_path):
    stored = VOLUME[0].view(np.uint16) & 0xFFF
    save(dicom(stored, PhotometricInterpretation="MONOCHROME1", BitsStored=12, RescaleIntercept=5), tmp_path / "a")
    np.testing.assert_array_equal(read_image(tmp_path / "a").data, 4095 - stored + 5)


def test_slices_without_positions_follow_their_instance_numbers(tmp_path):
    for z, plane in enumerate(VOLUME):
        save(dicom(plane, InstanceNumber=z, PixelSpacing=[1, 1], SliceThickness=3), tmp_path / f"{9 - z}.dcm")
    np.testing.assert_array_equal(read_image(tmp_path).data, VOLUME)
    assert read_image(tmp_path).spacing == (3, 1, 1)
    (tmp_path / "7.dcm").unlink()
    with pytest.raises(InputError, match="gaps"):
        read_image(tmp_path)


def test_an_enhanced_file_of_many_frames(tmp_path):
    def item(**attributes):
        entry = pydicom.Dataset()
        entry.update(attributes)
        return [entry]

    shared = item(
        PixelMeasuresSequence=item(PixelSpacing=[0.5, 0.25]),
        PlaneOrientationSequence=item(ImageOrientationPatient=[1, 0, 0, 0, 1, 0]),
        PixelValueTransformationSequence=item(RescaleSlope=0.5, RescaleIntercept=1),
    )
    each = [item(PlanePositionSequence=item(ImagePositionPatient=[0, 0, -3 * z]))[0] for z in range(6)]
    save(
        dicom(VOLUME, SharedFunctionalGroupsSequence=shared, PerFrameFunctionalGroupsSequence=each), tmp_path / "a.dcm"
    )
    image = read_image(tmp_path / "a.dcm")
    np.testing.assert_array_equal(image.data, VOLUME[::-1] * 0.5 + 1)
    assert image.spacing == (3, 0.5, 0.25)


@pytest.mark.parametrize(
    ("syntax", "encode"),
    [
        (pydicom.uid.JPEGLosslessSV1, lambda values: imagecodecs.ljpeg_encode(values, bitspersample=13)),
        (pydicom.uid.JPEGLSLossless, imagecodecs.jpegls_encode),
        (pydicom.uid.MPEG2MPML, None),
    ],
)
def test_compressed_signed_values(tmp_path, syntax, encode):
    file = dicom(VOLUME[0], BitsStored=13, HighBit=12)
    file.PixelData = pydicom.encaps.encapsulate([bytes((encode or bytes)(VOLUME[0].view(np.uint16) & 0x1FFF))])
    file.file_meta.TransferSyntaxUID = syntax
    save(file, tmp_path / "a.dcm")
    if encode:
        np.testing.assert_array_equal(read_image(tmp_path / "a.dcm").data, VOLUME[0])
    else:
        with pytest.raises(InputError, match="compressed as MPEG2"):
            read_image(tmp_path / "a.dcm")
