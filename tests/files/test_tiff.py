import numpy as np
import pytest
import tifffile

from mottle import InputError, read_image
from mottle.io import read_mask

RNG = np.random.default_rng(0)
GREY = RNG.integers(0, 256, (20, 24), np.uint8)
VOLUME = RNG.integers(0, 65536, (5, 20, 24), np.uint16)


@pytest.fixture
def saved(tmp_path):
    def write(data, name="scan.tif", **options):
        tifffile.imwrite(tmp_path / name, data, **options)
        return tmp_path / name

    return write


def codes(image):
    return [notice.code for notice in image.notices]


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"metadata": None},
        {"bigtiff": True, "tile": (16, 16), "compression": "zstd"},
        {"compression": "lzw", "predictor": True, "byteorder": ">"},
        {"imagej": True, "metadata": {"axes": "ZYX"}},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "truncate": True},
        {"imagej": True, "metadata": {"axes": "ZYX"}, "compression": "zlib"},
        {"ome": True, "metadata": {"axes": "ZYX"}},
    ],
)
def test_a_volume_reads_whole_or_not_at_all(saved, options):
    path = saved(VOLUME, **options)
    image = read_image(path)
    np.testing.assert_array_equal(image.data, VOLUME, strict=True)
    assert (image.channel_axis, image.spacing, image.mask, image.notices, image.name) == (None, None, None, (), "scan")
    whole = path.read_bytes()
    for length in range(0, len(whole), 149):
        path.write_bytes(whole[:length])
        try:
            data = read_image(path).data
        except InputError as error:
            assert "cut short" in str(error)
        else:  # only spare headers were lost
            np.testing.assert_array_equal(data, VOLUME, err_msg=f"cut at {length} of {len(whole)}")


def test_slices_appended_one_at_a_time_are_a_volume(saved):
    for plane in VOLUME:
        path = saved(plane, append=True)
    np.testing.assert_array_equal(read_image(path).data, VOLUME)


def test_three_slices_are_not_colour(saved):
    path = saved(VOLUME[:3], photometric="rgb", planarconfig="separate")  # what tifffile does unless told otherwise
    assert (read_image(path).shape, codes(read_image(path))) == ((3, 20, 24), ["axes-guessed"])
    assert (read_image(path, channel_axis=0).shape, codes(read_image(path, channel_axis=0))) == ((20, 24), [])
    assert read_image(saved(VOLUME[:3], photometric="minisblack", metadata=None)).shape == (3, 20, 24)
    assert read_image(saved(VOLUME[:3], imagej=True, metadata={"spacing": 2, "unit": "um"})).spacing == (2, 1, 1)


def test_hyperstack_axes_and_their_overrides(saved):
    data = VOLUME.reshape(5, 2, 10, 24)
    assert read_image(saved(data, imagej=True, metadata={"axes": "ZCYX"})).channel_axis == 1
    path = saved(data, imagej=True, metadata={"axes": "TCYX"})
    with pytest.raises(InputError, match=r"time series of 5 frames.*--axes ZCYX"):
        read_image(path)
    assert read_image(path, axes="zcyx").shape == (5, 10, 24)
    np.testing.assert_array_equal(read_image(path, frame=2).data, data[1])
    with pytest.raises(InputError, match="--axes needs"):
        read_image(path, axes="ZYX")


def test_grey_in_other_clothes_reads_as_shown(saved):
    ramp = np.tile(np.arange(256, dtype=np.uint16)[::-1] * 257, (3, 1))
    for data, options in (
        (np.dstack([GREY] * 3), {"photometric": "rgb"}),
        (255 - GREY, {"photometric": "miniswhite"}),
        (255 - GREY, {"colormap": ramp}),
    ):
        np.testing.assert_array_equal(read_image(saved(data, **options)).data, GREY, strict=True)


def test_imagej_false_colour_keeps_the_values(saved):
    table = np.array([np.arange(256), np.arange(256) // 2, np.zeros(256)], np.uint16) * 256
    np.testing.assert_array_equal(read_image(saved(GREY, imagej=True, colormap=table)).data, GREY)
    assert read_image(saved(GREY, colormap=table)).data.shape == (20, 24, 3)


def test_imagej_signed_values_lose_their_offset(saved):
    path = saved(VOLUME, imagej=True, metadata={"axes": "ZYX", "cf": 0, "c0": -32768.0, "c1": 1.0})
    np.testing.assert_array_equal(read_image(path).data, VOLUME.astype(int) - 32768)


def test_an_imagej_calibration_line_gives_the_values_but_spares_a_mask(saved):
    for line in (-32768, 2), (-5, 0.25):
        path = saved(VOLUME, imagej=True, metadata={"axes": "ZYX", "cf": 0, "c0": line[0], "c1": line[1]})
        np.testing.assert_array_equal(read_image(path).data, line[0] + line[1] * VOLUME.astype(float))
    path = saved(GREY & 128, imagej=True, metadata={"cf": 0, "c0": -1000, "c1": 4})
    np.testing.assert_array_equal(read_mask(path, read_image(path)), GREY > 127)
    image = read_image(saved(GREY, imagej=True, metadata={"cf": 7, "c0": 1, "c1": 2, "c2": 3, "c3": 4}))
    assert (codes(image), image.data.dtype) == (["uncalibrated-values"], np.uint8)


def fei_tag(rows):
    text = f"[Scan]\r\nPixelWidth=2.5e-009\r\nPixelHeight=2.5e-009\r\n[Image]\r\nResolutionY={rows}\r\n"
    return [(34682, "s", 0, text, True)]


def zeiss_tag(more=""):
    text = f"0\r\n0\r\n0\r\n3.0e-009\r\nAP_PIXEL_SIZE\r\nPixel Size = 3.0 nm\r\n{more}".encode("latin-1")
    return [(34118, "B", len(text), text, True)]


PER_CM = {"resolution": (5000, 5000), "resolutionunit": "CENTIMETER", "metadata": None}
GATAN = [(65003, "s", 0, "nm"), (65004, "s", 0, "nm"), (65009, "d", 1, 0.25), (65010, "d", 1, 0.5)]
JEOL = (
    "<TemReporter><Eos><EosMode>eosTEM</EosMode></Eos><SelectorValue>3</SelectorValue><ImageFormingSystem>"
    "<ModeString>{}</ModeString><SelectorValue>1000</SelectorValue></ImageFormingSystem></TemReporter>"
)


@pytest.mark.parametrize(
    ("options", "spacing", "unit"),
    [
        ({"resolution": (72, 72)}, None, None),
        ({"resolution": (118.11, 118.11), "resolutionunit": "CENTIMETER"}, None, None),
        ({"resolution": (1, 1), "resolutionunit": "CENTIMETER"}, None, None),
        ({"resolution": (2000, 1000), "resolutionunit": "CENTIMETER"}, (0.01, 0.005), "mm"),
        ({"imagej": True, "resolution": (300, 300), "metadata": {"unit": "inch"}}, None, None),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "pixel"}}, None, None),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "\\u00B5m"}}, (0.5, 0.25), "um"),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "microns", "yunit": "nm"}}, (5e-4, 0.25), "um"),
        ({"ome": True, "metadata": {"PhysicalSizeX": 0.2, "PhysicalSizeY": 0.3}}, (0.3, 0.2), "um"),
        ({"extratags": fei_tag(20), "resolution": (64, 64)}, (2.5, 2.5), "nm"),
        ({"imagej": True, "resolution": (4, 2), "metadata": {"unit": "\\u03BCm"}}, (0.5, 0.25), "um"),
        ({"imagej": True, "resolution": (1, 1), "metadata": {"unit": "\\u212B"}}, (0.1, 0.1), "nm"),
        ({"imagej": True, "resolution": (1 / 0.0127,) * 2, "metadata": {"unit": "cm"}}, (0.127, 0.127), "mm"),
        ({"imagej": True, "resolution": (118.11, 118.11), "metadata": {"unit": "cm"}}, None, None),
        ({"description": "ImageJ=1.53\nunit=um\n", **PER_CM}, (2, 2), "um"),
        ({"description": JEOL.format("MAG"), **PER_CM}, (2, 2), "nm"),
        ({"description": JEOL.format("DIFF"), **PER_CM}, None, None),
        ({"extratags": GATAN, "resolution": (72, 72)}, (0.5, 0.25), "nm"),
        ({"extratags": [(34682, "s", 0, fei_tag(20)[0][3].replace(".", ","), True)]}, (2.5, 2.5), "nm"),
        ({"extratags": zeiss_tag("AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 1,5 µm\r\n")}, (1.5, 1.5), "um"),
        ({"extratags": zeiss_tag()}, (128, 128), "nm"),
        ({"extratags": zeiss_tag("AP_IMAGE_PIXEL_SIZE\r\nImage Pixel Size = 1.5 µm\r\n")}, (1.5, 1.5), "um"),
    ],
)
def test_pixel_sizes(saved, options, spacing, unit):
    image = read_image(saved(GREY, **options))
    assert (image.spacing, image.unit) == (pytest.approx(spacing), unit)


