import json
import sys

import h5py
import mrcfile
import nibabel
import nrrd
import numpy as np
import pytest
import rasterio
import tifffile
from made_results import made_result
from PIL import Image as Pillow

from mottle import InputError, read_image
from mottle.io import limits

RNG = np.random.default_rng(0)
GREY = RNG.integers(1, 256, (20, 24), np.uint8)
VOLUME = RNG.integers(-2000, 2000, (5, 20, 24), np.int16)
AFFINE = np.array([[0, -0.5, 0, 10], [4, 0, 0, -20], [0, 0, 0.8, 30], [0, 0, 0, 1]])


def write_hdf5(path, data, **attributes):
    with h5py.File(path, "a") as file:
        file.create_dataset(f"entry/data{len(file.get('entry', ()))}", data=data).attrs.update(attributes)


def write_geotiff(path, bands, crs="EPSG:32633", **options):
    grid = rasterio.Affine(30, 0, 500_000, 0, -20, 4_000_000)
    shape = dict(zip(("count", "height", "width"), bands.shape, strict=True))
    with rasterio.open(path, "w", "GTiff", dtype=bands.dtype, crs=crs, transform=grid, **shape, **options) as file:
        file.write(bands)


WRITERS = {
    **dict.fromkeys([".png", ".bmp", ".pgm"], (GREY, lambda path, data: Pillow.fromarray(data).save(path))),
    ".jpg": (GREY, lambda path, data: Pillow.fromarray(data).save(path, quality=100)),
    ".tif": (VOLUME, tifffile.imwrite),
    ".tiff": (GREY, lambda path, data: write_geotiff(path, data[None])),
    **dict.fromkeys(
        [".nii", ".nii.gz"], (VOLUME, lambda path, data: nibabel.Nifti1Image(data, None).to_filename(path))
    ),
    ".mrc": (VOLUME, mrcfile.write),
    ".nrrd": (VOLUME, lambda path, data: nrrd.write(str(path), data, index_order="C")),
    ".npy": (VOLUME, lambda path, data: np.save(path, np.asfortranarray(data).astype(">i2"))),
    ".h5": (VOLUME, write_hdf5),
}


@pytest.fixture(params=WRITERS)
def sample(request, tmp_path):
    data, write = WRITERS[request.param]
    write(tmp_path / f"a{request.param}", data)
    return (tmp_path / f"a{request.param}").rename(tmp_path / f"Probe ü 1.5{request.param.upper()}"), data


def test_each_format_gives_its_values(sample):
    path, data = sample
    image = read_image(path)
    np.testing.assert_allclose(image.data.astype(int), data, atol=2 * (path.suffix == ".JPG"))
    assert (image.data.dtype, image.name, image.channel_axis, image.mask) == (data.dtype, "Probe ü 1.5", None, None)
    assert (image.spacing is None) == (path.suffix != ".TIFF")
    json.dumps(image.metadata, allow_nan=False)


@pytest.mark.parametrize("share", [0, 0.02, 0.5, 0.9])
def test_a_truncated_file_is_refused_in_one_line(sample, share, capfd):
    path, _ = sample
    whole = path.read_bytes()
    path.write_bytes(whole[: int(share * len(whole))])
    with pytest.raises(InputError, match=r"^.*cut short.*\.$"):
        read_image(path)
    assert capfd.readouterr().err == ""


def test_a_mislabelled_file_is_refused(sample, capfd):
    path, _ = sample
    Pillow.fromarray(np.tile(GREY, (3, 3))).save(path, "GIF")
    with pytest.raises(InputError, match=r"or not in the \w+ format"):
        read_image(path)
    assert capfd.readouterr().err == ""


@pytest.mark.filterwarnings("ignore")
def test_a_damaged_header_raises_nothing_but_input_error(sample, monkeypatch):
    path, _ = sample
    monkeypatch.setattr(limits, "available_memory", lambda: 10**8)
    whole, rng, refused = np.fromfile(path, np.uint8), np.random.default_rng(2), 0
    for _ in range(0 if path.suffix == ".H5" else 40):  # the HDF5 library may crash on these
        damaged = whole.copy()
        damaged[rng.integers(0, 120, 3)] = rng.integers(0, 256, 3)
        damaged.tofile(path)
        try:
            read_image(path)
        except InputError:
            refused += 1
    assert refused or path.suffix == ".H5"


