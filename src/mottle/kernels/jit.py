"""The decorators that compile kernels, and their disk cache."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

import numba
from numba.core import caching, event

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"contract"}}
_SOURCES = hashlib.sha256(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py")))).hexdigest()


class _SourceKeyedCache(caching.FunctionCache):
    """Numba watches only a kernel's own file, though helpers from other files are compiled into it."""

    def _index_key(self, signature: Any, codegen: Any) -> tuple[Any, ...]:
        return (*super()._index_key(signature, codegen), _SOURCES)

    def load_overload(self, signature: Any, context: Any) -> Any:
        try:
            return super().load_overload(signature, context)
        except (AttributeError, ImportError):  # an earlier version's index names a record that is gone
            self.flush()
            return None


def kernel(function: Function) -> Function:
    """Compile a function that Python calls. It releases the GIL, and is cached on disk where that is possible."""
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # Numba's way to say that no folder is writable
        compiled._cache = _SourceKeyedCache(function)
    return compiled


def helper(function: Function) -> Function:
    """Compile a function that only kernels call, into its callers. It may not allocate arrays."""
    return numba.njit(**_OPTIONS, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)(
        function
    )


@contextmanager
def on_compile(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` each time that a function is compiled rather than loaded from the cache."""

    class Listener(event.Listener):
        def on_start(self, _: Any) -> None:
            announce()

        def on_end(self, _: Any) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield
