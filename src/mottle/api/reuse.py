"""A model that was learned once, used on new images."""

from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from mottle.api.intensity import apply_intensities
from mottle.api.placing import Folder, Given, Pixels, Running
from mottle.api.texture import apply_textures
from mottle.core import validation
from mottle.core.errors import InputError
from mottle.core.progress import Progress
from mottle.evidence.options import Options
from mottle.io import read_json
from mottle.pipeline.model import FORMAT, Model
from mottle.pipeline.preparation import prepare
from mottle.result import Result

Source = Result | Mapping[str, Any] | str | PathLike[str]


def apply(model: Source, image: Pixels, *, mask: Pixels | None = None, **keywords: Any) -> Result:
    """Segment one image with an earlier model. The keywords are those of `apply_jointly`."""
    return apply_jointly(model, [image], mask=[mask], **keywords)[0]


def apply_jointly(
    model: Source,
    images: Sequence[Pixels],
    *,
    mask: Sequence[Pixels | None] | None = None,
    spacing: ArrayLike | None = None,
    channel_axis: int | None = None,
    options: Options | None = None,
    rng: validation.Seed = None,
    threads: int | None = None,
    progress: bool | Progress = False,
    memory: int | str | None = None,
    scheduler: Any = None,
    workspace: Folder | None = None,
) -> list[Result]:
    """Segment images with an earlier model of grey levels or of textures, whose labels keep their meaning.

    `model` is a result, its `model`, a model.json or the folder that holds one. The other keywords are
    those of `segment_jointly`. Of `options`, those on blur, noise and smoothness are the model's to say.
    """
    mapping, given = _mapping(model), Given.of(images, mask, spacing, channel_axis, memory)
    running = Running(Options() if options is None else options, rng, threads, progress, memory, scheduler, workspace)
    if mapping.get("kind") == "texture":
        if options not in (None, Options()):
            raise InputError("A model of textures takes no options.")
        return apply_textures(Model.from_mapping(mapping), given, running)
    if mapping.get("kind") == "painted":
        (painted := Model.from_mapping(mapping)).check_suits(given.specimen())
        with running.in_memory() as run:
            return [Result(**f) for f in run.results(painted, [prepare(x, run.options) for x in given.in_memory()])]
    if mapping.get("kind") != "intensity":
        raise InputError("This is no model from `segment` or `segment_texture`; those are saved as model.json.")
    if isinstance(options, Options) and (options.blur, options.noise, options.smoothness) != (None, None, None):
        raise InputError("The blur, noise and smoothness of a stored model cannot be changed.")
    return apply_intensities(mapping, given, running)


def _mapping(model: Source) -> Mapping[str, Any]:
    if isinstance(model, Result):
        return model.model
    if isinstance(model, Mapping):
        return model
    if not isinstance(model, str | PathLike):
        raise InputError(f"The model must be a result, its model or a path, not {type(model).__name__}.")
    path = Path(model)
    stored = read_json(path / "model.json" if path.is_dir() else path, FORMAT)
    return {name: value for name, value in stored.items() if name != "format"}