def test_what_memory_cannot_hold_is_refused_with_the_estimate(tmp_path, monkeypatch):
    tifffile.imwrite(tmp_path / "a.tif", np.zeros((5000, 4000), np.uint8), compression="zlib")
    monkeypatch.setattr(limits, "available_memory", lambda: 10**7)
    with pytest.raises(InputError, match="needs 20 MB of memory, and 10 MB is free"):
        read_image(tmp_path / "a.tif")


def test_headers_that_claim_terabytes(tmp_path):
    header = nibabel.Nifti1Header()
    header.set_data_shape((30_000,) * 3)
    (tmp_path / "a.nii").write_bytes(header.binaryblock + bytes(400))
    (tmp_path / "a.nrrd").write_text("NRRD0004\ntype: uchar\ndimension: 3\nsizes: 99999 99999 99999\nencoding: gz\n\nx")
    (tmp_path / "a.pgm").write_bytes(b"P5 2000000 2000000 255 x")
    with h5py.File(tmp_path / "a.h5", "w") as file:
        file.create_dataset("a", (30_000,) * 3, "u1", chunks=(8, 8, 8))[0, 0, 0] = 1
    for path in tmp_path.iterdir():
        with pytest.raises(InputError, match=r"claims [\d.e+]+ [TP]B"):
            read_image(path)


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([[{}, {}], [{}, {}]]))
    with pytest.raises(InputError, match="objects"):
        read_image(tmp_path / "a.npy")


def test_an_array_is_spatial_unless_told(tmp_path):
    np.save(tmp_path / "a.npy", np.zeros((1, 8, 9, 3)))
    assert read_image(tmp_path / "a.npy").shape == (8, 9, 3)
    assert read_image(tmp_path / "a.npy", channel_axis=-1).shape == (8, 9)
    np.save(tmp_path / "a.npy", np.zeros((2, 7, 8, 9)))
    with pytest.raises(InputError, match="--axes or --channel-axis"):
        read_image(tmp_path / "a.npy")
    assert read_image(tmp_path / "a.npy", channel_axis=0).shape == (7, 8, 9)


def test_a_twelve_bit_pgm_keeps_its_values(tmp_path):
    data = RNG.integers(0, 4096, (6, 7))
    (tmp_path / "a.pgm").write_bytes(b"P5\n# a comment\n7 6\n4095\n" + data.astype(">u2").tobytes())
    np.testing.assert_array_equal(read_image(tmp_path / "a.pgm").data, data)


def test_raw_needs_the_exact_shape_and_type(tmp_path):
    path = tmp_path / "a.raw"
    path.write_bytes(bytes(12) + VOLUME.astype(">i2").tobytes())
    np.testing.assert_array_equal(read_image(path, shape=VOLUME.shape, dtype="int16be", offset=12).data, VOLUME)
    for options, cause in (
        ({}, "--shape"),
        ({"shape": VOLUME.shape, "dtype": np.int16}, "--offset 12"),
        ({"shape": (9, 20, 24), "dtype": "int16"}, "has 4812 bytes.*needs 8640"),
        ({"shape": VOLUME.shape, "dtype": "short-ish"}, "--dtype must be"),
    ):
        with pytest.raises(InputError, match=cause):
            read_image(path, **options)


def test_hdf5_axes_voxel_size_and_choice(tmp_path):
    tags = json.dumps({"axes": [{"key": key} for key in "zyxc"]})
    write_hdf5(tmp_path / "a.h5", np.stack([VOLUME] * 2, -1), axistags=tags, element_size_um=[2, 0.5, 0.25])
    image = read_image(tmp_path / "a.h5")
    assert (image.channel_axis, image.spacing, image.unit) == (3, (2, 0.5, 0.25), "um")
    write_hdf5(tmp_path / "a.h5", GREY)
    with pytest.raises(InputError, match="entry/data0, entry/data1"):
        read_image(tmp_path / "a.h5")
    np.testing.assert_array_equal(read_image(tmp_path / "a.h5", select="/entry/data1").data, GREY)


