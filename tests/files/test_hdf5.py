import sys

import h5py
import hdf5plugin
import numpy as np
import pytest

from mottle import InputError, read_image

VOLUME = np.random.default_rng(0).integers(1, 9, (6, 20, 30), np.uint16)


def write(path, values=VOLUME, **options):
    with h5py.File(path, "w") as file:
        file.create_dataset("data", data=values, **options)
    return path


def write_nexus(path):
    with h5py.File(path, "w") as file:
        file["entry/instrument/dark"] = VOLUME[0]
        file["entry/instrument/loop"] = h5py.SoftLink("/entry")
        file["entry/data/counts"] = h5py.ExternalLink("frames.h5", "/data")
        file["entry/data"].attrs.update(signal=np.bytes_("counts"), axes=["depth", "y", "x"])
        for name, places, unit in ("depth", -np.arange(6) / 500, "mm"), ("y", range(21), "um"), ("x", range(30), "um"):
            file[f"entry/data/{name}"] = np.array(places)
            file[f"entry/data/{name}"].attrs["units"] = unit
    return path


def test_nexus_signal_links_and_axes(tmp_path):
    path = write_nexus(tmp_path / "a.nxs")
    with pytest.raises(InputError, match=r"link to frames\.h5, which is missing"):
        read_image(path)
    write(tmp_path / "frames.h5")
    image = read_image(path)
    np.testing.assert_array_equal(image.data, VOLUME)
    assert (image.spacing, image.unit, image.notices) == (pytest.approx((2, 1, 1)), "um", ())
    assert read_image(path, select="entry/instrument/dark").shape == (20, 30)
    with h5py.File(path, "a") as file:
        file["entry/data/depth"].attrs["units"] = "degree"
    assert "projections" in [notice.code for notice in read_image(path).notices]


def test_the_default_chooses_among_signals_and_a_linked_dataset_is_one(tmp_path):
    with h5py.File(tmp_path / "a.nxs", "w") as file:
        file["entry/a/data"] = VOLUME
        file["entry/link"] = file["entry/a/data"]
    assert read_image(tmp_path / "a.nxs").shape == VOLUME.shape
    with h5py.File(tmp_path / "a.nxs", "a") as file:
        file["entry/b/data"] = VOLUME[0]
        file["entry/b/data"].attrs["signal"] = 1
    assert read_image(tmp_path / "a.nxs").shape == (20, 30)
    with h5py.File(tmp_path / "a.nxs", "a") as file:
        file["entry/a"].attrs["signal"] = "data"
        file.attrs["default"], file["entry"].attrs["default"] = "entry", "a"
    assert read_image(tmp_path / "a.nxs").shape == VOLUME.shape


def test_berkeley_emd(tmp_path):
    with h5py.File(write(tmp_path / "a.emd", VOLUME[0]), "a") as file:
        file.attrs["emd_group_type"] = 1
        for name, size in ("dim1", 20), ("dim2", 30):
            file.create_dataset(name, data=np.arange(size) / 4).attrs["units"] = "[n_m]"
    assert (read_image(tmp_path / "a.emd").spacing, read_image(tmp_path / "a.emd").unit) == ((0.25, 0.25), "nm")


@pytest.mark.parametrize("codec", [hdf5plugin.Blosc(), hdf5plugin.Bitshuffle(), hdf5plugin.Zstd(), hdf5plugin.LZ4()])
def test_compression_filters(tmp_path, codec, monkeypatch):
    path = write(tmp_path / "a.h5", **codec)
    np.testing.assert_array_equal(read_image(path).data, VOLUME)
    monkeypatch.setitem(sys.modules, "hdf5plugin", None)
    with pytest.raises(InputError, match=r'pip install "\.\[hdf5\]"'):
        read_image(path)


@pytest.mark.parametrize("sliced", [False, True])
@pytest.mark.parametrize("loss", ["file", "dataset", "slices", "mapping", None])
def test_a_virtual_dataset_reads_whole_or_not_at_all(tmp_path, loss, sliced):
    layout = h5py.VirtualLayout((12, 20, 30), np.uint16)
    for start, name in [(0, "one.h5"), (6, "two.h5")][: 1 if loss == "mapping" else 2]:
        part = h5py.VirtualSource(name, "other" if start and loss == "dataset" else "data", VOLUME.shape)
        layout[start : start + 6] = part[:6] if sliced else part
    write(tmp_path / "one.h5")
    if loss != "file":
        write(tmp_path / "two.h5", VOLUME[: 4 if loss == "slices" else 6])
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_virtual_dataset("data", layout)
    if loss is None:
        np.testing.assert_array_equal(read_image(tmp_path / "a.h5").data, np.vstack([VOLUME] * 2))
    else:
        with pytest.raises(InputError, match=r"missing or cut short: \w+ in two.h5|3600 values .* no file"):
            read_image(tmp_path / "a.h5")


def test_chunks_that_were_never_written_are_named(tmp_path):
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("data", VOLUME.shape, "u2", chunks=(1, 20, 30))[:4] = VOLUME[:4]
    assert read_image(tmp_path / "a.h5").notices[0].message.startswith("2 chunks")
