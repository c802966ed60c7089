"""MRC and CCP4 maps."""

from dataclasses import replace
from pathlib import Path

import mrcfile
import numpy as np

from mottle.io.calibration import Calibration, calibrated
from mottle.io.formats.arrays import packed
from mottle.io.source import Request, Source

_IMOD_STAMP = 1146047817


def open_mrc(path: Path, request: Request) -> Source:
    """The axes stay in their stored order, sections first, whichever directions of the cell they follow."""
    with mrcfile.open(path, header_only=True) as file:
        header = file.header
    order = [int(header.maps), int(header.mapr), int(header.mapc)]
    axes = "".join("XYZ"[number - 1] for number in order) if sorted(order) == [1, 2, 3] else "ZYX"
    shape = (int(header.nz), int(header.ny), int(header.nx))
    source = packed(path, "MRC", shape, _number_type(header), axes, header.nbytes + int(header.nsymbt))
    sizes = {axis: float(header.cella[axis.lower()]) / max(int(header[f"m{axis.lower()}"]), 1) for axis in "XYZ"}
    lengths = {axis: (size, "angstrom") for axis, size in sizes.items()}
    unset = set(sizes.values()) == {1}
    return replace(source, calibration=Calibration() if unset else calibrated(lengths, "the MRC header's cell"))


def _number_type(header: np.recarray) -> np.dtype:
    # Bytes are signed by the standard, but IMOD's are unsigned unless the first of its flags is set.
    stamp, flags = np.frombuffer(header.tobytes(), header.mode.dtype, 2, offset=152)
    if header.mode == 0 and stamp == _IMOD_STAMP and not flags & 1:
        return np.dtype(np.uint8)
    return mrcfile.utils.data_dtype_from_header(header)
