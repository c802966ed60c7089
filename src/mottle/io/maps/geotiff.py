"""Maps as GeoTIFF."""

import math
import warnings
from pathlib import Path

import numpy as np

from mottle.core.image import Image
from mottle.io.extras import require_extra
from mottle.io.maps.layers import Map, label_colours


def write_geotiff(path: Path, content: Map, image: Image) -> None:
    """Write a map on the grid and reference system of the file that `image` came from, with a band for each layer."""
    require_extra(f"{path} is a GeoTIFF, which needs an extra", "rasterio", extra="geo")
    import rasterio

    placement = image.metadata["geo"]
    labels = content.dtype is np.uint8
    profile = {"height": image.shape[0], "width": image.shape[1], "count": content.layers, "dtype": content.dtype}
    if points := [rasterio.control.GroundControlPoint(*point) for point in placement["points"]]:
        profile["gcps"] = points
    else:
        profile["transform"] = rasterio.Affine(*placement["transform"])
    profile |= {
        "crs": placement["crs"],
        "nodata": 0 if np.dtype(content.dtype).kind == "u" else math.nan,
        "interleave": "band",
    }
    # GDAL may only log a failure to write, so Python writes the bytes.
    with rasterio.MemoryFile() as memory:
        with (
            warnings.catch_warnings(action="ignore", category=rasterio.errors.NotGeoreferencedWarning),
            memory.open(
                driver="GTiff", tiled=True, compress="deflate", zlevel=1, bigtiff="if_safer", **profile
            ) as file,
        ):
            if labels:
                file.write_colormap(1, dict(enumerate(map(tuple, label_colours().tolist()))))
            file.write(content.whole(image.shape))
            if content.names:
                file.descriptions = content.names
        path.write_bytes(memory.getbuffer())
