"""How a long job tells its caller where it stands."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

# Called with the name of the current stage and the share of the whole job that is done, from 0 to 1.
Progress = Callable[[str, float], None]


def silent(stage: str, done: float) -> None:
    """Report nothing."""


def portion(report: Progress, start: float, end: float) -> Progress:
    """The reporter for a step that spans `start` to `end` of its job."""
    return lambda stage, done: report(stage, start + (end - start) * done)


@contextmanager
def reporting(progress: bool | Progress) -> Iterator[Progress]:
    """Turn the `progress` keyword into a reporter: True draws a bar on standard error."""
    if not isinstance(progress, bool):
        yield progress
    elif not progress:
        yield silent
    else:
        from rich import console
        from rich import progress as bars

        with bars.Progress(console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Starting", total=1)
            yield lambda stage, done: bar.update(task, description=stage, completed=done)
