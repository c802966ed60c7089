"""What a job needs in memory, and how to cut one that needs too much."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io.extras import require_extra
from mottle.io.lazy import is_lazy
from mottle.io.limits import available_memory, memory_budget, size_text

NO_MAPS_IN_BLOCKS = "Scribbles and prior maps cannot run in blocks; use them on a part, and apply its model to it all"
_USUAL_HALO = 8
_BLOCK_COPIES = 2  # a block is also decoded, cropped, measured and compressed
# Rows longer than a vector's span need a third as many colours, which makes a sweep a quarter quicker.
_SHAPES = (128, 128, 256), (128,) * 3, (64,) * 3, (32,) * 3
_PROGRAM = 450 * 10**6  # Python, the libraries and the compiler
_UNKNOWN_PHASES = 5
_FEWEST_SAMPLED = 2**20  # voxels that a model is learned on


def pixel_bytes(phases: int | None, channels: int, chains: int | None) -> int:
    """The peak memory that segmenting takes for each pixel, apart from the image itself."""
    phases = phases or _UNKNOWN_PHASES
    return 40 + 8 * (max(phases - 3, 0) + channels - 1) + max((chains or 0) - 2, 0) * (1 + phases + 4 * channels)


@dataclass(frozen=True)
class Blocking:
    """`room` is the bytes that arrays may take, `cost` those of each voxel in work, and `shape` that of a block."""

    room: int
    cost: int
    shape: tuple[int, ...]

    @property
    def side(self) -> int:
        return min(self.shape)

    @property
    def chunk(self) -> int:
        """The side of the stored chunks. No two blocks write to one."""
        return min(self.side, 64)

    def at_once(self, voxels: int, threads: int) -> int:
        """How many blocks of so many voxels may be in work together."""
        return max(1, min(threads, self.room // (voxels * self.cost * _BLOCK_COPIES)))


def choose(
    images: Sequence[Image], cost: int, memory: int | str | None, forced: bool, obstacle: str | None
) -> Blocking | None:
    """None if the job fits in memory and blocks are not `forced`. `obstacle` says why blocks cannot do this job."""
    budget, free = memory_budget(memory), available_memory()
    # A budget too small for the program is still taken as a wish for small blocks.
    room = int(0.9 * free) if memory is None else max(budget - _PROGRAM, budget // 4)
    needed = sum(math.prod(image.shape) * cost + _unread_bytes(image) for image in images)
    if needed <= room and not forced:
        return None
    reason = "A scheduler runs blocks of one volume"
    if needed > room:
        limit = (
            f"{size_text(free)} is free" if budget == free or memory is None else f"the budget is {size_text(budget)}"
        )
        reason = f"This job needs about {size_text(needed + _PROGRAM)} of memory, and {limit}"
    if len(images) > 1 and not obstacle:
        obstacle = "Several images cannot run in blocks; segment one or a few, and apply their model to each other one"
    if len(images[0].shape) != 3 and not obstacle:
        obstacle = "Only a volume can run in blocks; cut the image into parts, and apply the model of one to the rest"
    if obstacle:
        raise InputError(f"{reason}. {obstacle}.")
    require_extra(f"{reason}. Running it in blocks needs an extra", "dask", "zarr", "ngff_zarr")
    for shape in _SHAPES:
        sides = zip(images[0].shape, shape, strict=True)
        block = math.prod(min(size, side + 2 * _USUAL_HALO) for size, side in sides) * cost * _BLOCK_COPIES
        if block <= room and _FEWEST_SAMPLED * cost <= free:
            return Blocking(room, cost, shape)
    least = size_text(_PROGRAM + _FEWEST_SAMPLED * cost)
    raise InputError(f"{reason}. Even in the smallest blocks it needs about {least}.")


def _unread_bytes(image: Image) -> int:
    return math.prod(image.data.shape) * image.data.dtype.itemsize if is_lazy(image.data) else 0
