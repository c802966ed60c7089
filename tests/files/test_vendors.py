import json
import sys
import zlib

import h5py
import numpy as np
import pytest
from vendor_files import write_czi, write_dm, write_txm

from mottle import InputError, read_image
from mottle.io import reader

VOLUME = np.random.default_rng(0).integers(0, 60_000, (5, 40, 60), np.uint16)
SCALES = [(1, "µm"), (2000, "nm"), (3, "µm")]
VGI = """{volume1}
[representation]
size = 60 40 5
datatype = float
bitsperelement = 32
[file1]
SkipHeader = 4
FileFormat = raw
Size = 60 40 5
Name = D:\\Scans\\größe.vol
Datatype = unsigned integer
BitsPerElement = 16
{volumeprimitive1}
[geometry]
resolution = 1,0 2 3.0
unit = µm
{scene}
[geometry]
"""
MHA = "NDims = 3\nDimSize = 60 40 5\nElementType = MET_USHORT\nElementSpacing = 0.001 0.002 0.003\n"


def write_vgi(path):
    path.with_name("größe.vol").write_bytes(b"head" + VOLUME.astype("<u2").tobytes())
    path.write_text(VGI, "utf-8-sig", newline="\r\n")


def write_mhd(path, entry):
    for number, plane in enumerate(VOLUME):
        path.with_name(f"s {number:02}.raw").write_bytes(b"any header" + plane.astype(">u2").tobytes())
    path.write_text(f"{MHA}BinaryDataByteOrderMSB = True\nHeaderSize = -1\nElementDataFile = {entry}\n")


def write_velox(path, images, unit="m"):
    with h5py.File(path, "w") as file:
        file["Version"] = '{"format": "Velox"}'
        for detector, frames in images.items():
            header = {"Detector": detector, "PixelSize": {"width": "1e-9", "height": "2e-9"}, "PixelUnitX": unit}
            text = json.dumps({"BinaryResult": header}).encode().ljust(500, b"\0")
            file[f"Data/Image/{detector}/Metadata"] = np.frombuffer(text, np.uint8)[:, None]
            file[f"Data/Image/{detector}/Data"] = np.moveaxis(frames, 0, -1)


WRITERS = {
    "a.dm3": lambda path: write_dm(path, [(VOLUME, 10, SCALES)]),
    "mac.dm3": lambda path: write_dm(path, [(VOLUME, 10, SCALES)], ">"),
    "a.dm4": lambda path: write_dm(path, [(VOLUME, 10, SCALES)]),
    "a.txm": lambda path: write_txm(path, VOLUME),
    "a.czi": lambda path: write_czi(path, [(plane, {"Z": z, "X": 900}) for z, plane in enumerate(VOLUME)][::-1]),
    "zstd.czi": lambda path: write_czi(path, [(plane, {"Z": z}) for z, plane in enumerate(VOLUME)], zstd=True),
    "a.vgi": write_vgi,
    "a.mha": lambda path: path.write_bytes(f"{MHA}ElementDataFile = LOCAL\n".encode() + VOLUME.tobytes()),
    "packed.mha": lambda path: path.write_bytes(
        f"{MHA}CompressedData = True\r\nElementDataFile = LOCAL\r\n".encode() + zlib.compress(VOLUME.tobytes())
    ),
    "pattern.mhd": lambda path: write_mhd(path, "s %02d.raw 0 4 1"),
    "list.mhd": lambda path: write_mhd(path, "\n".join(["LIST 2D", *(f"s {n:02}.raw" for n in range(5))])),
}


@pytest.fixture(params=WRITERS)
def sample(request, tmp_path):
    WRITERS[request.param](tmp_path / request.param)
    return tmp_path / request.param


def test_values_and_voxel_size(sample, monkeypatch):
    image = read_image(sample)
    np.testing.assert_array_equal(image.data, VOLUME, strict=True)
    microns = np.multiply(image.spacing, {"um": 1, "mm": 1000}[image.unit])
    assert microns == pytest.approx([0.7] * 3 if sample.suffix == ".txm" else [3, 2, 1])
    assert (image.mask, image.notices) == (None, ())
    json.dumps(image.metadata, allow_nan=False)
    monkeypatch.setattr(reader, "_SHARE", 0)
    np.testing.assert_array_equal(read_image(sample).data[1:4, 5:9, 7:], VOLUME[1:4, 5:9, 7:])


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_file_cut_short_is_refused(sample, share):
    largest = max(sample.parent.iterdir(), key=lambda path: path.stat().st_size)
    largest.write_bytes(largest.read_bytes()[: int(share * largest.stat().st_size)])
    with pytest.raises(InputError, match="cut short"):
        read_image(sample)


