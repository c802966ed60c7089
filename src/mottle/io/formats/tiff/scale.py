"""The sizes that a TIFF's headers give: OME, ImageJ, FEI, Zeiss or the resolution tags."""

import math
from xml.etree import ElementTree

import tifffile

from mottle.io.calibration import METRES, Calibration, calibrated, from_metres, known_unit

_PRINT_DPI = (72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200)
_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}


def calibration_of(file: tifffile.TiffFile, series: int) -> Calibration:
    """The pixel size of one image in the file."""
    page = file.series[series].keyframe
    if (first := file.pages.first).is_ome and (found := _ome(first.description, series)).steps:
        return found
    if "unit" in (imagej := file.imagej_metadata or {}):
        return _imagej(imagej, page)
    if "PixelWidth" in (scan := (file.fei_metadata or {}).get("Scan", {})):
        return from_metres(scan["PixelHeight"] or 0, scan["PixelWidth"] or 0, "the FEI header's PixelWidth")
    if zeiss := file.sem_metadata:
        return _zeiss(zeiss, page.imagewidth)
    if unit := _RESOLUTION_UNITS.get(page.resolutionunit):
        return _unless_for_print(calibrated(_lengths(page, unit, unit), "the TIFF resolution tags"), unit)
    return Calibration()


def _lengths(page: tifffile.TiffPage, y_unit: str, x_unit: str) -> dict[str, tuple[float, object]]:
    width, height = (1 / count if count else 0 for count in page.resolution)
    return {"Y": (height, y_unit), "X": (width, x_unit)}


def _unless_for_print(found: Calibration, spelling: str) -> Calibration:
    """Most programs fill the resolution tags with a size for paper or screen, and ImageJ passes it on."""
    if found.unit is None:
        return found
    dpi = 0.0254 / (found.steps["X"] * METRES[found.unit])
    in_inches = known_unit(spelling) == known_unit("inch")
    usual = any(math.isclose(dpi, setting, rel_tol=0.002) for setting in (2.54, *_PRINT_DPI))
    if (in_inches and dpi <= 2400.5) or (spelling == "cm" and usual):
        return Calibration(origin=f"the file's {dpi:.4g} dpi is a print setting") if dpi > 3 else Calibration()
    return found


def _imagej(header: dict, page: tifffile.TiffPage) -> Calibration:
    unit = header["unit"]
    # ImageJ leaves out a stack's slice spacing of 1.
    depth = (abs(header.get("spacing", int(header.get("images", 1) > 1))), header.get("zunit", unit))
    found = calibrated(_lengths(page, header.get("yunit", unit), unit) | {"Z": depth}, "the ImageJ header")
    return _unless_for_print(found, unit)


def ome_planes(xml: str) -> int:
    """How many planes an OME header claims. tifffile makes a list that long before it looks for them."""
    return sum(math.prod(int(entry.get(f"Size{axis}", 1)) for axis in "ZCT") for entry in _ome_images(xml))


def _ome_images(xml: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")


def _ome(xml: str, series: int) -> Calibration:
    pixels = _ome_images(xml)[series : series + 1]
    lengths = {
        axis: (float(entry.get(f"PhysicalSize{axis}", 0)), entry.get(f"PhysicalSize{axis}Unit", "um"))
        for entry in pixels
        for axis in "ZYX"
    }
    return calibrated(lengths, "the OME header's PhysicalSize")


def _zeiss(header: dict, width: int) -> Calibration:
    if len(stated := header.get("ap_image_pixel_size", ())) == 3:
        return calibrated(dict.fromkeys("YX", stated[1:]), "the Zeiss header's Image Pixel Size")
    if len(numbers := header.get("", ())) < 4:
        return Calibration()
    # The header's plain Pixel Size is that of a frame 1024 wide, whatever the width of the picture.
    size = numbers[3] * 1024 / width
    return from_metres(size, size, f"the Zeiss header's Pixel Size, scaled from a width of 1024 to {width}")
