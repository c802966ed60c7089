"""Independent tasks on Dask: on this machine's threads, or on a cluster."""

import errno
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any

from dask import threaded

from mottle.core.errors import InputError
from mottle.io.extras import require_extra

_SECONDS_TO_CONNECT = 10
_SECONDS_TO_RETRY = (1.0, 5.0, 30.0)  # a network drive may be away for a while
_LASTING = {errno.ENOSPC, errno.EDQUOT, errno.EROFS, errno.ENAMETOOLONG}


@dataclass(frozen=True)
class Scheduler:
    """`client` is a cluster's, or None for local threads."""

    client: Any = None

    def run(
        self, task: Callable[[Any], None], items: Sequence[Any], threads: int, tick: Callable[[float], None]
    ) -> None:
        """Call `task` on each item, and `tick` with the share done. A lost worker's tasks are run again."""
        finished, task = count(1), partial(_with_retries, task)

        def note(*_: Any) -> None:
            tick(next(finished) / len(items))

        if self.client is None:
            graph = {f"block-{n}": (partial(task, item),) for n, item in enumerate(items)}
            with ThreadPoolExecutor(threads, "mottle-block") as pool:
                threaded.get(graph, list(graph), pool=pool, callbacks=[(None, None, None, note, None)])
        elif items:
            self._on_cluster(task, items, note)

    def _on_cluster(self, task: Callable[[Any], None], items: Sequence[Any], note: Callable[[], None]) -> None:
        import distributed

        futures = self.client.map(task, items, key=f"mottle-{uuid.uuid4().hex}", pure=False)
        try:
            for future in distributed.as_completed(futures, loop=self.client.loop):
                future.result()
                note()
        except (distributed.KilledWorker, distributed.client.FutureCancelledError) as error:
            cause = "the scheduler was lost or cancelled them"
            if isinstance(error, distributed.KilledWorker):
                cause = "its workers kept dying, perhaps for lack of memory"
            raise OSError(f"The cluster did not finish the blocks, as {cause}; run the job again to resume") from error
        finally:
            for future in futures:
                future.release()


def _with_retries(task: Callable[[Any], None], item: Any) -> None:
    """Tasks write the same bytes each time, so one that met a passing I/O error is simply done again."""
    for pause in _SECONDS_TO_RETRY:
        try:
            return task(item)
        except OSError as error:
            if error.errno in _LASTING:
                raise
            time.sleep(pause)
    task(item)


@contextmanager
def connected(scheduler: Any) -> Iterator[Scheduler]:
    """From None, the address of a scheduler, a cluster or a client. Only a client that is made here is closed."""
    if scheduler is None:
        yield Scheduler()
        return
    require_extra("A scheduler needs an extra", "distributed")
    import distributed

    if isinstance(scheduler, distributed.Client):
        yield Scheduler(scheduler)
        return
    address = getattr(scheduler, "scheduler_address", scheduler)
    if not isinstance(address, str) or not address.strip():
        raise InputError(
            f"scheduler must be an address such as tcp://host:8786, a cluster or a client, not {address!r}."
        )
    try:
        client = distributed.Client(scheduler, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address} ({str(error).rstrip('.')}).") from error
    with client:
        yield Scheduler(client)
