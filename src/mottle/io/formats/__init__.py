"""One module for each family of formats. Each opener takes a path and a `Request`, and returns a `Source`."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.io.lazy import Window
from mottle.io.limits import MAX_BYTES, byte_count, check_fits, refusing, size_text
from mottle.io.source import Request, Source

# Openers are named rather than imported, so that a PNG does not wait for the libraries of the other formats.
_FORMATS = {
    suffix: (kind, opener)
    for kind, opener, suffixes in (
        ("TIFF", "tiff.series.open_tiff", ".tif .tiff .btf .tf8"),
        ("PNG", "pictures.open_png", ".png"),
        ("JPEG", "pictures.open_jpeg", ".jpg .jpeg"),
        ("BMP", "pictures.open_bmp", ".bmp"),
        ("PGM", "pictures.open_pgm", ".pgm .ppm .pbm .pnm"),
        ("NIfTI", "nifti.open_nifti", ".nii .nii.gz"),
        ("MRC", "mrc.open_mrc", ".mrc .map .rec .ccp4"),
        ("NRRD", "nrrd.open_nrrd", ".nrrd .nhdr"),
        ("NumPy", "arrays.open_npy", ".npy"),
        ("HDF5", "hdf5.open_hdf5", ".h5 .hdf5 .hdf .nxs"),
        ("Zarr", "zarrs.open_zarr", ".zarr"),
        ("raw", "arrays.open_raw", ".raw .vol"),
    )
    for suffix in suffixes.split()
}


def split_name(path: Path) -> tuple[str, str]:
    """A file's stem and its suffix in lower case, with .nii.gz as one suffix."""
    suffix = ("".join(path.suffixes[-2:]) if path.suffix.lower() == ".gz" else path.suffix).lower()
    return path.name[: len(path.name) - len(suffix)], suffix


def format_of(path: Path) -> str | None:
    """The format that a file's name stands for."""
    return _FORMATS.get(split_name(path)[1], (None,))[0]


def is_store(path: Path) -> bool:
    """Whether a folder is a Zarr array or group, whatever its name."""
    return any((path / name).is_file() for name in ("zarr.json", ".zarray", ".zgroup"))


def open_file(path: Path, request: Request) -> Source:
    """Read a file's header."""
    if not (path.is_file() or is_store(path)):
        raise InputError(f"There is no file or folder named {path}.")
    suffix = ".zarr" if path.is_dir() else split_name(path)[1]
    if suffix not in _FORMATS and request.shape is not None:
        suffix = ".raw"
    if suffix not in _FORMATS:
        kinds = ", ".join(dict.fromkeys(kind for kind, _ in _FORMATS.values()))
        raise InputError(f"{path} is not named as a format that mottle reads: {kinds}.")
    kind, opener = _FORMATS[suffix]
    if kind != "raw" and (request.shape is not None or request.dtype is not None or request.offset):
        raise InputError(f"--shape, --dtype and --offset are for raw files, and {path} has a header of its own.")
    if kind not in ("TIFF", "HDF5", "Zarr") and request.select is not None:
        raise InputError(f"--select does not apply to {path}, which holds one image.")
    module, function = opener.rsplit(".", 1)
    open_format = getattr(import_module(f"{__name__}.{module}"), function)
    with refusing(path, kind):
        return guarded(path, open_format(path, request))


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
