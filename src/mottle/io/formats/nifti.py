"""NIfTI-1 and NIfTI-2. The axes stay in nibabel's order, so that arrays from either line up."""

from pathlib import Path
from typing import Any

import nibabel
import numpy as np

from mottle.io.calibration import PixelSize, in_customary_unit
from mottle.io.limits import DEFLATE_RATIO, byte_count, check_holds
from mottle.io.placement import placement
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
    grid = {
        "version": 2 if isinstance(file, nibabel.Nifti2Image) else 1,
        "suffix": ".nii.gz" if packed else ".nii",
        "grid": list(map(int, stored.shape[:3])),
        "affine": file.affine.tolist(),
        "header": {name: np.nan_to_num(header[name]).tolist() for name in _PLACEMENT},
    }
    shape = tuple(map(int, stored.shape))
    placed = header["qform_code"] or header["sform_code"]
    return Source(
        format="NIfTI",
        shape=shape,
        dtype=dtype,
        axes="XYZTCQQ"[: len(shape)],
        read=lambda: np.asarray(stored, dtype),
        calibration=_calibration(header),
        metadata={"nifti": grid} | (placement(file.affine[:3, 3], file.affine[:3, :3].T) if placed else {}),
        part=None if packed else lambda window: np.asarray(stored[window], dtype),
    )


def _calibration(header: Any) -> PixelSize:
    # The shortest decimals, so that a stored 0.8 is not reported as 0.800000012.
    sizes = [abs(float(str(size))) for size in header.get_zooms()[:3]]
    unit, origin = {1: "m", 2: "mm", 3: "um"}.get(int(header["xyzt_units"]) % 8), "the NIfTI header"
    # An sform outranks the plain sizes, unless it stretches the scan on to a template and a qform has the scanner's.
    if header["sform_code"] in (1, 2) or (header["sform_code"] and not header["qform_code"]):
        steps = np.linalg.norm(header.get_sform()[:3, : len(sizes)], axis=0)
        if steps.all() and np.isfinite(steps).all() and not np.allclose(steps, sizes, 1e-4, 0):
            sizes, origin = [float(f"{step:.7g}") for step in steps], "the NIfTI header's sform"
    return in_customary_unit(sizes, unit, origin)
