"""The `mottle` command."""

import gc
import os
import pkgutil
import sys
from importlib import import_module
from typing import Annotated

import typer

from mottle import __version__
from mottle.cli import commands
from mottle.cli.subcommand import INTERRUPTED, as_subcommand


def build() -> typer.Typer:
    """The application, with a subcommand for each module in `commands`."""
    # Plain help, since Rich's takes twice as long to import as all the rest.
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        add_completion=False,
        no_args_is_help=True,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_root)
    for module in pkgutil.iter_modules(commands.__path__):
        if not module.name.startswith("_"):
            app.command(module.name)(as_subcommand(import_module(f"{commands.__name__}.{module.name}").command))
    return app


def main(application: typer.Typer) -> None:
    """Run the command and exit."""
    # A full collection walks all of Numba's and SciPy's objects, which took a seventh of a short run.
    gc.set_threshold(*gc.get_threshold()[:2], 200)
    if reconfigure := getattr(sys.stdout, "reconfigure", None):
        reconfigure(errors="replace")  # a file's name may not fit the terminal's encoding
    # On Windows, Typer expands each argument that matches files. Joined to its option, a pattern matches none.
    while "--select" in sys.argv[:-1]:
        at = sys.argv.index("--select")
        sys.argv[at : at + 2] = [f"--select={sys.argv[at + 1]}"]
    try:
        application(prog_name="mottle")
    except SystemExit as stop:
        if stop.code == INTERRUPTED:
            sys.stdout.flush()
            os._exit(INTERRUPTED)  # without waiting for the threads that are still sampling
        raise


def _print_version(wanted: bool) -> None:
    if wanted:
        typer.echo(f"mottle {__version__}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Phase maps and measurements, with error bars, from noisy images and volumes."""