def test_mrc_spacing_follows_permuted_axes(tmp_path):
    with mrcfile.new(tmp_path / "a.mrc", VOLUME) as file:
        file.voxel_size = 10, 20, 30
        file.header.mapc, file.header.mapr, file.header.maps = 3, 1, 2
    image = read_image(tmp_path / "a.mrc")
    assert (image.spacing, image.unit) == (pytest.approx((2, 1, 3)), "nm")


def test_imod_bytes_are_unsigned(tmp_path):
    mrcfile.write(tmp_path / "a.mrc", GREY.view(np.int8))
    with (tmp_path / "a.mrc").open("r+b") as stream:
        stream.seek(152)
        stream.write(b"IMOD")
    np.testing.assert_array_equal(read_image(tmp_path / "a.mrc").data, GREY)


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n")])
def test_a_detached_nrrd_header_as_editors_save_it(tmp_path, encoding, newline):
    VOLUME.tofile(tmp_path / "größe.raw")
    lines = ["NRRD0004", "type: short", "dimension: 3", "sizes: 24 20 5", "endian: little", "encoding: raw"]
    lines += ["spacings: 0.25 0.5 2", 'units: "µm" "µm" "µm"', "data file: größe.raw"]
    (tmp_path / "a.nhdr").write_text("\n".join(lines), encoding, newline=newline)
    image = read_image(tmp_path / "a.nhdr")
    np.testing.assert_array_equal(image.data, VOLUME)
    assert (image.spacing, image.unit) == ((2, 0.5, 0.25), "um")


def test_nrrd_channels_and_directions(tmp_path):
    directions = np.vstack([[np.nan] * 3, AFFINE[:3, :3].T])
    header = {"space": "left-posterior-superior", "space directions": directions}
    nrrd.write(str(tmp_path / "a.nrrd"), np.stack([VOLUME] * 2, -1), header, index_order="C")
    image = read_image(tmp_path / "a.nrrd")
    assert (image.channel_axis, image.spacing, image.unit) == (3, pytest.approx((0.8, 0.5, 4)), "mm")


@pytest.mark.parametrize("kind", [nibabel.Nifti1Image, nibabel.Nifti2Image])
@pytest.mark.parametrize("data", [VOLUME, VOLUME[:, :1], VOLUME[0]])
def test_nifti_comes_back_with_its_affine(tmp_path, kind, data):
    file = kind(data, AFFINE)
    file.header.set_slope_inter(0.5, 100)
    file.to_filename(tmp_path / "t1.nii.gz")
    image = read_image(tmp_path / "t1.nii.gz")
    np.testing.assert_array_equal(image.data, data.squeeze() * 0.5 + 100)
    assert image.spacing == tuple(step for step, size in zip((4, 0.5, 0.8), data.shape, strict=False) if size > 1)
    result = made_result(image, 3)
    result.save(tmp_path)
    labels, chances, mean = (nibabel.load(tmp_path / f"t1_{map}.nii.gz") for map in ("labels", "probabilities", "mean"))
    for written in labels, chances, mean:
        np.testing.assert_allclose(written.affine, AFFINE, atol=1e-6)
    np.testing.assert_array_equal(labels.dataobj, result.labels.reshape(data.shape))
    np.testing.assert_array_equal(chances.get_fdata()[..., 2].squeeze(), result.probabilities[2])
    np.testing.assert_allclose(mean.get_fdata().squeeze(), result.mean, rtol=1e-6)


def test_four_dimensional_nifti_needs_a_choice(tmp_path):
    nibabel.Nifti1Image(np.stack([VOLUME, -VOLUME], -1), AFFINE).to_filename(tmp_path / "a.nii")
    with pytest.raises(InputError, match="time series"):
        read_image(tmp_path / "a.nii")
    assert read_image(tmp_path / "a.nii", channel_axis=3).spacing == (4, 0.5, 0.8)
    np.testing.assert_array_equal(read_image(tmp_path / "a.nii", frame=2).data, -VOLUME)


