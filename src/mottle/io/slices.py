"""A folder of numbered slices as one volume."""

import re
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from fnmatch import fnmatch
from itertools import pairwise
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.core.records import Notice
from mottle.core.validation import thread_count
from mottle.io.axes import squeezed
from mottle.io.formats import format_of, guarded, open_file, split_name
from mottle.io.formats.choice import listed
from mottle.io.lazy import Window, sides
from mottle.io.limits import MAX_SLICES
from mottle.io.sidefiles import bruker_size
from mottle.io.source import Request, Source

_NUMBER = re.compile(r"([0-9]+)")


def open_slices(folder: Path, request: Request) -> Source:
    """Read the header of every slice. `request.select` is a pattern, such as *_rec*, that their names must match."""
    paths, step, notices = slice_paths(folder, request.select)
    parts = [squeezed(open_file(path, replace(request, select=None, alone=True))) for path in paths]
    first = parts[0]
    if len(first.axes.replace("S", "").replace("C", "")) != 2:
        raise InputError(f"{paths[0]} is not one slice, but has shape {first.shape}; name the file, not its folder.")
    for path, part in zip(paths, parts, strict=True):
        if _layout(part) != _layout(first):
            raise InputError(
                f"The slices differ: {paths[0].name} is {_layout(first)}, and {path.name} {_layout(part)}."
            )
    if len({part.palette.tobytes() for part in parts if part.palette is not None}) > 1:
        parts = [_without_palette(part) for part in parts]
        first = parts[0]
    scale = bruker_size(folder / split_name(paths[0])[0], step) or first.calibration
    if step > 1:
        text = f"The slices are numbered in steps of {step}; check that the spacing is that of the slices present."
        notices += (Notice("slice-step", text),)
    volume = replace(
        first,
        format=f"{len(paths)} {first.format} slices, {paths[0].name} to {paths[-1].name}",
        shape=(len(parts), *first.shape),
        axes="Z" + first.axes.replace("Z", "X" if "Y" in first.axes else "Y"),
        read=lambda: _stacked(parts, tuple(slice(0, size) for size in first.shape)),
        part=None if first.read_mask else lambda window: _stacked(parts[window[0]], window[1:]),
        chunks={},
        read_mask=(lambda: np.stack([part.read_mask() for part in parts if part.read_mask]))
        if first.read_mask
        else None,
        calibration=scale,
        metadata={},
        notices=notices + first.notices,
    )
    return guarded(folder, volume)


def slice_paths(folder: Path, pattern: str | None) -> tuple[list[Path], int, tuple[Notice, ...]]:
    """The slices in order, the step in their numbers, and a notice of everything else in the folder."""
    entries = sorted(folder.iterdir())
    series = defaultdict(list)
    for path in entries:
        wanted = pattern is None or fnmatch(path.name.lower(), pattern.lower())
        if wanted and not path.name.startswith(".") and format_of(path) and _NUMBER.search(stem := split_name(path)[0]):
            series[format_of(path), *_NUMBER.split(stem.lower())[::2]].append(path)
    largest, *others = sorted(series.values(), key=len, reverse=True) or [[]]
    if len(largest) < 2:
        matching = "" if pattern is None else f" that match {pattern}"
        raise InputError(f"{folder} holds no series of numbered slices{matching}; to use separate images, name each.")
    if others and (len(others[0]) > 2 or len(others[0]) == len(largest)):
        raise InputError(
            f"{folder} holds more than one series of slices, from {largest[0].name} and from {others[0][0].name}; "
            f'choose one, as in --select "{_NUMBER.sub("*", largest[0].name)}".'
        )
    if len(largest) > MAX_SLICES:
        raise InputError(f"{folder} holds {len(largest)} slices, and the limit is {MAX_SLICES}.")
    paths, step = _in_order(folder, largest)
    notices: tuple[Notice, ...] = ()
    if clutter := sorted(path.name for path in set(entries) - set(paths) if pattern is None):
        notices += (Notice("left-out", f"These are not among the slices and were left out: {listed(clutter, 6)}."),)
    return paths, step, notices


def _in_order(folder: Path, paths: list[Path]) -> tuple[list[Path], int]:
    columns = list(zip(*(map(int, _NUMBER.findall(split_name(path)[0])) for path in paths), strict=True))
    # Of several numbers in a name, such as a counter and a time of day, the one that counts has no repeats.
    position = min(range(len(columns)), key=lambda at: (-len(set(columns[at])), max(columns[at]) - min(columns[at])))
    numbered = sorted(zip(columns[position], paths, strict=True))
    step = min(after - before for (before, _), (after, _) in pairwise(numbered))
    for (before, path), (after, following) in pairwise(numbered):
        if after == before:
            raise InputError(f"{path.name} and {following.name} in {folder} have one number; choose with --select.")
        if step and after - before != step:
            pieces = _NUMBER.split(path.name)
            pieces[2 * position + 1] = str(before + step).zfill(len(pieces[2 * position + 1]))
            raise InputError(
                f"The slice {''.join(pieces)} is missing from {folder}: {following.name} follows {path.name}."
            )
    return [path for _, path in numbered], step


def _layout(part: Source) -> str:
    palette = "" if part.palette is None else f" with a palette of {part.palette.shape[1]} samples"
    extras = (" with 0 as white" if part.white is not None else "") + (" with nodata" if part.read_mask else "")
    turned = f" in orientation {part.orientation}" if part.orientation > 1 else ""
    width, unit = part.calibration.steps.get("X"), part.calibration.unit or "units"
    scale = f" at {width:.3g} {unit} a pixel" if width else ""
    return f"{' x '.join(map(str, part.shape))} {part.dtype.name}{scale}{palette}{extras}{turned}"


def _without_palette(part: Source) -> Source:
    palette = part.palette
    assert palette is not None
    samples = palette.shape[1]
    coloured = replace(
        part, shape=(*part.shape, samples), dtype=palette.dtype, axes=part.axes + "S", alpha=samples == 4
    )
    return replace(coloured, palette=None, tinted=False, read=lambda: palette[part.read()], part=None)


def _stacked(parts: list[Source], window: Window) -> np.ndarray:
    volume = np.empty((len(parts), *sides(window)), parts[0].dtype.newbyteorder("="))

    def fill(index: int) -> None:
        volume[index] = parts[index].read()[window]

    with ThreadPoolExecutor(min(thread_count(None), 8)) as pool:
        list(pool.map(fill, range(len(parts))))
    return volume
