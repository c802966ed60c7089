"""Volume Graphics' VGI header, with which Nikon, Waygate and other scanners describe a raw VOL file."""

import re
from dataclasses import replace
from pathlib import Path, PureWindowsPath

import numpy as np

from mottle.core.errors import InputError
from mottle.io.calibration import calibrated
from mottle.io.formats.arrays import packed
from mottle.io.limits import byte_count
from mottle.io.source import Request, Source

_KINDS = {"unsigned integer": "u", "signed integer": "i", "integer": "i", "float": "f"}


def open_vgi(path: Path, request: Request) -> Source:
    """The section of the file says what is stored; that of the representation only how VGStudio maps it."""
    sections = _sections(path)
    files = [entries for name, entries in sections if re.fullmatch("file[0-9]+", name)]
    if len(files) > 1:
        raise InputError(f"{path} joins {len(files)} files, and mottle reads a VGI of one; name the folder of slices.")
    if not files:
        raise ValueError("it has no [file1] section")
    shown = dict(sections).get("representation", {})
    typed = "datatype" in files[0] or "bitsperelement" in files[0]
    file = ({"size": shown.get("size", "")} if typed else shown) | files[0]
    if file.get("fileformat", "raw").lower() != "raw" or file["datatype"].lower() not in _KINDS:
        raise InputError(f"{path} describes {file.get('fileformat')} data of {file['datatype']}, not raw numbers.")
    shape, offset = tuple(map(int, file["size"].split()))[::-1], int(file.get("skipheader", 0))
    dtype = np.dtype(f"<{_KINDS[file['datatype'].lower()]}{int(file['bitsperelement']) // 8}")
    # The name may be a path on the scanner's computer, or the pair may have been renamed. The namesake comes first,
    # since a renamed header still names the volume that it was written for.
    named = path.parent / PureWindowsPath(file.get("name", "").strip('"')).name
    if not (volume := next(filter(Path.is_file, (path.with_suffix(".vol"), named)), None)):
        raise InputError(f"{path} keeps its pixels in {named}, which is missing.")
    if (size := volume.stat().st_size) > (wanted := offset + byte_count(shape, dtype)):
        raise InputError(f"{volume} has {size} bytes, but {path.name} describes {wanted}.")
    geometry = next((entries for name, entries in sections if name == "geometry" and "resolution" in entries), {})
    sizes = zip("XYZ", geometry.get("resolution", "").split(), strict=False)
    unit = geometry.get("unit", "").replace("\ufffd", "µ")  # in one of Windows' code pages
    scale = calibrated({axis: (step, unit) for axis, step in sizes}, f"the resolution in {path.name}")
    return replace(packed(volume, "VGI", shape, dtype, "ZYX", offset), calibration=scale)


def _sections(path: Path) -> list[tuple[str, dict[str, str]]]:
    """Not an INI file: the names of sections repeat, under headings in braces."""
    sections: list[tuple[str, dict[str, str]]] = [("", {})]
    with path.open(encoding="utf-8-sig", errors="replace") as stream:
        for line in map(str.strip, stream.read(2**24).splitlines()):
            if line.startswith("["):
                sections.append((line.strip("[]").lower(), {}))
            elif "=" in line:
                name, _, value = line.partition("=")
                sections[-1][1][name.strip().lower()] = value.strip()
    return sections
