"""TIFF: plain, ImageJ, OME and BigTIFF."""

import math
import struct
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import tifffile
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from mottle.core.errors import InputError
from mottle.core.records import Notice
from mottle.io.calibration import number
from mottle.io.formats.arrays import mapped_part
from mottle.io.formats.choice import listed
from mottle.io.formats.tiff.scale import calibration_of, ome_planes
from mottle.io.lazy import Window, sides
from mottle.io.limits import MAX_PLANES, check_holds
from mottle.io.sidefiles import entries_of, with_entries
from mottle.io.source import Request, Source

_JPEG = (COMPRESSION.JPEG, COMPRESSION.OJPEG)
_INSTRUMENT_TAGS = (50431, 40092)  # in which Tescan and Hitachi repeat their side files


def open_tiff(path: Path, request: Request) -> Source:
    """Describe the one image in a TIFF, or the one that `request.select` numbers."""
    with _opened(path, request) as file:
        index, notices = _choose_series(path, file, request.select)
        series = file.series[index]
        _check_whole(path, file, series)
        page = series.keyframe
        if _is_placed(page):
            from mottle.io.formats.tiff.geo import open_geotiff

            return open_geotiff(path)
        axes, guesses = _axes(path, series, "spacing" in (file.imagej_metadata or {}))
        source = Source(
            format={"imagej": "ImageJ TIFF", "ome": "OME-TIFF"}.get(series.kind, "TIFF"),
            shape=series.shape,
            dtype=series.dtype,
            axes=axes,
            read=lambda: _read(path, request, index),
            calibration=calibration_of(file, index),
            nodata=None if (nodata := page.tags.valueof("GDAL_NODATA")) is None else float(nodata),
            orientation=int(page.tags.valueof("Orientation", 0)),
            lossy=page.compression in _JPEG,
            picture=True,
            picture_rows=(file.fei_metadata or {}).get("Image", {}).get("ResolutionY"),
            notices=notices + guesses,
            part=partial(_read_part, path, request, index)
            if series.dataoffset is None
            else mapped_part(path, series.shape, series.dtype.newbyteorder(file.byteorder), series.dataoffset),
            from_array=series.kind == "shaped" and "axes" not in page.description,
        )
        if not file.is_imagej:
            source = _with_instrument(source, page)
        return _calibrated_values(path, source, file.imagej_metadata or {}, request) or _with_colours(
            path, source, page, series.kind
        )


@contextmanager
def _opened(path: Path, request: Request) -> Iterator[tifffile.TiffFile]:
    with tifffile.TiffFile(path, is_ome=False if request.alone else None) as file:
        if file.is_ome and (planes := ome_planes(file.pages.first.description)) > MAX_PLANES:
            raise InputError(f"{path} claims {planes} planes, and the limit is {MAX_PLANES}.")
        if not (file.is_shaped and _misdescribed(file)):
            yield file
            return
    with tifffile.TiffFile(path, is_shaped=False) as file:
        yield file


def _misdescribed(file: tifffile.TiffFile) -> bool:
    """Slices that tifffile appended one by one each claim to be a whole image; an edited stack keeps its old shape."""
    return len(file.series) == len(file.pages) > 1 or sum(map(len, file.series)) < len(file.pages)


def _is_placed(page: tifffile.TiffPage) -> bool:
    return any(name in page.tags for name in ("GeoKeyDirectoryTag", "ModelTiepointTag", "ModelTransformationTag"))


def _read(path: Path, request: Request, index: int) -> np.ndarray:
    with _opened(path, request) as file:
        return file.asarray(series=index)


def _read_part(path: Path, request: Request, index: int, window: Window) -> np.ndarray:
    """Each page that the window touches is decoded whole."""
    with _opened(path, request) as file:
        series: Any = file.series[index]
        values = np.empty(sides(window), series.dtype)
        outer = next(n for n in range(series.ndim + 1) if math.prod(series.shape[n:]) == series.keyframe.size)
        for place in np.ndindex(values.shape[:outer]):
            at = [span.start + n for span, n in zip(window, place, strict=False)]
            page = series[int(np.ravel_multi_index(at, series.shape[:outer])) if at else 0]
            values[place] = page.asarray().reshape(series.shape[outer:])[window[outer:]]
    return values


def _choose_series(path: Path, file: tifffile.TiffFile, select: str | None) -> tuple[int, tuple[Notice, ...]]:
    shapes = [series.shape for series in file.series]
    if not shapes:
        raise InputError(f"{path} is cut short or damaged: it holds no image.")
    if select is not None:
        if not (select.isdecimal() and 1 <= int(select) <= len(shapes)):
            raise InputError(f"--select must be a number from 1 to {len(shapes)} for {path}, not {select!r}.")
        return int(select) - 1, ()
    areas = [series.keyframe.imagelength * series.keyframe.imagewidth for series in file.series]
    largest = int(np.argmax(areas))
    others = file.series[:largest] + file.series[largest + 1 :]
    if all(
        other.keyframe.is_reduced or other.keyframe.is_mask or 4 * other.size <= file.series[largest].keyframe.size
        for other in others
    ):
        # tifffile takes any page of half the size for a level of a pyramid, whether or not it is marked as one.
        count = len(others) + sum(not level.keyframe.is_reduced for level in file.series[largest].levels[1:])
        left_out = Notice("left-out", f"Only the largest of the {count + 1} images in {path.name} was read.")
        return largest, (left_out,) if count else ()
    sizes = listed([str(shape) for shape in shapes], 4)
    raise InputError(f"{path} holds {len(shapes)} separate images, of shapes {sizes}; choose one, as in --select 1.")


