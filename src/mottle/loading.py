"""Reopening saved results."""

from collections.abc import Mapping
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.core.records import Convergence, Estimate, Notice, Phase
from mottle.io.extras import require_extra
from mottle.io.formats import open_file
from mottle.io.limits import check_fits, refusing
from mottle.io.source import Request
from mottle.io.text import read_json
from mottle.io.transaction import SEAL
from mottle.measure.rehearsal import Rehearsal
from mottle.result import Result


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
    folder = Path(folder)
    folder = folder.parent if folder.name == SEAL else folder
    if not (folder / SEAL).is_file():
        raise InputError(f"{folder} holds no saved result: it has no {SEAL}.")
    summary, model = read_json(folder / SEAL), read_json(folder / "model.json")
    del model["format"]
    with refusing(folder, "saved result"):
        entries = [entry for entry in summary["images"] if name in (None, entry["name"])]
        if not entries:
            names = ", ".join(entry["name"] for entry in summary["images"])
            raise InputError(f"{folder} holds no result named {name!r}, only {names}.")
        results = [_result(folder, entry, model) for entry in entries]
    return results[0] if len(results) == 1 else results


def _result(folder: Path, entry: Mapping[str, Any], model: Mapping[str, Any]) -> Result:
    # Only the last part of a name is used, so that a summary cannot point outside its folder.
    paths = {kind: folder / Path(name).name for kind, name in entry["files"].items()}
    shape, phases, state = tuple(entry["shape"]), tuple(map(_phase, entry["phases"])), _state(paths["state"])
    image = Image(
        data=state.get("data", np.empty(0)),
        channel_axis=entry["channel_axis"],
        spacing=entry["spacing"] and tuple(entry["spacing"]),
        unit=entry["unit"],
        name=entry["name"],
        metadata=entry["source"],
    )
    rehearsals = _rehearsals(_under("rehearsals", state))
    shared: dict[str, Any] = {
        "phases": phases,
        "convergence": _convergence(entry["convergence"], _under("traces", state)),
        "model": model,
        "settings": entry["settings"],
        "warnings": tuple(Notice(notice["code"], notice["message"]) for notice in entry["warnings"]),
        "rehearse": (lambda: rehearsals) if rehearsals else None,
    }
    if "segmented" in paths:
        return _in_blocks(paths, _under("totals", state), image, shape, shared)
    (labels,) = _layers(paths["labels"], shape, np.uint8, 1)
    if image.shape != shape:
        raise InputError(f"{paths['state']} does not belong to the result in {folder}: its image has another shape.")
    return Result(
        image=replace(image, mask=labels != 0),
        labels=labels,
        probabilities=_layers(paths["probabilities"], shape, np.float32, len(phases)),
        fractions=Estimate(*(np.array(entry["fractions"][part], float) for part in ("value", "low", "high"))),
        draws=_layers(paths["draws"], shape, np.uint8),
        **shared,
    )


def _in_blocks(
    paths: Mapping[str, Path], sums: Mapping[str, np.ndarray], image: Image, shape: tuple[int, ...], shared: Any
) -> Result:
    require_extra(f"{paths['segmented']} is a Zarr store, which needs an extra", "dask", "zarr")
    from mottle.blocks.totals import Totals
    from mottle.blocks.workspace import Stores
    from mottle.volume_result import VolumeResult

    stores = Stores(paths["segmented"].resolve(), paths["probabilities"].resolve())
    result = VolumeResult.open(stores, Totals(sums), image, **shared)
    if (result.image.shape, result.labels.shape, result.probabilities.shape[1:]) != (shape,) * 3:
        raise InputError(
            f"A store in {stores.segmented.parent} has been replaced: its shape is not the saved result's."
        )
    return result


def _layers(path: Path, shape: tuple[int, ...], dtype: type, count: int | None = None) -> np.ndarray:
    """A saved map as (layers, *shape)."""
    source = open_file(path, Request())
    across = [index for index, letter in enumerate(source.axes) if letter in "CT"]
    plane = [size for index, size in enumerate(source.shape) if index not in across and size > 1]
    if source.dtype.type is dtype and plane == [size for size in shape if size > 1]:
        layers = np.moveaxis(source.read(), across, range(len(across))).reshape(-1, *shape)
        if count in (None, len(layers)):
            return np.ascontiguousarray(layers)
    raise InputError(f"{path} has been changed or replaced: its shape or type is not that of the saved result.")


def _state(path: Path) -> dict[str, np.ndarray]:
    if not path.is_file():
        raise InputError(f"There is no file named {path}.")
    with refusing(path, "npz"), path.open("rb") as stream, np.load(stream) as archive:
        check_fits(path, sum(member.file_size for member in archive.zip.infolist()))
        return dict(archive)


def _under(group: str, arrays: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    return {key.removeprefix(f"{group}/"): array for key, array in arrays.items() if key.startswith(f"{group}/")}


def _rehearsals(arrays: Mapping[str, np.ndarray]) -> tuple[Rehearsal, ...]:
    found: list[Rehearsal] = []
    while parts := _under(str(len(found)), arrays):
        spacing = tuple(parts.pop("spacing").tolist()) if "spacing" in parts else None
        found.append(Rehearsal(**parts, spacing=spacing))
    return tuple(found)


def _phase(entry: Mapping[str, Any]) -> Phase:
    numbers = (tuple(np.array(entry[name], float).tolist()) for name in ("level", "level_sd", "noise_sd"))
    return Phase(entry["label"], entry["name"], *numbers)


def _convergence(entry: Mapping[str, Any], traces: Mapping[str, np.ndarray]) -> Convergence:
    rhat, ess = np.array([entry["rhat"], entry["ess"]], float).tolist()  # null is NaN
    return Convergence(entry["converged"], entry["chains"], entry["draws"], rhat, ess, traces)