def test_options_override_the_pixel_size(saved):
    path = saved(GREY, imagej=True, resolution=(4, 2), metadata={"unit": "um"})
    image = read_image(path, spacing=3, unit="cm")
    assert (image.spacing, image.unit) == ((30, 30), "mm")
    assert (read_image(path, unit="nm").spacing, read_image(path, unit="nm").unit) == ((0.5, 0.25), "nm")
    assert (read_image(path, spacing=3).unit, codes(read_image(path, spacing=3))) == ("um", ["unit-assumed"])


def test_the_fei_header_places_the_data_bar(saved):
    path = saved(GREY, extratags=fei_tag(17))
    assert read_image(path).mask.all(1).tolist() == [True] * 17 + [False] * 3
    assert read_image(path, data_bar=False).mask is None


def test_orientation_turns_the_pixel_size_too(saved):
    turned = [(274, "H", 1, 6, True)]
    image = read_image(saved(GREY, imagej=True, resolution=(4, 2), metadata={"unit": "um"}, extratags=turned))
    np.testing.assert_array_equal(image.data, np.rot90(GREY, -1))
    assert image.spacing == (0.25, 0.5)


def test_a_second_page_of_half_the_size_is_named(saved):
    saved(GREY, metadata=None)
    assert codes(read_image(saved(GREY[::2, ::2], append=True, metadata=None))) == ["left-out"]


def test_a_preview_is_left_out_but_a_second_image_needs_choosing(saved):
    saved(GREY[::4, ::4], metadata=None)
    image = read_image(saved(GREY, append=True, metadata=None))
    assert (image.shape, codes(image)) == ((20, 24), ["left-out"])
    path = saved(GREY[:18], append=True, metadata=None)
    with pytest.raises(InputError, match="3 separate images"):
        read_image(path)
    assert read_image(path, select=3).shape == (18, 24)


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("side", [40, 30_000, 2_000_000])
def test_a_header_that_claims_too_much_is_refused(saved, compression, side):
    path = saved(GREY, metadata=None, compression=compression)
    with tifffile.TiffFile(path, mode="r+") as file:
        for name in "ImageWidth", "ImageLength", "RowsPerStrip":
            file.pages[0].tags[name].overwrite(side, dtype=4)
    with pytest.raises(InputError, match=r"damaged|limit"):
        read_image(path)


@pytest.mark.parametrize(("count", "cause"), [(7, "missing"), (10**8, "claims 100000000 planes")])
def test_an_ome_header_that_claims_more_slices_is_refused(saved, count, cause):
    path = saved(VOLUME, ome=True, metadata={"axes": "ZYX"})
    tifffile.tiffcomment(path, tifffile.tiffcomment(path).replace('SizeZ="5"', f'SizeZ="{count}"'))
    with pytest.raises(InputError, match=cause):
        read_image(path)


def test_a_stale_shape_in_the_description_loses_no_slices(saved):
    path = saved(VOLUME, compression="zlib")
    tifffile.tiffcomment(path, '{"shape": [7, 20, 24]}')
    np.testing.assert_array_equal(read_image(path).data, VOLUME)
