"""DICOM frames as one volume, ordered by their positions, in Hounsfield or other rescaled units."""

import warnings
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.core.records import Notice
from mottle.io.calibration import calibrated
from mottle.io.formats.arrays import by_slice
from mottle.io.formats.choice import listed
from mottle.io.formats.dicom.frames import DicomFrame, SliceLayout, frames_of, stored_values
from mottle.io.limits import MAX_SLICES
from mottle.io.placement import LPS, placement
from mottle.io.source import Request, Source

_UNEVEN = 0.1  # of the step: more than the rounding of positions, and far less than a lost slice


def open_dicom(path: Path, request: Request) -> Source:
    """One file, of one frame or many."""
    return open_files(path, [path], request)


def open_files(where: Path, paths: Sequence[Path], request: Request) -> Source:
    """The one series among these files, or the one whose number is `request.select`."""
    if len(paths) > MAX_SLICES:
        raise InputError(f"{where} holds {len(paths)} slices, and the limit is {MAX_SLICES}.")
    with warnings.catch_warnings(action="ignore"):  # pydicom warns of each value that strays from the standard
        found = [frame for path in paths for frame in frames_of(path)]
    frames = _one_series(where, found, request.select)
    first, notices = frames[0], []
    spare = sorted(path.name for path in set(paths) - {frame.path for frame in frames})
    if spare and request.select is None:
        notices.append(Notice("left-out", f"These are not among the slices and were left out: {listed(spare)}."))
    for frame in frames:
        if frame.layout != first.layout:
            raise InputError(
                f"The slices differ in shape, type or pixel size: {first.path.name} and {frame.path.name}."
            )
    depth, placed, layout = first.depth, {}, first.layout
    if len(first.directions) == 6 and all(len(frame.position) == 3 for frame in frames) and not _is_stated_once(frames):
        frames, step = _by_position(where, frames)
        across = np.reshape(first.directions, (2, 3)) * np.array(layout.spacing[::-1] or (1, 1))[:, None]
        placed, depth = placement(frames[0].position, [*across, step], LPS), float(f"{step @ _normal(first):.7g}")
        if (tilt := np.degrees(np.arccos(min(depth / np.linalg.norm(step), 1)))) > 1:
            text = f"The slices of {where.name} are tilted by {tilt:.3g}°, so shapes are sheared; volumes are right."
            notices.append(Notice("gantry-tilt", text))
    elif len(paths) > 1:
        frames = _by_instance(where, frames)
    lengths = {axis: (step, "mm") for axis, step in zip("ZYX", (depth, *layout.spacing), strict=False)}
    source = _rescaled(frames, request.overlay)
    if layout.photometric == "MONOCHROME1" and not request.overlay:
        notices.append(Notice("inverted", f"{where.name} says that 0 is white, so its grey levels were reversed."))
        ends = -1 if layout.dtype.kind == "i" else 2**layout.bits - 1  # the sum of the least and the greatest value
        source = replace(source, white=ends * first.slope + 2 * first.intercept)
    return replace(
        source,
        calibration=calibrated(lengths, "the DICOM headers"),
        palette=first.palette,
        metadata=placed,
        notices=tuple(notices),
    )


def _one_series(where: Path, frames: list[DicomFrame], select: str | None) -> list[DicomFrame]:
    series = defaultdict(list)
    for frame in frames:
        series[frame.series, *np.round(frame.directions, 2)].append(frame)
    if not series:
        raise InputError(f"{where} holds DICOM objects, but no image.")
    ranked = sorted(series.values(), key=len, reverse=True)
    matching = [members for members in ranked if select in (None, members[0].series[0])]
    # Scout views and dose reports come with a scan, as a picture or two of another series or direction.
    if matching and all(len(other) <= 2 < len(matching[0]) for other in matching[1:]):
        return matching[0]
    names = [f"{number} ({name}, {len(members)} slices)" for ((number, name, _), *_), members in series.items()]
    raise InputError(
        f"{where} holds the series {listed(names)}; choose one by its number, as in --select "
        f"{ranked[0][0].series[0] or 1}, or by a pattern for the names of its files."
    )


def _normal(frame: DicomFrame) -> np.ndarray:
    return np.cross(frame.directions[:3], frame.directions[3:])


def _is_stated_once(frames: list[DicomFrame]) -> bool:
    """A file of many frames may give only the position of its first."""
    return len(frames) > 1 and len({(frame.path, frame.position) for frame in frames}) == 1


def _by_position(where: Path, frames: list[DicomFrame]) -> tuple[list[DicomFrame], np.ndarray]:
    """The frames along their normal, and the step from each to the next."""
    normal = _normal(frames[0])
    if len(frames) == 1:
        return frames, normal
    frames = sorted(frames, key=lambda frame: normal @ frame.position)
    gaps = np.diff([normal @ frame.position for frame in frames])
    if gaps.min() <= 1e-3 * gaps.max():
        pair = " and ".join(frame.path.name for frame in frames[gaps.argmin() :][:2])
        raise InputError(f"{pair} in {where} lie at one position, as copies, echoes or times do; keep one of each.")
    usual = np.sort(gaps)[(len(gaps) - 1) // 2]
    if abs(gaps[worst := np.abs(gaps - usual).argmax()] - usual) > _UNEVEN * usual:
        raise InputError(
            f"A slice is missing from {where}, or they are unevenly spaced: {frames[worst].path.name} and "
            f"{frames[worst + 1].path.name} are {gaps[worst]:.4g} mm apart, and others {usual:.4g} mm."
        )
    return frames, np.subtract(frames[-1].position, frames[0].position) / len(gaps)


def _by_instance(where: Path, frames: list[DicomFrame]) -> list[DicomFrame]:
    frames = sorted(frames, key=lambda frame: (frame.instance, frame.index))
    numbers = list({frame.path: frame.instance for frame in frames}.values())
    if not (np.diff(numbers) == 1).all():
        raise InputError(f"The slices in {where} state no positions, and their instance numbers have gaps or repeats.")
    return frames


def _rescaled_type(layout: SliceLayout, lines: np.ndarray) -> np.dtype:
    """Whole numbers stay whole, and a CT scan of 12 bits stays within 16."""
    if layout.dtype.kind in "ui" and (lines == lines.round()).all():
        reach = (np.abs(lines) @ (max(2.0**layout.bits, abs(layout.padding or 0)), 1)).max()
        if reach < 2**31:
            return np.dtype(np.int16 if reach < 2**15 else np.int32)
    return np.result_type(layout.dtype, np.float32)


def _rescaled(frames: list[DicomFrame], overlay: bool) -> Source:
    """Each slice has a slope and an intercept of its own. Padding is a stored value, and so is found first."""
    layout = frames[0].layout
    lines = np.array([(1, 0) if overlay else (frame.slope, frame.intercept) for frame in frames], float)
    dtype, nodata = layout.dtype, None if overlay else layout.padding
    if (lines != (1, 0)).any():
        dtype = _rescaled_type(layout, lines)
        nodata = None if nodata is None else float(dtype.type(nodata * lines[0, 0] + lines[0, 1]))

    def planes(indices: range) -> Iterator[np.ndarray]:
        for index, stored in zip(indices, stored_values(frames[index] for index in indices), strict=True):
            if dtype == layout.dtype and (lines[index] == (1, 0)).all():
                yield stored
            else:
                values = stored * lines[index, 0] + lines[index, 1]
                yield values if nodata is None else np.where(stored == layout.padding, nodata, values)

    return replace(by_slice("DICOM", (len(frames), *layout.shape), dtype, "ZYXS", planes), nodata=nodata)
