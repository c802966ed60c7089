"""Refusals of files that are too large, damaged or not what their names say."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import psutil

from mottle.core.errors import InputError
from mottle.io.cgroup import headrooms

MAX_BYTES = 2**40
MAX_SLICES = 100_000
MAX_PLANES = 1_000_000
DEFLATE_RATIO = 1032  # the most that zlib can compress

# These libraries log what they find odd, which Python prints if nobody listens. What matters is refused instead.
for _library in "tifffile", "imagecodecs":
    logging.getLogger(_library).addHandler(logging.NullHandler())


def size_text(count: float) -> str:
    """A number of bytes, for people."""
    power = min(int(math.log10(max(count, 1))) // 3, 5)
    return f"{count / 1000**power:.3g} {('bytes', 'kB', 'MB', 'GB', 'TB', 'PB')[power]}"


def memory_budget(memory: int | str | None) -> int:
    """Bytes, from a number of them or from text such as "2GB" or "1.5 GiB". It is never more than is free."""
    if memory is None:
        return available_memory()
    found = re.fullmatch(r"([0-9]{1,20}(?:\.[0-9]*)?) *(?:([kmgt])(i?))?b?", str(memory).strip().lower())
    count = found and float(found[1]) * (1024 if found[3] else 1000) ** " kmgt".index(found[2] or " ")
    if not count or count < 10**6:
        raise InputError(f"memory must be a size of at least 1MB, such as 2GB or 800MB, not {memory!r}.")
    return min(int(count), available_memory())


def byte_count(shape: tuple[int, ...], dtype: np.dtype) -> int:
    """The size of an array, in Python's integers, which do not wrap."""
    return math.prod(map(int, shape)) * dtype.itemsize


def available_memory() -> int:
    """The bytes that this process can still take, within the limits of its container or job."""
    return min([psutil.virtual_memory().available, *headrooms()])


def check_fits(path: Path | str, count: int) -> None:
    """Refuse to read `count` bytes that memory cannot hold."""
    if count > (free := available_memory()):
        raise InputError(f"Reading {path} needs {size_text(count)} of memory, and {size_text(free)} is free.")


def check_file(path: Path, most: float = math.inf) -> None:
    """Refuse a file that is missing, or that holds over `most` bytes."""
    if not path.is_file():
        raise InputError(f"There is no file named {path}.")
    if (size := path.stat().st_size) > most:
        raise InputError(f"{path} holds {size_text(size)}, and the limit for such a file is {size_text(most)}.")


def check_holds(path: Path, claimed: int, ratio: int = 1) -> None:
    """Refuse a file too short for the bytes its header claims, even at the best compression `ratio`."""
    if claimed > (size := path.stat().st_size) * ratio:
        raise InputError(
            f"{path} is cut short or damaged: its header claims {size_text(claimed)}, and it holds {size_text(size)}."
        )


@contextmanager
def refusing(path: Path, kind: str) -> Iterator[None]:
    """Turn whatever a format's library raises into a plain refusal."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"There is not enough memory to read {path}.") from error
    except PermissionError as error:
        raise InputError(f"You have no permission to read {error.filename or path}.") from error
    except Exception as error:  # decoders raise every kind of exception on a damaged file
        cause = " ".join(str(error).split()).rstrip(".")[:160] or type(error).__name__
        raise InputError(f"{path} is damaged, cut short or not in the {kind} format ({cause}).") from error
