"""The memory limits that a container, Slurm or systemd sets through Linux's control groups."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

import psutil

_MEMBERSHIP, _MOUNT = Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")
# By the controller that the membership names, which is none in version 2: the files that hold limits, and the entries
# of memory.stat that cannot be reclaimed as the page cache can.
_VERSIONS = {
    "": (("memory.max", "memory.high"), ("anon", "shmem")),
    "memory": (("memory.limit_in_bytes",), ("total_rss", "total_shmem")),
}


def headrooms() -> Iterator[int]:
    """The bytes left under each limit of this process's group, and of every group above it."""
    groups = dict.fromkeys(_VERSIONS, "/")
    with suppress(OSError):
        for line in _MEMBERSHIP.read_text().splitlines():
            _, controllers, group = line.split(":", 2)
            groups |= dict.fromkeys(controllers.split(","), group)
    for controller, (limits, held) in _VERSIONS.items():
        parts = PurePosixPath(groups[controller]).parts[1:]
        for folder in (_MOUNT.joinpath(controller, *parts[:depth]) for depth in range(len(parts) + 1)):
            for limit in limits:
                with suppress(OSError, ValueError):  # a group without a limit has no such file, or "max" in it
                    yield max(int((folder / limit).read_text()) - _in_use(folder, held), 0)


def _in_use(folder: Path, held: tuple[str, ...]) -> int:
    """By all the group's processes, or by this one if the group does not say."""
    try:
        counts = dict(line.split() for line in (folder / "memory.stat").read_text().splitlines())
        return sum(int(counts[name]) for name in held)
    except (OSError, KeyError):
        return psutil.Process().memory_info().rss
