"""Writing a set of files whole or not at all, and over nothing unasked.

The files are written in a hidden work folder, whose name says how far the work has come. Once they are all there, the
rest is renames, which anyone can finish if the writer is killed. Each stage renames the work folder, so a process that
lags behind another finds its paths gone, and no lock is needed.
"""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from mottle.core.errors import InputError

# A folder holds a whole result exactly when it holds this file: it is the first to go and the last to come.
SEAL = "summary.json"
STORE = ".ome.zarr"  # the outputs that are folders

# The stages: new/ is being written; earlier files are moving to old/; those of new/ are moving into place.
_WRITE, _CLEAR, _FILL = ".partial-", ".mottle-clear-", ".mottle-fill-"


def check_vacant(folder: Path, names: Iterable[str], overwrite: bool) -> None:
    """Refuse a folder that cannot be written, or that holds one of `names` unless that may be overwritten."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
    if not nearest.is_dir():
        raise InputError(f"The output folder cannot be {folder}, since {nearest} is a file.")
    if not os.access(nearest, os.W_OK | os.X_OK):
        raise InputError(f"You have no permission to write in {nearest}.")
    recover(folder)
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
        with tempfile.TemporaryDirectory(prefix=_WRITE, dir=folder) as name:
            work = Path(name)
            (work / "new").mkdir()
            (work / "old").mkdir()
            yield work / "new"
            check_vacant(folder, _new_names(work), overwrite)
            _finish(work, _WRITE)
    except BaseException as error:
        with suppress(OSError):
            for path in made:
                path.rmdir()
        if isinstance(error, OSError):
            cause = error.strerror or "a file could not be written in full; the disk may be full"  # NumPy gives none
            raise OSError(error.errno, f"Nothing was saved in {folder}: {cause[0].lower()}{cause[1:]}") from error
        raise


def recover(folder: Path) -> None:
    """Put in place the whole set of files that a killed writer left in `folder`, if there is one."""
    for stage in _CLEAR, _FILL:
        for work in folder.glob(stage + "*"):
            if not any(path.is_symlink() for path in (work, work / "new", work / "old")):
                _finish(work, stage)


def _new_names(work: Path) -> list[str]:
    return sorted((path.name for path in work.glob("new/*")), key=lambda name: name == SEAL)


def _finish(work: Path, stage: str) -> None:
    folder = work.parent
    clear, fill = (folder / (prefix + work.name.removeprefix(stage)) for prefix in (_CLEAR, _FILL))

    def moves() -> Iterator[tuple[Path, Path]]:
        if stage == _WRITE:
            yield work, clear
        yield from ((folder / name, clear / "old" / name) for name in reversed(_new_names(clear)))
        yield clear, fill
        yield from ((fill / "new" / name, folder / name) for name in _new_names(fill))

    _move_all(moves())
    shutil.rmtree(fill, ignore_errors=True)


def _move_all(moves: Iterable[tuple[Path, Path]]) -> None:
    begun = []
    try:
        for start, end in moves:
            begun.append((start, end))
            with suppress(FileNotFoundError):  # there is no earlier file, or the move has been made
                start.rename(end)
    except BaseException:
        for start, end in reversed(begun):
            if os.path.lexists(end) and not os.path.lexists(start):
                end.rename(start)
        raise
