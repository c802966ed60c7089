"""GeoTIFF, through GDAL."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np

from mottle.io.calibration import PixelSize, calibrated
from mottle.io.extras import require_extra
from mottle.io.source import Source


def _opened(path: Path) -> Any:
    require_extra(f"{path} is a GeoTIFF, which needs an extra", "rasterio", extra="geo")
    import rasterio

    with warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning):
        return rasterio.open(path.resolve(), driver="GTiff")


def open_geotiff(path: Path) -> Source:
    """The bands are channels. A pixel is used only where every band has data."""
    with _opened(path) as file:
        colours = [colour.name for colour in file.colorinterp]
        bands = [band for band, colour in zip(file.indexes, colours, strict=True) if colour != "alpha"]
        points, points_crs = file.gcps
        crs = file.crs or points_crs
        placement = {
            "grid": list(file.shape),
            "crs": crs.to_wkt() if crs else None,
            "transform": list(file.transform)[:6],
            "points": [[point.row, point.col, point.x, point.y, point.z] for point in points],
        }
        shape, dtype, scale = (len(bands), *file.shape), np.dtype(file.dtypes[0]), _calibration(file)
        whole = all(flag.name == "all_valid" for flags in file.mask_flag_enums for flag in flags)

    def read() -> np.ndarray:
        with _opened(path) as file:
            return file.read(bands)

    def read_mask() -> np.ndarray:
        with _opened(path) as file:
            return file.read_masks(bands).all(0)

    axes = "SYX" if colours[:3] == ["red", "green", "blue"] and len(bands) == 3 else "CYX"
    return Source(
        "GeoTIFF", shape, dtype, axes, read, scale, read_mask=None if whole else read_mask, metadata={"geo": placement}
    )


def _calibration(file: Any) -> PixelSize:
    if file.transform.is_identity:
        return PixelSize()
    if file.crs and file.crs.is_geographic:
        return PixelSize(origin="the file's grid is in degrees, which are not lengths")
    unit, factor = ("m", file.crs.units_factor[1]) if file.crs else (None, 1)
    width, height = file.res
    return calibrated({"Y": (height * factor, unit), "X": (width * factor, unit)}, "the GeoTIFF's grid")
