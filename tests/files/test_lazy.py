"""A volume that stays on disk reads as the same volume does in memory."""

import h5py
import mrcfile
import nibabel
import numpy as np
import pytest
import tifffile
import zarr
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image as Pillow

import mottle
from mottle.io import read_mask, reader
from mottle.io.lazy import LazyArray, is_lazy, pieces

VOLUME = np.random.default_rng(0).integers(0, 250, (7, 20, 24), np.uint16)
BYTES = VOLUME.astype(np.uint8)


def slices(path, planes, suffix, mode=None):
    path.mkdir()
    for index, plane in enumerate(planes):
        Pillow.fromarray(plane).convert(mode).save(path / f"s{index}{suffix}")


def hdf5(path):
    with h5py.File(path, "w") as file:
        file.create_dataset("scan", data=VOLUME, chunks=(2, 8, 8))


def ome(path, version, **options):
    import ngff_zarr

    units = dict.fromkeys("zyx", "micrometer")
    image = ngff_zarr.to_ngff_image(VOLUME[None, None], tuple("tczyx"), {"z": 3, "y": 2, "x": 2}, axes_units=units)
    ngff_zarr.to_ngff_zarr(str(path), ngff_zarr.to_multiscales(image, []), version=version)


FILES = {
    "plain.tif": lambda path: tifffile.imwrite(path, VOLUME, byteorder=">"),
    "packed.tif": lambda path: tifffile.imwrite(path, VOLUME, compression="zlib", tile=(16, 16)),
    "channels.tif": lambda path: tifffile.imwrite(
        path, np.stack([VOLUME, VOLUME[::-1]], 1), imagej=True, compression="zlib", metadata={"axes": "ZCYX"}
    ),
    "signed.tif": lambda path: tifffile.imwrite(path, VOLUME, imagej=True, metadata={"axes": "ZYX", "c0": -32768}),
    "inverted.tif": lambda path: tifffile.imwrite(path, BYTES, photometric="miniswhite"),
    "colour.tif": lambda path: tifffile.imwrite(path, np.stack([BYTES, BYTES // 2, BYTES], -1), compression="zlib"),
    "nodata.tif": lambda path: tifffile.imwrite(path, VOLUME, extratags=[(42113, "s", 0, "7", False)]),
    "c.npy": lambda path: np.save(path, VOLUME),
    "fortran.npy": lambda path: np.save(path, np.asfortranarray(VOLUME)),
    "scan.mrc": lambda path: mrcfile.write(path, VOLUME),
    "scan.nii": lambda path: nibabel.save(nibabel.Nifti1Image(VOLUME, np.eye(4)), path),
    "scan.h5": hdf5,
    "scan.raw": lambda path: path.write_bytes(b"head" + VOLUME.astype(">u2").tobytes()),
    "array.zarr": lambda path: zarr.create_array(path, data=VOLUME, chunks=(3, 9, 9)),
    "group": lambda path: zarr.open_group(path, zarr_format=2).create_array("raw/scan", data=VOLUME),
    "v4.ome.zarr": lambda path: ome(path, "0.4"),
    "v5.ome.zarr": lambda path: ome(path, "0.5"),
    "v6.ome.zarr": lambda path: ome(path, "0.6"),
    "palette": lambda path: slices(path, BYTES, ".bmp"),
    "grey-as-colour": lambda path: slices(path, BYTES, ".png", "RGB"),
    "transparent": lambda path: slices(path, np.stack([BYTES, (BYTES > 20) * np.uint8(255)], -1), ".png"),
}


@pytest.fixture
def on_disk(monkeypatch):
    def read(path, **options):
        with monkeypatch.context() as patch:
            patch.setattr(reader, "_SHARE", 0)
            return mottle.read_image(path, **options)

    return read


@pytest.mark.parametrize("name", FILES)
def test_parts_are_those_of_the_whole(name, tmp_path, on_disk):
    FILES[name](tmp_path / name)
    options = {"shape": VOLUME.shape, "dtype": "uint16be", "offset": 4} if name == "scan.raw" else {}
    whole, lazy = mottle.read_image(tmp_path / name, **options), on_disk(tmp_path / name, **options)
    assert is_lazy(lazy.data) and not is_lazy(whole.data)
    assert (lazy.shape, lazy.channel_axis, lazy.data.dtype) == (VOLUME.shape, whole.channel_axis, whole.data.dtype)
    for window in np.s_[2:6, 3:19, 17:], np.s_[:, :, :]:
        found, wanted = lazy.part(window), whole.part(window)
        np.testing.assert_array_equal(found.data, wanted.data)
        np.testing.assert_array_equal(*(True if image.mask is None else image.mask for image in (found, wanted)))
    if name.endswith("zarr") or name == "group":
        np.testing.assert_array_equal(whole.data, VOLUME)
        assert (whole.spacing, whole.unit) == (((3, 2, 2), "um") if ".ome" in name else (None, None))


def test_a_frame_of_a_series(tmp_path, on_disk):
    tifffile.imwrite(tmp_path / "a.tif", np.stack([VOLUME, VOLUME + 1]), imagej=True, metadata={"axes": "TZYX"})
    np.testing.assert_array_equal(on_disk(tmp_path / "a.tif", frame=2).data[3], VOLUME[3] + 1)


def test_a_group_of_several_arrays_needs_a_choice(tmp_path):
    for name in "ab":
        zarr.open_group(tmp_path / "g.zarr").create_array(name, data=VOLUME + (name == "b"))
    with pytest.raises(mottle.InputError, match="holds a, b; choose one"):
        mottle.read_image(tmp_path / "g.zarr")
    np.testing.assert_array_equal(mottle.read_image(tmp_path / "g.zarr", select="b").data, VOLUME + 1)


def test_masks_stay_on_disk_and_are_still_checked(tmp_path, on_disk):
    np.save(tmp_path / "scan.npy", VOLUME)
    image, kept = on_disk(tmp_path / "scan.npy"), np.indices(VOLUME.shape)[0] == 6
    for name, values in ("good", kept), ("empty", kept & False), ("unclear", kept + np.uint8(1)):
        np.save(tmp_path / f"{name}.npy", values)
    mask = read_mask(tmp_path / "good.npy", image)
    assert is_lazy(mask)
    np.testing.assert_array_equal(mask, kept)
    for name in "empty", "unclear":
        with pytest.raises(mottle.InputError, match=f"is {name}"):
            read_mask(tmp_path / f"{name}.npy", image)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.tuples(*(st.slices(size) | st.integers(-size, size - 1) for size in VOLUME.shape)))
def test_indexing_is_numpys(index):
    np.testing.assert_array_equal(LazyArray(VOLUME.shape, VOLUME.dtype, VOLUME.__getitem__, ())[index], VOLUME[index])


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.tuples(*[st.integers(1, 30)] * 3), st.integers(128, 20_000))
def test_pieces_cover_a_volume_once_within_the_bytes(chunks, most):
    counts = np.zeros(VOLUME.shape, int)
    for window in pieces(mottle.Image(LazyArray(VOLUME.shape, VOLUME.dtype, None, chunks)), most, 4):
        counts[window] += 1
        assert VOLUME[window].nbytes <= most and all(span.start % 4 == 0 for span in window)
    assert (counts == 1).all()
