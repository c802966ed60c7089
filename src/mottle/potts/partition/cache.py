"""Tables kept on disk. A table is a pure function of its key, so the cache changes no result."""

import hashlib
import os
import tempfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from dataclasses import astuple, fields
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs

from mottle.potts.partition.table import Table

VARIABLE = "MOTTLE_CACHE"
_SOURCES = "potts/partition/*.py", "potts/clusters.py", "kernels/clusters.py", "kernels/mesh.py", "kernels/philox.py"


def folder() -> Path:
    """Where the tables are. Deleting it is always safe."""
    return Path(os.environ.get(VARIABLE) or platformdirs.user_cache_dir("mottle")) / "partition"


def cached(inside: np.ndarray, settings: tuple[object, ...], make: Callable[[], Table]) -> Table:
    """The table of a lattice under `settings`: read if it is there and whole, else made and stored if it can be."""
    key = hashlib.sha256(repr((_recipe(), inside.shape, settings)).encode() + np.packbits(inside).tobytes())
    path = folder() / f"{key.hexdigest()[:32]}.table"
    with suppress(OSError, zlib.error, ValueError):  # zlib's checksum shows any damage
        return Table(*np.frombuffer(zlib.decompress(path.read_bytes()), "<f8").reshape(len(fields(Table)), -1))
    table = make()
    with suppress(OSError):
        _write(path, zlib.compress(np.array(astuple(table), "<f8").tobytes()))
    return table


def _write(path: Path, content: bytes) -> None:
    """Other runs see the whole file or none."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=path.parent) as private:
        draft = Path(private) / path.name
        draft.write_bytes(content)
        draft.replace(path)


@cache
def _recipe() -> str:
    """A fingerprint of the code that makes tables, so that no release reads another's."""
    package = Path(__file__).parents[2]
    sources = b"".join(path.read_bytes() for pattern in _SOURCES for path in sorted(package.glob(pattern)))
    return hashlib.sha256(sources + np.__version__.encode()).hexdigest()
