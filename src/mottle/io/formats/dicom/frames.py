"""The frames in a DICOM file: where each lies, and its values."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from pathlib import Path
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from pydicom import uid
from pydicom.encaps import get_frame
from pydicom.pixels import apply_color_lut, get_decoder, iter_pixels
from pydicom.pixels.utils import pixel_dtype

from mottle.core.errors import InputError
from mottle.io.calibration import number
from mottle.io.limits import MAX_SLICES, check_holds, refusing

# pydicom's own decoder for the lossless JPEG of most CT archives is under the GPL.
_CODECS = {
    uid.JPEGLossless: imagecodecs.jpeg_decode,
    uid.JPEGLosslessSV1: imagecodecs.jpeg_decode,
    uid.JPEGExtended12Bit: imagecodecs.jpeg_decode,
    uid.JPEGLSLossless: imagecodecs.jpegls_decode,
    uid.JPEGLSNearLossless: imagecodecs.jpegls_decode,
}


@dataclass(frozen=True)
class SliceLayout:
    """What the slices of one volume share. `spacing` is between rows and then between columns, in mm."""

    shape: tuple[int, int, int]
    dtype: np.dtype
    bits: int
    photometric: str
    spacing: tuple[float, ...]
    padding: float | None


@dataclass(frozen=True, eq=False)
class DicomFrame:
    """`directions` are those along a row and down a column, and `depth` is the stated distance to the next slice."""

    path: Path
    index: int
    series: tuple[str, str, str]
    instance: float
    layout: SliceLayout
    position: tuple[float, ...]
    directions: tuple[float, ...]
    depth: float
    slope: float
    intercept: float
    syntax: uid.UID
    seekable: bool
    palette: np.ndarray | None


def stored_values(frames: Iterable[DicomFrame]) -> Iterator[np.ndarray]:
    """Of each frame in turn. A run of frames from one file opens it once."""
    for path, run in groupby(frames, lambda frame: frame.path):
        first, *others = run
        indices = [frame.index for frame in (first, *others)]
        with refusing(path, "DICOM"):
            if decode := _CODECS.get(first.syntax):
                file = _opened(path)
                spare = 8 * first.layout.dtype.itemsize - first.layout.bits  # the codecs know nothing of signs
                for index in indices:
                    packed = get_frame(file.PixelData, index, number_of_frames=_frame_count(file))
                    yield decode(packed).astype(first.layout.dtype) << spare >> spare
            else:
                yield from iter_pixels(path if first.seekable else _opened(path), indices=indices)


def _frame_count(file: pydicom.Dataset) -> int:
    return int(file.get("NumberOfFrames") or 1)


def frames_of(path: Path) -> list[DicomFrame]:
    """There are none in a report or another object without pixels."""
    with refusing(path, "DICOM"):
        file = _opened(path, defer_size=1024)
        if "Rows" not in file:
            if not (kind := file.get("SOPClassUID") or file.file_meta.get("MediaStorageSOPClassUID")):
                raise ValueError("it names no class of object")
            if "Image Storage" not in kind.name:
                return []
        if not any(name in file for name in ("PixelData", "FloatPixelData", "DoubleFloatPixelData")):
            raise ValueError("it holds no pixels")
        syntax, count = file.file_meta.TransferSyntaxUID, _frame_count(file)
        if count > MAX_SLICES:
            raise InputError(f"{path} claims {count} frames, and the limit is {MAX_SLICES}.")
        if not (syntax.is_compressed or syntax.is_deflated):
            check_holds(path, count * file.Rows * file.Columns * file.BitsAllocated // 8)
        if syntax not in _CODECS and not _is_decodable(syntax):
            raise InputError(f"{path} is compressed as {syntax.name}, which mottle cannot decode.")
        return [_frame(path, file, index) for index in range(count)]


def _opened(path: Path, **options: Any) -> pydicom.FileDataset:
    """Old scanners write no preamble, and then use the default syntax."""
    file = pydicom.dcmread(path, force=True, **options)
    if "TransferSyntaxUID" not in file.file_meta:
        implicit, little = file.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        file.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    return file


def _is_decodable(syntax: uid.UID) -> bool:
    try:
        return get_decoder(syntax).is_available
    except NotImplementedError:
        return False


def _frame(path: Path, file: pydicom.Dataset, index: int) -> DicomFrame:
    owners = list(_owners(file, index))

    def stated(name: str, *default: float) -> tuple[float, ...]:
        value = next((owner.get(name) for owner in owners if owner.get(name) not in (None, "")), default)
        return tuple(map(number, np.ravel(value)))

    layout = SliceLayout(
        (file.Rows, file.Columns, file.get("SamplesPerPixel", 1)),
        pixel_dtype(file, as_float="PixelData" not in file).newbyteorder("="),
        file.get("BitsStored", file.BitsAllocated),
        file.get("PhotometricInterpretation", "MONOCHROME2"),
        tuple(float(f"{step:.6g}") for step in stated("PixelSpacing") or stated("ImagerPixelSpacing")),
        file.get("PixelPaddingValue"),
    )
    name = f"{file.get('Modality', '')} {file.get('SeriesDescription', '')}".strip()
    return DicomFrame(
        path,
        index,
        (str(file.get("SeriesNumber") or ""), name, str(file.get("SeriesInstanceUID", ""))),
        stated("InstanceNumber", np.nan)[0],
        layout,
        stated("ImagePositionPatient"),
        stated("ImageOrientationPatient"),
        abs((stated("SpacingBetweenSlices") or stated("SliceThickness", np.nan))[0]),
        stated("RescaleSlope", 1)[0],
        stated("RescaleIntercept", 0)[0],
        file.file_meta.TransferSyntaxUID,
        file.preamble is not None and not file.file_meta.TransferSyntaxUID.is_deflated,
        _palette(file, layout) if layout.photometric == "PALETTE COLOR" else None,
    )


def _palette(file: pydicom.Dataset, layout: SliceLayout) -> np.ndarray:
    return apply_color_lut(np.arange(2**layout.bits).astype(layout.dtype), file)


def _owners(file: pydicom.Dataset, index: int) -> Iterator[pydicom.Dataset]:
    """Where a frame's attributes may stand: an enhanced file has groups for each frame, and groups for all."""
    for name, place in ("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0):
        for group in file[name][place] if file.get(name) else ():
            if group.VR == "SQ" and not group.is_private:
                yield from group.value[:1]
    yield file
