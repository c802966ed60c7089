"""Running a long job under a progress bar, so that Ctrl-C stops it at once."""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager
from functools import cache
from typing import TypeVar

from rich import progress as bars
from rich.console import Console

from mottle.core.progress import Progress, silent
from mottle.kernels.jit import on_compile

Outcome = TypeVar("Outcome")

_SECONDS_BETWEEN_LINES = 10


def run_job(job: Callable[[Progress], Outcome], quiet: bool) -> Outcome:
    """Call `job` with a reporter of progress, and return what it returns."""
    with showing_progress(quiet) as report:
        return in_background(lambda: job(report))


@contextmanager
def showing_progress(quiet: bool) -> Iterator[Progress]:
    """A reporter that draws a bar on a terminal and writes a line now and then elsewhere."""
    console = Console(stderr=True, quiet=quiet, markup=False, highlight=False, soft_wrap=True)
    announce = cache(lambda: console.print("Compiling for this machine. Later runs will start faster."))
    with on_compile(announce), _reporter(console) as report:
        yield report


def in_background(job: Callable[[], Outcome]) -> Outcome:
    """Python handles Ctrl-C only between the main thread's bytecodes, so kernels and the compiler run elsewhere."""
    outcome: futures.Future[Outcome] = futures.Future()

    def work() -> None:
        try:
            outcome.set_result(job())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=work, daemon=True).start()
    while not futures.wait([outcome], timeout=0.2).done:  # Windows cannot interrupt an endless wait
        pass
    return outcome.result()


@contextmanager
def _reporter(console: Console) -> Iterator[Progress]:
    if console.quiet:
        yield silent
    elif not console.is_terminal:
        yield _Log(console)
    else:
        columns = (bars.SpinnerColumn(), "{task.description}", bars.BarColumn(), bars.TaskProgressColumn())
        with bars.Progress(*columns, bars.TimeRemainingColumn(), "left", console=console, transient=True) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda stage, done: bar.update(task, description=stage, completed=done)


class _Log:
    """Progress as an occasional line, for a log file."""

    def __init__(self, console: Console) -> None:
        self.console = console
        self.start = self.last = time.monotonic()

    def __call__(self, stage: str, done: float) -> None:
        if (now := time.monotonic()) - self.last >= _SECONDS_BETWEEN_LINES and done > 0:
            self.last = now
            self.console.print(f"{stage}: {done:.0%}, about {(now - self.start) * (1 - done) / done:.0f} s left")
