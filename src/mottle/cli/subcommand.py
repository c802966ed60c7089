"""What every subcommand gains: options in groups, and failures as one sentence."""

import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from typing import Any

import typer

from mottle.core.errors import InputError

INTERRUPTED = 130


def as_subcommand(function: Callable[..., None]) -> Callable[..., None]:
    """`function` as Typer needs it: a parameter whose type is a dataclass stands for an option for each field."""
    declared = inspect.signature(function).parameters
    groups: dict[str, Any] = {
        name: entry.annotation for name, entry in declared.items() if is_dataclass(entry.annotation)
    }

    def subcommand(**values: Any) -> None:
        with _plain_failures():
            built = {
                name: group(**{f.name: values.pop(f.name) for f in fields(group)}) for name, group in groups.items()
            }
            function(**built, **values)

    parameters = [entry for name, entry in declared.items() if name not in groups]
    for group in reversed(groups.values()):
        parameters += inspect.signature(group).parameters.values()
    keywords = [entry.replace(kind=entry.KEYWORD_ONLY) for entry in parameters]
    subcommand.__signature__ = inspect.Signature(keywords)  # type: ignore[attr-defined]
    subcommand.__annotations__ = {entry.name: entry.annotation for entry in keywords}
    subcommand.__doc__ = function.__doc__
    return subcommand


@contextmanager
def _plain_failures() -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise
    except InputError as error:
        raise _failure(str(error)) from None
    except MemoryError:
        raise _failure("There is not enough memory for this job.") from None
    except OSError as error:
        raise _failure(f"{error.strerror or error}{f': {error.filename}' if error.filename else ''}.") from None
    except KeyboardInterrupt:
        raise _failure("Stopped.", INTERRUPTED) from None


def _failure(message: str, status: int = 1) -> typer.Exit:
    typer.echo(message, err=True)
    return typer.Exit(status)
