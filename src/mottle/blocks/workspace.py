"""The folder in which a run keeps its copy of the volume, its maps and its finished blocks."""

import os
import tempfile
import uuid
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import numpy as np

from mottle.blocks import ngff
from mottle.blocks.lease import Lease
from mottle.core import validation
from mottle.core.errors import InputError
from mottle.io.lazy import Window
from mottle.io.transaction import check_vacant

# Where there is one, this is on a disk, while /tmp may be in memory.
_LARGE_TEMPORARY = "/var/tmp"
_SEED = "mottle-seed.txt"
RUN = "mottle-run-"


@dataclass(frozen=True)
class WorkFolder:
    """`lease` is None unless the folder is a temporary one."""

    path: Path
    lease: Lease | None


@contextmanager
def opened(folder: str | PathLike[str] | None) -> Iterator[WorkFolder]:
    """The folder, or a temporary one that lasts as long as a process may read a result from it.

    A run that fails with nothing to resume from leaves nothing.
    """
    lease = None
    if folder is None:
        on_disk = "TMPDIR" not in os.environ and os.access(_LARGE_TEMPORARY, os.W_OK)
        folder = Path(tempfile.mkdtemp(prefix="mottle-", dir=_LARGE_TEMPORARY if on_disk else None))
        lease = Lease(folder)
    if not isinstance(folder, str | PathLike):
        raise InputError(f"workspace must be the path of a folder, not {folder!r}.")
    check_vacant(Path(folder), (), False)
    path = Path(folder).resolve()
    made = [parent for parent in (path, *path.parents) if not parent.exists()]
    path.mkdir(parents=True, exist_ok=True)
    try:
        yield WorkFolder(path, lease)
    except BaseException:
        if not any(path.glob(f"{RUN}*")):
            with suppress(OSError):
                (path / _SEED).unlink(missing_ok=True)
                for parent in made:
                    parent.rmdir()
        raise


def seed_in(workspace: WorkFolder, rng: validation.Seed) -> int:
    """A run without a seed takes that of the last such run here, or it could never resume."""
    seed, note = validation.seed_of(rng), workspace.path / _SEED
    if rng is None:
        with suppress(OSError, ValueError):
            return int(note.read_text())
        note.write_text(str(seed))
    return seed


@dataclass(frozen=True)
class Stores:
    """The two OME-Zarr images of a result. `segmented` is the volume, and holds the labels."""

    segmented: Path
    probabilities: Path

    @property
    def labels(self) -> Path:
        return self.segmented / ngff.LABELS


@dataclass(frozen=True)
class RunFolder:
    """One run's files. Its name is a digest of all that decides them, so no other run can take them for its own."""

    path: Path

    @property
    def stores(self) -> Stores:
        return Stores(self.path / "segmented.ome.zarr", self.path / "probabilities.ome.zarr")

    @property
    def usable(self) -> Path:
        return self.path / "usable.zarr"

    def record(self, block: Window) -> Path:
        """The file that is written when all else of a block has been."""
        return self.path / f"block-{'-'.join(str(span.start) for span in block)}.npz"

    def finish(self, block: Window, arrays: Mapping[str, np.ndarray]) -> None:
        partial = self.path / f"{uuid.uuid4().hex}.partial"
        with partial.open("wb") as stream:
            np.savez(stream, allow_pickle=False, **arrays)
        partial.replace(self.record(block))

    def check_visible(self) -> None:
        """Zarr reads what is missing as zeros, so its absence must be noticed here."""
        if not self.usable.is_dir():
            raise InputError(f"A worker cannot see {self.path.parent}; all must share that folder, under that path.")
