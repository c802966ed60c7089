"""Reopening saved results."""

from collections.abc import Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from mottle import __version__
from mottle.api.result import Result
from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.records import Estimate, Reading
from mottle.io.extras import require_extra
from mottle.io.formats import open_file
from mottle.io.limits import check_file, check_fits, refusing
from mottle.io.orientation import upright
from mottle.io.source import Request
from mottle.io.text import read_json
from mottle.io.transaction import SEAL, recover
from mottle.measure.measurement import under
from mottle.measure.registry import MEASUREMENTS
from mottle.measure.rehearsal import Rehearsal
from mottle.pipeline.model import FORMAT as MODEL_FORMAT
from mottle.pipeline.model import Model
from mottle.saving.audits import attach_audits
from mottle.saving.summary import ImageRecord, SummaryRecord


def load(folder: str | PathLike[str], name: str | None = None) -> Result | list[Result]:
    """Reopen what `Result.save` or the command wrote.

    Parameters
    ----------
    folder : path
        The folder, or its summary.json.
    name : str, optional
        Which image of a joint run to open.

    Returns
    -------
    Result, or a list of them if the folder holds a joint run and no `name` is given.
    """
    results = load_all(Path(folder), name)
    return results[0] if len(results) == 1 else results


def load_all(folder: Path, name: str | None = None) -> list[Result]:
    folder = folder.parent if folder.name == SEAL else folder
    recover(folder)
    if not (folder / SEAL).is_file():
        raise InputError(f"{folder} holds no saved result: it has no {SEAL}.")
    summary, model = read_json(folder / SEAL), Model.from_mapping(read_json(folder / "model.json", MODEL_FORMAT))
    with refusing(folder, "saved result"):
        records = msgspec.convert(summary, SummaryRecord).images
        if not (chosen := [record for record in records if name in (None, record.name)]):
            raise InputError(f"{folder} holds no result named {name!r}, only {', '.join(r.name for r in records)}.")
        if summary["mottle"] != __version__:  # a later report must name the release that segmented it
            for record in chosen:
                record.settings = {"version": summary["mottle"], **record.settings}
        results = [_result(folder, record, model) for record in chosen]
    attach_audits(folder, results)
    return results


def _result(folder: Path, record: ImageRecord, model: Mapping[str, Any]) -> Result:
    # Only the last part of a name is used, so that a summary cannot point outside its folder.
    paths = {kind: folder / Path(name).name for kind, name in record.files.items()}
    needed = {"state"} if "segmented" in paths else {"labels", "probabilities", "draws", "state"}
    if missing := sorted(needed - paths.keys()):
        raise InputError(
            f"The result in {folder} cannot be reopened: it was saved without {', '.join(missing)}; "
            "segment again with --maps labels,probabilities,draws,state."
        )
    shape, state = record.shape, _state(paths["state"])
    data, rehearsals = state.get("data", np.empty(0)), _rehearsals(under("rehearsals/", state))
    image = Image(data, record.channel_axis, None, record.spacing, record.unit, record.name, record.source)
    shared: dict[str, Any] = {
        "phases": tuple(phase.restored() for phase in record.phases),
        "convergence": record.convergence.restored(under("traces/", state)),
        "model": model,
        "settings": record.settings,
        "warnings": record.warnings,
        "best_verdict": record.verdict,
        "readings": tuple(
            Reading(reading.weight, np.array(reading.fractions), state.get(f"readings/{n}"))
            for n, reading in enumerate(record.readings)
        ),
        "measurements": tuple(name for name in record.measured if name in MEASUREMENTS),
        "rehearse": partial(tuple, rehearsals) if rehearsals else None,
    }
    if "segmented" in paths:
        return _in_blocks(paths, under("totals/", state), image, shape, shared)
    (labels,) = _layers(paths["labels"], shape, np.uint8, 1)
    if image.shape != shape:
        raise InputError(f"{paths['state']} does not belong to the result in {folder}: its image has another shape.")
    return Result(
        image=replace(image, mask=labels != 0),
        labels=labels,
        probabilities=_layers(paths["probabilities"], shape, np.float32, len(record.phases)),
        fractions=Estimate(*np.array(msgspec.structs.astuple(record.fractions), float)),
        draws=_layers(paths["draws"], shape, np.uint8),
        **shared,
    )


def _in_blocks(
    paths: Mapping[str, Path], sums: Mapping[str, np.ndarray], image: Image, shape: tuple[int, ...], shared: Any
) -> Result:
    require_extra(f"{paths['segmented']} is a Zarr store, which needs an extra", "dask", "zarr")
    from mottle.blocks.volume import StoredVolume
    from mottle.blocks.workspace import Stores

    stores = Stores(paths["segmented"].resolve(), paths["probabilities"].resolve())
    result = Result.of_blocks(StoredVolume(stores, sums), image, **shared)
    if (result.image.shape, result.labels.shape, result.probabilities.shape[1:]) != (shape,) * 3:
        raise InputError(f"A store in {paths['state'].parent} has been replaced: its shape is not the saved result's.")
    return result


def _layers(path: Path, shape: tuple[int, ...], dtype: type, count: int | None = None) -> np.ndarray:
    """A saved map as (layers, *shape)."""
    source = upright(open_file(path, Request()))
    across = [index for index, letter in enumerate(source.axes) if letter in "CT"]
    plane = [size for index, size in enumerate(source.shape) if index not in across and size > 1]
    if source.dtype.type is dtype and plane == [size for size in shape if size > 1]:
        layers = np.moveaxis(source.read(), across, range(len(across))).reshape(-1, *shape)
        if count in (None, len(layers)):
            return np.ascontiguousarray(layers)
    raise InputError(f"{path} has been changed or replaced: its shape or type is not that of the saved result.")


def _state(path: Path) -> dict[str, np.ndarray]:
    check_file(path)
    with refusing(path, "npz"), path.open("rb") as stream, np.load(stream) as archive:
        check_fits(path, sum(member.file_size for member in archive.zip.infolist()))
        return dict(archive)


def _rehearsals(arrays: Mapping[str, np.ndarray]) -> tuple[Rehearsal, ...]:
    found: list[Rehearsal] = []
    while parts := under(f"{len(found)}/", arrays):
        spacing = tuple(parts.pop("spacing").tolist()) if "spacing" in parts else None
        found.append(Rehearsal(**parts, spacing=spacing))
    return tuple(found)


def named(results: list[Result], pattern: str) -> list[Result]:
    chosen = [result for result in results if pattern == result.image.name or fnmatchcase(result.image.name, pattern)]
    if not chosen:
        raise InputError(f"No image matches {pattern!r}; the names are {[result.image.name for result in results]}.")
    return chosen
