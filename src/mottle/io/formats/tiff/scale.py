"""The sizes that a TIFF's headers give: OME, ImageJ, FEI, Zeiss, Gatan, JEOL or the resolution tags."""

import math
import re
from xml.etree import ElementTree

import tifffile

from mottle.io.calibration import METRES, RESOLUTION_TAGS, PixelSize, calibrated, from_metres, known_unit, number

_PRINT_DPI = (72, 96, 100, 120, 144, 150, 180, 200, 240, 300, 350, 400, 600, 1200)
_RESOLUTION_UNITS = {2: "inch", 3: "cm", 4: "mm", 5: "um"}
_GATAN_TAGS = {"X": (65009, 65003), "Y": (65010, 65004), "Z": (65011, 65005)}  # of each axis's size and unit


def calibration_of(file: tifffile.TiffFile, series: int) -> PixelSize:
    """The pixel size of one image in the file."""
    page = file.series[series].keyframe
    if (first := file.pages.first).is_ome and (found := _ome(first.description, series)).steps:
        return found
    if "unit" in (imagej := file.imagej_metadata or {}):
        return _imagej(imagej, page)
    if "PixelWidth" in (scan := (file.fei_metadata or {}).get("Scan", {})):
        return from_metres({"Y": scan.get("PixelHeight"), "X": scan["PixelWidth"]}, "the FEI header's PixelWidth")
    if zeiss := file.sem_metadata:
        return _zeiss(zeiss, page.imagewidth)
    if all(code in first.tags for code in _GATAN_TAGS["X"]):
        tags = {
            axis: (first.tags.valueof(size), first.tags.valueof(unit)) for axis, (size, unit) in _GATAN_TAGS.items()
        }
        return calibrated(tags, "DigitalMicrograph's tags")
    if not (unit := _RESOLUTION_UNITS.get(page.resolutionunit)):
        return PixelSize()
    found = calibrated(_lengths(page, unit, unit), RESOLUTION_TAGS)
    return _jeol(first.description, found) if "<TemReporter" in first.description else _unless_for_print(found, unit)


def _lengths(page: tifffile.TiffPage, y_unit: str, x_unit: str) -> dict[str, tuple[object, object]]:
    width, height = (1 / count if count else 0 for count in page.resolution)
    return {"Y": (height, y_unit), "X": (width, x_unit)}


def _unless_for_print(found: PixelSize, spelling: str, passed_on: bool = False) -> PixelSize:
    """Most programs fill the resolution tags with a size for paper or screen, which ImageJ has `passed_on`."""
    if found.unit is None:
        return found
    microns = found.steps["X"] * METRES[found.unit] * 1e6
    dpi = 25_400 / microns
    usual = any(math.isclose(dpi, setting, rel_tol=0.002) for setting in _PRINT_DPI)
    typed = passed_on and math.isclose(microns, round(microns, 1), rel_tol=1e-5)  # 127 µm is also 200 dpi
    in_inches = known_unit(spelling) == known_unit("inch")
    if (in_inches and dpi <= 2400.5) or (spelling == "cm" and (math.isclose(dpi, 2.54) or (usual and not typed))):
        return PixelSize(origin=f"the file's {dpi:.4g} dpi is a print setting") if dpi > 3 else PixelSize()
    return found


def _imagej(header: dict, page: tifffile.TiffPage) -> PixelSize:
    unit = header["unit"]
    across = (header.get("yunit", unit), unit)
    if unit == "um" and page.resolutionunit == 3:  # ImageJ then takes the resolution to be in pixels a centimetre
        across = ("cm", "cm")
    # ImageJ leaves out a stack's slice spacing of 1.
    depth = (abs(number(header.get("spacing", int(header.get("images", 1) > 1)))), header.get("zunit", unit))
    found = calibrated(_lengths(page, *across) | {"Z": depth}, "the ImageJ header")
    if unit == "um" and found.unit == "mm":
        return PixelSize({axis: step * 1000 for axis, step in found.steps.items()}, "um", found.origin)
    return _unless_for_print(found, unit, passed_on=True)


def ome_planes(xml: str) -> int:
    """How many planes an OME header claims. tifffile makes a list that long before it looks for them."""
    return sum(math.prod(int(entry.get(f"Size{axis}", 1)) for axis in "ZCT") for entry in _ome_images(xml))


def _ome_images(xml: str) -> list[ElementTree.Element]:
    return ElementTree.fromstring(xml).findall("{*}Image/{*}Pixels")


def _ome(xml: str, series: int) -> PixelSize:
    pixels = _ome_images(xml)[series : series + 1]
    lengths = {
        axis: (entry.get(f"PhysicalSize{axis}"), entry.get(f"PhysicalSize{axis}Unit", "um"))
        for entry in pixels
        for axis in "ZYX"
    }
    return calibrated(lengths, "the OME header's PhysicalSize")


def _zeiss(header: dict, width: int) -> PixelSize:
    # tifffile parts a value from its unit only where it can read the number.
    if len(stated := " ".join(map(str, header.get("ap_image_pixel_size", ())[1:])).split()) == 2:
        return calibrated(dict.fromkeys("YX", (stated[0], stated[1])), "the Zeiss header's Image Pixel Size")
    if len(numbers := header.get("", ())) < 4:
        return PixelSize()
    # The header's plain Pixel Size is that of a frame 1024 wide, whatever the width of the picture.
    size = number(numbers[3]) * 1024 / width
    origin = f"the Zeiss header's Pixel Size, scaled from a width of 1024 to {width}"
    return from_metres(dict.fromkeys("YX", size), origin)


def _jeol(xml: str, enlarged: PixelSize) -> PixelSize:
    """JEOL's SightX gives the size of a pixel at the magnification that its report states."""
    lenses = re.search("<ImageFormingSystem>.*?</ImageFormingSystem>", xml, re.DOTALL)
    entries = dict(re.findall(r"<(\w+)>([^<]*)</", lenses[0] if lenses else ""))
    magnification = number(entries.get("SelectorValue"))
    if "<EosMode>eosTEM<" not in xml or entries.get("ModeString") != "MAG" or not (magnification and enlarged.unit):
        return PixelSize(origin="the JEOL header gives none in this mode")
    sizes = {axis: step * METRES[enlarged.unit] / magnification for axis, step in enlarged.steps.items()}
    return from_metres(sizes, "the JEOL header's magnification and the resolution tags")