def test_geotiff_comes_back_with_its_reference_system(tmp_path):
    bands = VOLUME.copy()
    bands[1, :2] = -9999
    write_geotiff(tmp_path / "tile.tif", bands, nodata=-9999)
    image = read_image(tmp_path / "tile.tif")
    assert (image.channel_axis, image.spacing, image.unit, (~image.mask).sum()) == (0, (20, 30), "m", 48)
    result = made_result(image)
    result.save(tmp_path)
    with rasterio.open(tmp_path / "tile.tif") as source, rasterio.open(tmp_path / "tile_labels.tif") as labels:
        assert (labels.crs, labels.transform, labels.nodata) == (source.crs, source.transform, 0)
        assert labels.colormap(1)[1] != labels.colormap(1)[2]
        np.testing.assert_array_equal(labels.read(1), result.labels)
    with rasterio.open(tmp_path / "tile_mean.tif") as mean:
        np.testing.assert_allclose(mean.read(), result.mean, rtol=1e-6)


@pytest.mark.parametrize(("crs", "spacing"), [("EPSG:4326", None), ("EPSG:2263", (6.096012, 9.144018))])
def test_degrees_are_no_pixel_size_and_feet_are_converted(tmp_path, crs, spacing):
    write_geotiff(tmp_path / "a.tif", GREY[None], crs)
    assert read_image(tmp_path / "a.tif").spacing == pytest.approx(spacing)


def test_a_missing_extra_is_named_with_its_install_command(tmp_path, monkeypatch):
    write_geotiff(tmp_path / "a.tif", GREY[None])
    monkeypatch.setitem(sys.modules, "rasterio", None)
    with pytest.raises(InputError, match=r'pip install "\.\[geo\]"'):
        read_image(tmp_path / "a.tif")


@pytest.mark.parametrize(
    ("qform", "sform", "spacing"), [(0, 2, (4, 0.5, 0.8)), (1, 1, (4, 0.5, 0.8)), (1, 4, (2, 2, 2)), (1, 0, (2, 2, 2))]
)
def test_the_sform_gives_the_voxel_size_unless_it_fits_a_template(tmp_path, qform, sform, spacing):
    file = nibabel.Nifti1Image(VOLUME, None)
    file.header.set_qform(np.diag([2, 2, 2, 1]), qform)
    file.header.set_sform(AFFINE, sform)
    file.to_filename(tmp_path / "a.nii")
    assert read_image(tmp_path / "a.nii").spacing == spacing


@pytest.mark.parametrize(
    "fields",
    [
        {"spacings": [-1, 2000, 3], "units": ["um", "nm", "um"]},
        {"space directions": [[0, 0, -1], [0.002, 0, 0], [0, 3000, 0]], "space units": ["mm", "nm", "um"]},
    ],
)
def test_nrrd_units_differ_by_axis(tmp_path, fields):
    nrrd.write(str(tmp_path / "a.nrrd"), VOLUME, fields, index_order="C")
    image = read_image(tmp_path / "a.nrrd")
    assert np.multiply(image.spacing, {"um": 1, "mm": 1000}[image.unit]) == pytest.approx((3, 2, 1))


@pytest.mark.parametrize("entry", ["s%02d.raw 10 2 -2", "LIST\ns10.raw\ns08.raw\ns06.raw\ns04.raw\ns02.raw"])
def test_nrrd_with_a_file_for_each_slice(tmp_path, entry):
    for index, plane in enumerate(VOLUME):
        (tmp_path / f"s{10 - 2 * index:02}.raw").write_bytes(b"abc" + plane.astype(">i2").tobytes())
    fields = "type: short\ndimension: 3\nsizes: 24 20 5\nendian: big\nencoding: raw\nbyte skip: 3"
    (tmp_path / "a.nhdr").write_text(f"NRRD0005\n{fields}\ndata file: {entry}\n")
    np.testing.assert_array_equal(read_image(tmp_path / "a.nhdr").data, VOLUME)
    (tmp_path / "s06.raw").unlink()
    with pytest.raises(InputError, match=r"s06\.raw, which is missing"):
        read_image(tmp_path / "a.nhdr")


@pytest.mark.parametrize("dtype", ["<i2", ">i2", ">f4", "i1"])
def test_mrc_without_its_stamps(tmp_path, dtype):
    mrcfile.write(tmp_path / "a.mrc", VOLUME.astype(dtype))
    with (tmp_path / "a.mrc").open("r+b") as stream:
        stream.seek(208)
        stream.write(bytes(8))
    np.testing.assert_array_equal(read_image(tmp_path / "a.mrc").data, VOLUME.astype(dtype))
