"""The course of every subcommand that turns images into results: read, check, sample, save, show."""

import shutil
from collections.abc import Callable, Sequence
from pathlib import Path

from mottle.cli.inputs import Opened, open_inputs
from mottle.cli.options import UNFINISHED, Inputs, LargeRun, Run
from mottle.cli.printout import show_results, show_warnings
from mottle.cli.progress import in_background, showing_progress
from mottle.core.errors import InputError
from mottle.core.progress import Progress, portion
from mottle.io.transaction import SEAL, check_vacant
from mottle.result import Result
from mottle.saving.names import output_names
from mottle.saving.package import Package

_SAMPLED, _MEASURED = 0.85, 0.98  # shares of the whole job


def segment_files(inputs: Inputs, run: Run, job: Callable[[Opened, Progress], Sequence[Result]]) -> None:
    """Give the opened inputs to `job`, then save and show what it returns."""
    check_vacant(run.out, [SEAL], run.overwrite)

    def work(progress: Progress) -> Package:
        progress("Reading", 0)
        opened = open_inputs(inputs, run.memory, in_blocks=True) if isinstance(run, LargeRun) else open_inputs(inputs)
        names = output_names(opened.images) + output_names(opened.images, whole=False)
        spare_inputs(inputs, [run.out / name for name in (*names, UNFINISHED)])
        check_vacant(run.out, names, run.overwrite)
        return Package.of(job(opened, portion(progress, 0, _SAMPLED)), portion(progress, _SAMPLED, _MEASURED))

    with showing_progress(run.quiet) as progress:
        package = in_background(lambda: work(progress))
        progress("Saving", _MEASURED)
        package.write(run.out, run.overwrite)  # in this thread, so that Ctrl-C clears up after it
    if not package.results[0].whole:
        shutil.rmtree(run.out / UNFINISHED, ignore_errors=True)
    if not run.quiet:
        show_results(package.results, run.out)
    show_warnings(package.results)


def spare_inputs(inputs: Inputs, outputs: list[Path]) -> None:
    """Refuse outputs that would replace an input, or the store that holds one."""
    given = {path.resolve() for path in (*inputs.images, *(inputs.mask or ()), *(inputs.scribbles or ()))}
    for path in outputs:
        if any(source.is_relative_to(path.resolve()) for source in given):
            raise InputError(f"The results would replace the input {path}; choose another folder.")
