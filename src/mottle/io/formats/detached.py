"""The data files of a detached header. NRRD and MetaImage name them alike: one, a list, or a numbered pattern."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np

from mottle.core.errors import InputError
from mottle.io.formats.arrays import by_slice
from mottle.io.limits import MAX_SLICES
from mottle.io.source import Source


def data_files(header: Path, entry: str, following: Sequence[str]) -> list[Path]:
    """The files that a header's `entry` stands for. A list is in the lines `following` it."""
    names = [entry]
    if re.fullmatch(r"LIST( +[0-9]+D?)?", entry):
        names = [line.strip() for line in following if line.strip()]
    elif pattern := re.fullmatch(r"(.*%[0-9]{0,2}d.*?) +(-?[0-9]+) +(-?[0-9]+) +(-?[0-9]+)( +[0-9]+)?", entry):
        first, last, step = map(int, pattern.groups()[1:4])
        if len(numbers := range(first, last + (1 if step > 0 else -1), step)) > MAX_SLICES:
            raise InputError(f"{header} names {len(numbers)} files, and the limit is {MAX_SLICES}.")
        names = [pattern[1] % number for number in numbers]
    paths = [header.parent / name for name in names]
    for path in paths:
        if not path.is_file():
            raise InputError(f"{header} keeps its pixels in {path}, which is missing.")
    return paths


def from_files(
    kind: str, shape: tuple[int, ...], dtype: np.dtype, axes: str, paths: list[Path], read: Callable[[Path], np.ndarray]
) -> Source:
    """Values that are shared equally among files, each of which `read` decodes whole."""
    if len(paths) == 1:
        return Source(kind, shape, dtype, axes, lambda: read(paths[0]))
    if len(paths) == shape[0]:
        return by_slice(kind, shape, dtype, axes, lambda indices: (read(paths[index]) for index in indices))
    return Source(kind, shape, dtype, axes, lambda: np.concatenate([read(path) for path in paths]))