def test_damage_raises_nothing_but_input_error(sample):
    whole, rng, refused = np.fromfile(sample, np.uint8), np.random.default_rng(0), 0
    for _ in range(30):
        damaged = whole.copy()
        damaged[rng.integers(0, min(len(whole), 700), 6)] = rng.integers(0, 256, 6)
        damaged.tofile(sample)
        try:
            read_image(sample)
        except InputError:
            refused += 1
    assert refused


def test_dm_choice_colour_spectra_and_diffraction(tmp_path):
    path, plane = tmp_path / "a.dm4", VOLUME[0]
    colour = plane.astype("i4") % 256 * 0x10000 + 0x0102
    spectra = (VOLUME, 10, [(2, "nm"), (2, "nm"), (0.5, "eV")])
    write_dm(path, [(plane, 10, [(2, "1/nm")] * 2), (colour, 23, []), spectra, (plane, 3, [])])
    with pytest.raises(InputError, match=r"1 \(of type 10\), 2 \(of type 23\)"):
        read_image(path)
    assert read_image(path, select=1).unit is None
    assert read_image(path, select="of type 23").data[0, 0].tolist() == [plane[0, 0] % 256, 1, 2]
    assert (read_image(path, select=3).channel_axis, read_image(path, select=3).spacing) == (0, (2, 2))
    with pytest.raises(InputError, match="complex"):
        read_image(path, select=4)


def test_velox_detectors_and_frames(tmp_path):
    write_velox(tmp_path / "a.emd", {"BF": VOLUME[:3], "HAADF": VOLUME[4:]})
    with pytest.raises(InputError, match=r"1 \(BF\), 2 \(HAADF\)"):
        read_image(tmp_path / "a.emd")
    image = read_image(tmp_path / "a.emd", select="HAADF")
    np.testing.assert_array_equal(image.data, VOLUME[4])
    assert (image.spacing, image.unit) == (pytest.approx((2, 1)), "nm")
    np.testing.assert_array_equal(read_image(tmp_path / "a.emd", select=1, frame=2).data, VOLUME[1])
    np.testing.assert_array_equal(read_image(tmp_path / "a.emd", select=1, axes="ZYX").data, VOLUME[:3])


def test_xradia_projections_and_lost_slices_are_no_volume(tmp_path):
    write_txm(tmp_path / "a.txrm", VOLUME)
    with pytest.raises(InputError, match="not a reconstructed volume"):
        read_image(tmp_path / "a.txrm")
    write_txm(tmp_path / "a.txm", VOLUME, count=6)
    with pytest.raises(InputError, match="slice 6 of 6 is missing"):
        read_image(tmp_path / "a.txm")


def test_czi_scenes_mosaics_and_lost_planes(tmp_path, monkeypatch):
    path = tmp_path / "a.czi"
    write_czi(path, [(VOLUME[0], {}), (VOLUME[1], {"S": 1}), (VOLUME[2], {"S": 1, "X": 60, "Y": 5})])
    with pytest.raises(InputError, match="--select 1"):
        read_image(path)
    mosaic = read_image(path, select=2)
    np.testing.assert_array_equal(mosaic.data[5:, 60:], VOLUME[2])
    assert (mosaic.shape, mosaic.mask.sum()) == ((45, 120), 2 * VOLUME[0].size)
    write_czi(path, [(VOLUME[z], {"Z": z}) for z in (0, 1, 3)])
    with pytest.raises(InputError, match="incomplete"):
        read_image(path)
    monkeypatch.setitem(sys.modules, "czifile", None)
    with pytest.raises(InputError, match=r'pip install "\.\[czi\]"'):
        read_image(path)


def test_a_vol_finds_its_header_and_must_fit_it(tmp_path):
    write_vgi(tmp_path / "größe.vgi")
    np.testing.assert_array_equal(read_image(tmp_path / "größe.vol").data, VOLUME)
    (tmp_path / "größe.vol").write_bytes(bytes(2 * VOLUME.nbytes))
    with pytest.raises(InputError, match=r"has 48000 bytes, but größe.vgi describes 24004"):
        read_image(tmp_path / "größe.vol")
    (tmp_path / "größe.vol").unlink()
    with pytest.raises(InputError, match="vol, which is missing"):
        read_image(tmp_path / "größe.vgi")
