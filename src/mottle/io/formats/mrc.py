"""MRC and CCP4 maps."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import mrcfile
import numpy as np

from mottle.io.calibration import PixelSize, calibrated
from mottle.io.formats.arrays import packed
from mottle.io.limits import byte_count
from mottle.io.source import Request, Source

_IMOD_STAMP = 1146047817


def open_mrc(path: Path, request: Request) -> Source:
    """The axes stay in their stored order, sections first, whichever directions of the cell they follow."""
    header = _header(path)
    order = [int(header.maps), int(header.mapr), int(header.mapc)]
    axes = "".join("XYZ"[number - 1] for number in order) if sorted(order) == [1, 2, 3] else "ZYX"
    shape = (int(header.nz), int(header.ny), int(header.nx))
    source = packed(path, "MRC", shape, _number_type(header), axes, header.nbytes + int(header.nsymbt))
    sizes = {axis: float(header.cella[axis.lower()]) / max(int(header[f"m{axis.lower()}"]), 1) for axis in "XYZ"}
    lengths = {axis: (size, "angstrom") for axis, size in sizes.items()}
    unset = set(sizes.values()) == {1}
    return replace(source, calibration=PixelSize() if unset else calibrated(lengths, "the MRC header's cell"))


def _header(path: Path) -> Any:
    """Old programs write no stamp and others a wrong one, so the byte order is that in which the header makes sense."""
    for order in "<>":
        header = np.fromfile(path, mrcfile.dtypes.HEADER_DTYPE.newbyteorder(order), 1).reshape(()).view(np.recarray)
        if all(0 < header[name] < 2**24 for name in ("nx", "ny", "nz")) and 0 <= header.mode < 256:
            claimed = byte_count((header.nx, header.ny, header.nz), _number_type(header))
            if claimed <= path.stat().st_size or not 0 <= header.mapc.byteswap() <= 3:
                return header
    raise ValueError("its header holds no sizes that fit it")


def _number_type(header: Any) -> np.dtype:
    # Bytes are signed by the standard, but IMOD's are unsigned unless the first of its flags is set.
    stamp, flags = np.frombuffer(header.tobytes(), header.mode.dtype, 2, offset=152)
    if header.mode == 0 and stamp == _IMOD_STAMP and not flags & 1:
        return np.dtype(np.uint8)
    return mrcfile.utils.data_dtype_from_header(header)
