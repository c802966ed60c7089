"""Maps as NIfTI."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from mottle.core.image import Image
from mottle.io.maps.layers import Map


def write_nifti(path: Path, content: Map, image: Image) -> None:
    """Write a map with the placement of the file that `image` came from. Layers go on the fourth axis."""
    placement = image.metadata["nifti"]
    values = np.moveaxis(content.whole(image.shape), 0, -1)
    grid = (*placement["grid"], 1)[:3]
    values = values.reshape(placement["grid"] if content.layers == 1 else (*grid, content.layers))
    file: Any = (nibabel.Nifti2Image if placement["version"] == 2 else nibabel.Nifti1Image)(values, None)
    for name, value in placement["header"].items():
        file.header[name] = value
    if content.dtype is np.uint8:
        file.header.set_intent("label")
    elif content.limits is not None and content.dtype is np.float32:
        file.header["cal_min"], file.header["cal_max"] = content.limits
    file.to_filename(path)
