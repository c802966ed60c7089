"""The course of every subcommand that turns images into results: read, check, sample, save, show."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import typer

from mottle.api.result import Result
from mottle.cli.inputs import Opened, open_image, open_inputs
from mottle.cli.options import UNFINISHED, Inputs, LargeRun, Outputs
from mottle.cli.printout import show_results, show_warnings
from mottle.cli.progress import in_background, showing_progress
from mottle.cli.tables import printable
from mottle.core.errors import InputError
from mottle.core.progress import Progress, portion
from mottle.io.transaction import SEAL, check_vacant
from mottle.measure import registry
from mottle.saving.names import chosen_maps, output_names
from mottle.saving.package import Package

_MEASURED = 0.98  # share of the whole job
_SOME_LEFT_OUT = 3  # exit status


def segment_files(
    inputs: Inputs,
    run: Outputs,
    job: Callable[[Opened, Progress], Sequence[Result]],
    also_read: Sequence[Path] = (),
    by_position: bool = False,
) -> None:
    """Give the opened inputs to `job`, then save and show what it returns.

    `also_read` are the files that `job` opens itself. If it pairs them with the images `by_position`, no image may
    be left out.
    """
    measurements, maps = registry.choose(run.measure), chosen_maps(run.maps)
    sampled = 0.85 if set(measurements) <= set(registry.DEFAULT) else 0.5
    check_vacant(run.out, [SEAL], run.overwrite)

    def work(progress: Progress) -> Package:
        progress("Reading", 0)
        opened, unreadable = _open_readable(inputs, run, skip=not by_position)
        names = [name for whole in (True, False) for name in output_names(opened.images, whole, maps, measurements)]
        spare_inputs(inputs, [run.out / name for name in (*names, UNFINISHED)], also_read)
        check_vacant(run.out, names, run.overwrite)
        results = [result.with_measurements(measurements) for result in job(opened, portion(progress, 0, sampled))]
        return replace(Package.of(results, portion(progress, sampled, _MEASURED), maps), unreadable=unreadable)

    with showing_progress(run.quiet) as progress:
        package = in_background(lambda: work(progress))
        progress("Saving", _MEASURED)
        package.write(run.out, run.overwrite)  # in this thread, so that Ctrl-C clears up after it
    if not run.quiet:
        show_results(package.results, run.out)
    show_warnings(package.results)
    if (volume := package.results[0].volume) is not None:
        volume.discard()
    for path, cause in package.unreadable.items():
        typer.secho(printable(f"Left out {path}: {cause}"), fg="red", err=True)
    if package.unreadable:
        raise typer.Exit(_SOME_LEFT_OUT)


def spare_inputs(inputs: Inputs, outputs: list[Path], also_read: Sequence[Path] = ()) -> None:
    """Refuse outputs that would replace an input, or the store that holds one."""
    given = [path.resolve() for path in (*inputs.images, *(inputs.mask or ()), *(inputs.scribbles or ()), *also_read)]
    # Files are compared, not names, since a file system may ignore their case.
    held = {_identity(place) for path in given if path.exists() for place in (path, *path.parents)}
    for path in outputs:
        if path.exists() and _identity(path) in held:
            raise InputError(f"The results would replace the input {path}; choose another folder.")


def _identity(path: Path) -> tuple[int, int | Path]:
    status = path.stat()
    return status.st_dev, status.st_ino or path.resolve()  # some network drives number no files


def _open_readable(inputs: Inputs, run: Outputs, skip: bool) -> tuple[Opened, dict[Path, str]]:
    """The inputs less the images that cannot be read, and the cause for each of those."""
    memory, in_blocks = (run.memory, True) if isinstance(run, LargeRun) else (None, False)
    try:
        return open_inputs(inputs, memory, in_blocks), {}
    except InputError:
        count, masks, unreadable = len(inputs.images), inputs.mask or [], {}
        for path in inputs.images if skip and count > 1 else ():
            try:
                open_image(path, inputs, memory)
            except InputError as error:
                unreadable[path] = str(error)
        kept = [index for index, path in enumerate(inputs.images) if path not in unreadable]
        # Leaving out a painted image would change what its strokes teach the others.
        painted = inputs.images[: len(inputs.scribbles or ())]
        if len(kept) in (0, count) or len(masks) not in (0, 1, count) or unreadable.keys() & painted:
            raise
    masks = [masks[index] for index in kept] if len(masks) > 1 else masks
    rest = replace(inputs, images=[inputs.images[index] for index in kept], mask=masks)
    return open_inputs(rest, memory, in_blocks), unreadable
