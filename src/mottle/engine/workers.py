"""The threads of a run."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")
Answer = TypeVar("Answer")


class Workers:
    """A thread pool in which the caller's thread takes a share of the work. Use it in a `with` block."""

    def __init__(self, threads: int = 1) -> None:
        self.threads = threads
        self._pool = ThreadPoolExecutor(max(threads - 1, 1), "mottle")

    def map(self, function: Callable[[Item], Answer], items: Sequence[Item]) -> list[Answer]:
        """The answers in order. `function` may not use these workers itself."""
        if self.threads == 1:
            return [function(item) for item in items]
        futures = [self._pool.submit(function, item) for item in items[1:]]
        answers = [function(item) for item in items[:1]]
        # The pool starts at the front, so the caller helps from the back.
        taken = {n: function(items[n + 1]) for n in reversed(range(len(futures))) if futures[n].cancel()}
        return answers + [taken[n] if n in taken else future.result() for n, future in enumerate(futures)]

    def stream(self, function: Callable[[Item], Answer], items: Sequence[Item]) -> Iterator[Answer]:
        """As `map`, but holds only one answer for each thread."""
        for first in range(0, len(items), self.threads):
            yield from self.map(function, items[first : first + self.threads])

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._pool.shutdown(wait=False, cancel_futures=True)
