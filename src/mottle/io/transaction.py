"""Writing a set of files whole or not at all, and over nothing unasked."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mottle.core.errors import InputError

# A folder holds a whole result exactly when it holds this file: it is the first to go and the last to come.
SEAL = "summary.json"
STORE = ".ome.zarr"  # the outputs that are folders


def check_vacant(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or that holds one of `names` unless that may be overwritten."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"The output folder cannot be {folder}, since {nearest} is a file.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You have no permission to write in {nearest}.")
    for name in names:
        if (folder / name).is_dir() and not name.endswith(STORE):
            raise InputError(f"{folder / name} is a folder, and a file of that name must be written.")
        if not overwrite and os.path.lexists(folder / name):
            raise InputError(
                f"{folder} already holds {name}; choose another folder, or give --overwrite to replace it."
            )


@contextmanager
def staged(folder: Path, overwrite: bool) -> Iterator[Path]:
    """A hidden folder to write in. Its files move into `folder` together if the block ends well, and vanish if not."""
    check_vacant(folder, (), overwrite)
    made = [path for path in (folder, *folder.parents) if not path.exists()]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as name:
            new, old = Path(name, "new"), Path(name, "old")
            new.mkdir()
            old.mkdir()
            yield new
            names = sorted((path.name for path in new.iterdir()), key=lambda name: name == SEAL)
            check_vacant(folder, names, overwrite)
            moves = [(folder / name, old / name) for name in reversed(names) if os.path.lexists(folder / name)]
            _move_all(moves + [(new / name, folder / name) for name in names])
    except BaseException as error:
        with suppress(OSError):
            for path in made:
                path.rmdir()
        if isinstance(error, OSError):
            cause = error.strerror or "a file could not be written in full; the disk may be full"  # NumPy gives none
            raise OSError(error.errno, f"Nothing was saved in {folder}: {cause[0].lower()}{cause[1:]}") from error
        raise


def _move_all(moves: list[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for start, end in moves:
            begun.append((start, end))
            start.rename(end)
    except BaseException:
        for start, end in reversed(begun):
            if not os.path.lexists(start):
                end.rename(start)
        raise
