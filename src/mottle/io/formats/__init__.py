"""One module for each family of formats. Each opener takes a path and a `Request`, and returns a `Source`."""

from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path
from pkgutil import resolve_name
from typing import NamedTuple

import numpy as np

from mottle.core.errors import InputError
from mottle.io.lazy import Window
from mottle.io.limits import MAX_BYTES, byte_count, check_fits, refusing, size_text
from mottle.io.sidefiles import with_side_file
from mottle.io.source import Request, Source


class Format(NamedTuple):
    """The opener is named rather than imported, so that a PNG does not wait for the libraries of other formats."""

    name: str
    opener: str
    suffixes: str
    several: bool = False  # a file may hold several images, among which --select chooses


FORMATS = (
    Format("TIFF", "tiff.series.open_tiff", ".tif .tiff .btf .tf8", several=True),
    Format("PNG", "pictures.open_png", ".png"),
    Format("JPEG", "pictures.open_jpeg", ".jpg .jpeg"),
    Format("BMP", "pictures.open_bmp", ".bmp"),
    Format("PGM", "pictures.open_pgm", ".pgm .ppm .pbm .pnm"),
    Format("DICOM", "dicom.series.open_dicom", ".dcm .dicom .ima"),
    Format("NIfTI", "nifti.open_nifti", ".nii .nii.gz"),
    Format("MRC", "mrc.open_mrc", ".mrc .map .rec .ccp4"),
    Format("NRRD", "nrrd.open_nrrd", ".nrrd .nhdr"),
    Format("MetaImage", "metaimage.open_metaimage", ".mha .mhd"),
    Format("DigitalMicrograph", "vendors.gatan.open_dm", ".dm3 .dm4", several=True),
    Format("EMD", "vendors.velox.open_emd", ".emd", several=True),
    Format("TXM", "vendors.xradia.open_txm", ".txm .txrm .xrm"),
    Format("CZI", "vendors.czi.open_czi", ".czi", several=True),
    Format("VGI", "vendors.vgi.open_vgi", ".vgi"),
    Format("NumPy", "arrays.open_npy", ".npy"),
    Format("HDF5", "hdf5.datasets.open_hdf5", ".h5 .hdf5 .hdf .nxs .nx .nx5 .nexus", several=True),
    Format("Zarr", "zarrs.open_zarr", ".zarr", several=True),
    Format("raw", "arrays.open_raw", ".raw .vol"),
)
_BY_SUFFIX = {suffix: entry for entry in FORMATS for suffix in entry.suffixes.split()}


def split_name(path: Path) -> tuple[str, str]:
    """A file's stem and its suffix in lower case, with .nii.gz as one suffix."""
    suffix = ("".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix).lower()
    return path.name[: len(path.name) - len(suffix)], suffix


def format_of(path: Path) -> str | None:
    """The format that a file's name stands for."""
    return entry.name if (entry := _BY_SUFFIX.get(split_name(path)[1])) else None


def is_store(path: Path) -> bool:
    """Whether a folder is a Zarr array or group, whatever its name."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def is_dicom(path: Path) -> bool:
    """Scanners give their files any name, so those not named as another format are asked for DICOM's signature."""
    if format_of(path) is not None or path.name.upper() == "DICOMDIR" or not path.is_file():
        return format_of(path) == "DICOM"
    with path.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def open_file(path: Path, request: Request) -> Source:
    """Read a file's header."""
    if not (path.is_file() or is_store(path)):
        raise InputError(f"There is no file or folder named {path}.")
    path, entry = _recognised(path, request)
    if entry.name != "raw" and (request.shape is not None or request.dtype is not None or request.offset):
        raise InputError(f"--shape, --dtype and --offset are for raw files, and {path} has a header of its own.")
    if not entry.several and request.select is not None:
        raise InputError(f"--select does not apply to {path}, which holds one image.")
    with refusing(path, entry.name):
        source = resolve_name(f"{__name__}.{entry.opener}")(path, request)
    if source.picture and not request.overlay:
        source = with_side_file(path, source)
    return guarded(path, source)


def open_series(folder: Path, request: Request) -> Source | None:
    """The DICOM series in a folder, unless other images outnumber its files. A DICOMDIR brings in the subfolders."""
    paths = [path for path in folder.glob("**/*" if (folder / "DICOMDIR").exists() else "*") if path.name[0] != "."]
    if request.select is not None and not request.select.isdecimal():
        paths = [path for path in paths if fnmatch(path.name.lower(), request.select.lower())]
        request = replace(request, select=None)
    series = sorted(filter(is_dicom, paths))
    if not series or 2 * len(series) < len({*series, *filter(format_of, paths)}):
        return None
    with refusing(folder, "DICOM"):
        return guarded(folder, resolve_name(f"{__name__}.dicom.series.open_files")(folder, series, request))


def _recognised(path: Path, request: Request) -> tuple[Path, Format]:
    """The file that holds the header, and its format."""
    suffix = ".zarr" if path.is_dir() else split_name(path)[1]
    if suffix in (".raw", ".vol") and request.shape is None:
        for header in ".vgi", ".mhd", ".nhdr":
            if path.with_suffix(header).is_file():
                return path.with_suffix(header), _BY_SUFFIX[header]
    if suffix not in _BY_SUFFIX:
        if request.shape is None and not is_dicom(path):
            kinds = ", ".join(entry.name for entry in FORMATS)
            raise InputError(f"{path} is not named as a format that mottle reads: {kinds}.")
        suffix = ".dcm" if request.shape is None else ".raw"
    return path, _BY_SUFFIX[suffix]


def guarded(path: Path, source: Source) -> Source:
    """`source`, checked against the limits, with a `read` that refuses plainly."""
    size = byte_count(source.shape, source.dtype)
    if source.dtype.kind not in "buif":
        raise InputError(f"{path} must hold real numbers, not {source.dtype}.")
    if min(source.shape, default=0) < 1:
        raise InputError(f"{path} holds no image: its shape is {source.shape}.")
    if size > MAX_BYTES:
        raise InputError(f"{path} claims {size_text(size)} of pixels, and the limit is {size_text(MAX_BYTES)}.")

    def read() -> np.ndarray:
        if size > 2**24:
            check_fits(path, size)
        with refusing(path, source.format):
            stored = source.read().reshape(source.shape)
            return stored.astype(source.dtype.newbyteorder("="), copy=False)

    def part(window: Window) -> np.ndarray:
        assert source.part is not None
        with refusing(path, source.format):
            return source.part(window).astype(source.dtype.newbyteorder("="), copy=False)

    return replace(source, read=read, part=source.part and part)
