"""NIfTI-1 and NIfTI-2. The axes stay in nibabel's order, so that arrays from either line up."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from mottle.io.calibration import Calibration, calibrated
from mottle.io.limits import DEFLATE_RATIO, byte_count, check_holds
from mottle.io.source import Request, Source

# The header's fields that place the voxels in the world.
_PLACEMENT = (
    *("pixdim", "xyzt_units", "qform_code", "sform_code", "srow_x", "srow_y", "srow_z"),
    *("quatern_b", "quatern_c", "quatern_d", "qoffset_x", "qoffset_y", "qoffset_z"),
)


def open_nifti(path: Path, request: Request) -> Source:
    """Describe the values after the header's slope and intercept."""
    file: Any = nibabel.load(path, mmap=False)
    header, stored = file.header, file.dataobj
    packed = path.suffix.lower() == ".gz"
    check_holds(path, stored.offset + byte_count(stored.shape, stored.dtype), DEFLATE_RATIO if packed else 1)
    dtype = stored.dtype
    if (stored.slope, stored.inter) != (1, 0):
        narrow = dtype.itemsize <= 2 and abs(stored.inter) < abs(stored.slope) * 2**17
        dtype = np.dtype(np.float32 if narrow else np.float64)
    placement = {
        "version": 2 if isinstance(file, nibabel.Nifti2Image) else 1,
        "suffix": ".nii.gz" if packed else ".nii",
        "grid": list(map(int, stored.shape[:3])),
        "affine": file.affine.tolist(),
        "header": {name: np.nan_to_num(header[name]).tolist() for name in _PLACEMENT},
    }
    shape = tuple(map(int, stored.shape))
    return Source(
        format="NIfTI",
        shape=shape,
        dtype=dtype,
        axes="XYZTCQQ"[: len(shape)],
        read=lambda: np.asarray(stored, dtype),
        calibration=_calibration(header),
        metadata={"nifti": placement},
        part=None if packed else lambda window: np.asarray(stored[window], dtype),
    )


def _calibration(header: Any) -> Calibration:
    # The shortest decimals, so that a stored 0.8 is not reported as 0.800000012.
    sizes = [abs(float(str(size))) for size in header.get_zooms()[:3]]
    unit, origin = {1: "m", 2: "mm", 3: "um"}.get(int(header["xyzt_units"]) % 8), "the NIfTI header"
    if unit is None and set(sizes) != {1}:
        unit, origin = "mm", "the NIfTI header, which names no unit, so the customary mm was taken"
    return calibrated({axis: (size, unit) for axis, size in zip("XYZ", sizes, strict=False)}, origin)