def _check_whole(path: Path, file: tifffile.TiffFile, series: Any) -> None:
    """tifffile reads what it can of a damaged file, and drops the rest or fills it with zeros."""
    damaged = InputError(f"{path} is cut short or damaged: some of its slices or rows are missing.")
    if file.is_imagej and series.kind not in ("imagej", "ome", "shaped"):
        raise damaged
    if series.dataoffset is not None and series.kind in ("imagej", "shaped"):
        check_holds(path, series.dataoffset + series.nbytes)
    else:
        for page in series:
            if page is None or len(page.dataoffsets) < math.prod(page.keyframe.chunked):
                raise damaged
            if page.parent is file:
                check_holds(path, max(map(sum, zip(page.dataoffsets, page.databytecounts, strict=True))))
    # Only a zero after the last page shows that none is lost.
    file.filehandle.seek(file.pages.next_page_offset or 0)
    if struct.unpack(file.tiff.offsetformat, file.filehandle.read(file.tiff.offsetsize))[0]:
        raise damaged


def _axes(path: Path, series: Any, has_depth: bool) -> tuple[str, tuple[Notice, ...]]:
    axes = "".join(letter if letter in "ZYXCST" else "Q" for letter in series.axes)
    count = series.shape[0]
    # By default tifffile stores 3 or 4 slices as the planes of a colour picture, and any for ImageJ as channels.
    by_tifffile = series.keyframe.software == "tifffile.py"
    planes = axes == "SYX" and series.kind != "ome" and "axes" not in series.keyframe.description
    if by_tifffile and (planes or (axes == "CYX" and has_depth)):
        text = f"{path.name} was read as a volume of {count} slices; if they are channels, give --channel-axis 0."
        return "ZYX", (Notice("axes-guessed", text),)
    if axes == "CYX" and by_tifffile:
        text = f"{path.name} says that it holds {count} channels; if they are slices, give --axes ZYX."
        return axes, (Notice("axes-guessed", text),)
    if "Z" not in axes and axes.count("Q") == 1 and "T" not in axes:
        axes = axes.replace("Q", "Z")
    if series.keyframe.photometric == PHOTOMETRIC.MINISBLACK and not _has_alpha(series.keyframe):
        axes = axes.replace("S", "C")
    return axes, ()


def _with_instrument(source: Source, page: tifffile.TiffPage) -> Source:
    for tag in filter(None, map(page.tags.get, _INSTRUMENT_TAGS)):
        page.parent.filehandle.seek(tag.valueoffset)
        source = with_entries(source, entries_of(page.parent.filehandle.read(tag.valuebytecount)), "the TIFF's tags")
    return source


def _calibrated_values(path: Path, source: Source, imagej: dict, request: Request) -> Source | None:
    """With the values that ImageJ shows, if its header has a straight line or a polynomial for them."""
    terms = [number(imagej[f"c{power}"]) for power in range(5) if f"c{power}" in imagej]
    # ImageJ stores signed 16-bit values, such as Hounsfield units, with 32768 added.
    if source.dtype == np.uint16 and terms in ([-32768], [-32768, 1]):
        return replace(source.mapped(lambda stored: (stored ^ 0x8000).view(np.int16)), dtype=np.dtype(np.int16))
    if request.overlay or source.dtype not in (np.uint8, np.uint16) or "S" in source.axes or terms in ([], [0, 1]):
        return None
    if imagej.get("cf") not in range(4) or not np.isfinite(terms).all():  # its codes for degrees 1 to 4
        text = f"The ImageJ calibration curve of {path.name} was not applied; its grey levels are those stored."
        return replace(source, notices=(*source.notices, Notice("uncalibrated-values", text)))
    table = np.polynomial.polynomial.polyval(np.arange(np.iinfo(source.dtype).max + 1.0), terms[: imagej["cf"] + 2])
    narrow = table.astype(np.float32)
    table = narrow if np.diff(narrow).all() else table
    return replace(source.mapped(table.take), dtype=table.dtype)


def _has_alpha(page: tifffile.TiffPage) -> bool:
    return bool(page.extrasamples) and page.extrasamples[-1] != EXTRASAMPLE.UNSPECIFIED


def _with_colours(path: Path, source: Source, page: tifffile.TiffPage, kind: str) -> Source:
    source = replace(source, alpha=_has_alpha(page))
    photometric = page.photometric
    if photometric == PHOTOMETRIC.MINISWHITE:
        white = {"f": math.nan, "i": -1}.get(source.dtype.kind, 2**page.bitspersample - 1)
        cause = "says that 0 is white" if 262 in page.tags else "does not say if 0 is black, and 0 was taken for white"
        notice = Notice("inverted", f"{path.name} {cause}, so its grey levels were reversed.")
        return replace(source, white=white, tinted=kind in ("imagej", "shaped"), notices=(*source.notices, notice))
    if photometric == PHOTOMETRIC.PALETTE and page.colormap is not None and "C" not in source.axes:
        return replace(source, palette=_palette(page.colormap, page.bitspersample), tinted=kind == "imagej")
    if photometric == PHOTOMETRIC.CFA:
        raise InputError(f"{path} holds a camera's raw colour mosaic; export it as an ordinary picture first.")
    return source


def _palette(colormap: np.ndarray, bits: int) -> np.ndarray | None:
    if colormap.shape[1] < 2**bits:
        return None
    # Entries have 16 bits, which writers fill from 8 by shifting, repeating or not at all.
    if colormap.max() < 256:
        return colormap.T.astype(np.uint8)
    return colormap.T if bits > 8 else (colormap.T >> 8).astype(np.uint8)
