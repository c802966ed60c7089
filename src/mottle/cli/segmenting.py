"""The course of every subcommand that turns images into results: read, check, sample, save, show."""

from collections.abc import Callable, Sequence
from pathlib import Path

from mottle.cli.closing import show_results, show_warnings
from mottle.cli.opening import Opened, open_inputs
from mottle.cli.options import Inputs, Run
from mottle.cli.running import run_job
from mottle.errors import InputError
from mottle.io.staging import SEAL, check_vacant
from mottle.progress import Progress
from mottle.result import Result
from mottle.saving import output_names, save


def segment_files(inputs: Inputs, run: Run, job: Callable[[Opened, Progress], Sequence[Result]]) -> None:
    """Give the opened inputs to `job`, then save and show what it returns."""
    check_vacant(run.out, [SEAL], run.overwrite)

    def work(progress: Progress) -> Sequence[Result]:
        progress("Reading", 0)
        opened = open_inputs(inputs)
        names = output_names(opened.images)
        _spare_inputs(inputs, [run.out / name for name in names])
        check_vacant(run.out, names, run.overwrite)
        return job(opened, progress)

    results = run_job(work, run.quiet)
    save(results, run.out, overwrite=run.overwrite)
    if not run.quiet:
        show_results(results, run.out)
    show_warnings(results)


def _spare_inputs(inputs: Inputs, outputs: list[Path]) -> None:
    given = {path.resolve() for path in (*inputs.images, *(inputs.mask or ()), *(inputs.scribbles or ()))}
    for path in outputs:
        if path.resolve() in given:
            raise InputError(f"The results would replace the input {path}; choose another folder.")
