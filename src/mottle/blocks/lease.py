"""A temporary folder that outlives the process that made it, if a result that reads it was sent elsewhere."""

import atexit
import os
import shutil
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil


class Lease:
    """Each process that reads `folder` leaves a file in it, and so does each pickle until it is loaded.

    The last process to end deletes the folder.
    """

    def __init__(self, folder: Path, ticket: str | None = None) -> None:
        self.folder = folder
        with suppress(FileNotFoundError):  # reading the maps will say that the folder is gone
            (folder / f"{os.getpid()}.process").touch()
            atexit.register(self._release)
            if ticket:
                (folder / ticket).unlink()

    def __reduce__(self) -> tuple[Any, ...]:
        ticket = f"{uuid.uuid4().hex}.ticket"
        (self.folder / ticket).touch()
        return Lease, (self.folder, ticket)

    def _release(self) -> None:
        (self.folder / f"{os.getpid()}.process").unlink(missing_ok=True)
        # A forked worker ends without releasing its lease.
        readers = [path for path in self.folder.glob("*.process") if psutil.pid_exists(int(path.stem))]
        if not readers and not any(self.folder.glob("*.ticket")):
            shutil.rmtree(self.folder, ignore_errors=True)
