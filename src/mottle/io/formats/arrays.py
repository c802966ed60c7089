"""Plain arrays: NumPy's .npy, and raw bytes of a given shape and type."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from mottle.core.errors import InputError
from mottle.core.records import Notice
from mottle.core.validation import whole_number
from mottle.io.lazy import Fetch, Window, sides
from mottle.io.limits import byte_count, check_holds
from mottle.io.source import Request, Source

Planes = Callable[[range], Iterable[np.ndarray]]


def named_axes(names: Iterable[object], count: int) -> str:
    """The letters of `count` axes, if these names are such letters, and otherwise none."""
    letters = [str(name).strip().upper() for name in names]
    return "".join(letters) if len(set(letters) & set("TZYXC")) == len(letters) == count else ""


def unnamed_axes(path: Path, shape: tuple[int, ...]) -> tuple[str, tuple[Notice, ...]]:
    """The axes of an array that names none: spatial, where there are few enough."""
    count = sum(size > 1 for size in shape)
    if count > 3 or len(shape) < 2:
        return "Q" * len(shape), ()
    if len(shape) <= 3:
        axes = "ZYX"[-len(shape) :]
    else:
        letters = iter("ZYX"[3 - count :])
        axes = "".join(next(letters) if size > 1 else "Q" for size in shape)
    if count == 3 and shape[-1] in (3, 4):
        text = (
            f"{path.name} was read as a volume {shape[-1]} pixels wide; if those are colours, give --channel-axis -1."
        )
        return axes, (Notice("axes-guessed", text),)
    return axes, ()


def packed(path: Path, kind: str, shape: tuple[int, ...], dtype: np.dtype, axes: str, offset: int) -> Source:
    """Values that lie in C order, uncompressed, from `offset` on."""
    size = byte_count(shape, dtype)
    check_holds(path, offset + size)
    return Source(
        kind,
        shape,
        dtype,
        axes,
        lambda: np.fromfile(path, dtype, size // dtype.itemsize, offset=offset),
        part=mapped_part(path, shape, dtype, offset),
    )


def by_slice(kind: str, shape: tuple[int, ...], dtype: np.dtype, axes: str, planes: Planes) -> Source:
    """Values that are stored apart for each index of the first axis. `planes` yields those of a range of indices."""

    def part(window: Window) -> np.ndarray:
        values = np.empty(sides(window), dtype)
        for index, plane in enumerate(planes(range(window[0].start, window[0].stop))):
            values[index] = plane.reshape(shape[1:])[window[1:]]
        return values

    return Source(kind, shape, dtype, axes, lambda: part(tuple(slice(0, size) for size in shape)), part=part)


def mapped_part(path: Path, shape: tuple[int, ...], dtype: np.dtype, offset: int, fortran: bool = False) -> Fetch:
    """Each part is copied from maps of its own, a slice at a time, since mapped pages count as memory in use."""
    if fortran:
        transposed = mapped_part(path, shape[::-1], dtype, offset)
        return lambda window: transposed(window[::-1]).T

    def part(window: Window) -> np.ndarray:
        values = np.empty(sides(window), dtype)
        for plane, index in enumerate(range(window[0].start, window[0].stop)):
            values[plane] = np.memmap(path, dtype, "r", offset, shape)[index][window[1:]]
        return values

    return part


def open_npy(path: Path, request: Request) -> Source:
    """Mapping the file checks its length and reads no pixels. It never runs a pickle."""
    mapped = np.lib.format.open_memmap(path, mode="r")
    axes, notices = unnamed_axes(path, mapped.shape)
    part = mapped_part(path, mapped.shape, mapped.dtype, mapped.offset, not mapped.flags.c_contiguous)
    return Source(
        "NumPy", mapped.shape, mapped.dtype, axes, lambda: np.load(path), notices=notices, part=part, from_array=True
    )


def open_raw(path: Path, request: Request) -> Source:
    """The file's length must match exactly: a wrong shape or type would otherwise give a scrambled picture."""
    size = path.stat().st_size
    if request.shape is None or request.dtype is None:
        raise InputError(
            f"{path} has no header; give the shape and type of its {size} bytes, "
            "as in --shape 100,512,512 --dtype uint16, with the slices first."
        )
    shape = tuple(whole_number(length, "Each length in shape", 1) for length in request.shape)
    dtype, offset = _number_type(request.dtype), whole_number(request.offset, "offset", 0)
    if (wanted := offset + byte_count(shape, dtype)) != size:
        hint = f"; if the rest is a header, give --offset {offset + size - wanted}" if 0 < size - wanted < 65536 else ""
        raise InputError(f"{path} has {size} bytes, but shape {shape} of {dtype.name} needs {wanted}{hint}.")
    return replace(packed(path, "raw", shape, dtype, unnamed_axes(path, shape)[0], offset), from_array=True)


def _number_type(name: DTypeLike) -> np.dtype:
    try:
        big_endian = isinstance(name, str) and name.endswith("be")
        return np.dtype(str(name)[:-2]).newbyteorder(">") if big_endian else np.dtype(name)
    except (TypeError, ValueError, SyntaxError):
        raise InputError(f"--dtype must be a type such as uint8, uint16, uint16be or float32, not {name!r}.") from None
