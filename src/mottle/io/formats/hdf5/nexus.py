"""NeXus's marks on an HDF5 file: which dataset is the signal, and the coordinates along its axes."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from mottle.core.records import Notice
from mottle.io.calibration import calibrated
from mottle.io.formats.arrays import named_axes
from mottle.io.source import Source


def signals(file: h5py.File, members: Mapping[str, Any]) -> list[str]:
    """The signal that the chain of defaults leads to, or else all of them. Before 2014 a dataset marked itself."""
    groups = {"": file} | {f"{name}/": item for name, item in members.items() if isinstance(item, h5py.Group)}
    found = [prefix + signal for prefix, group in groups.items() for signal in _words(group, "signal")]
    found += [name for name, item in members.items() if item is not None and _words(item, "signal") == ["1"]]
    prefix = ""
    while prefix in groups and (default := _words(groups[prefix], "default")):
        prefix += f"{default[0]}/"
    return [name for name in found if name.startswith(prefix)] or found


def with_axes(path: Path, source: Source, group: h5py.Group, dataset: h5py.Dataset) -> Source:
    """With the steps of the coordinates that the group lists for its signal, or that lie beside it as EMD's do."""
    names = re.split("[:,]", ":".join(_words(group, "axes") or _words(dataset, "axes")))
    if "emd_group_type" in group.attrs:
        names = [f"dim{number + 1}" for number in range(dataset.ndim)]
    if len(names) != dataset.ndim:
        return source
    if letters := named_axes(names, dataset.ndim):
        source = source.with_axes(letters)
    lengths = {}
    for letter, name, size in zip(source.axes, names, dataset.shape, strict=True):
        axis = group.get(name.strip())
        if isinstance(axis, h5py.Dataset) and axis.shape in ((size,), (size + 1,), (2,)) and axis.dtype.kind in "uif":
            unit = re.sub(r"[][_]", "", "".join(_words(axis, "units")))  # EMD writes [n_m]
            if unit.lower().startswith(("deg", "rad")):
                text = f"An axis of {path.name} is an angle: these may be projections, not the slices of a volume."
                source = replace(source, notices=(*source.notices, Notice("projections", text)))
            elif letter in "ZYX" and (step := _even_step(axis[()])):
                lengths[letter] = (step, unit)
    scale = calibrated(lengths, "the coordinates of the dataset's axes")
    return replace(source, calibration=scale) if scale.steps else source


def _even_step(places: np.ndarray) -> float | None:
    steps = np.diff(places.astype(float))
    return float(f"{abs(steps.mean()):.7g}") if steps.size and np.allclose(steps, steps.mean(), 0.05, 0) else None


def _words(item: h5py.HLObject, attribute: str) -> list[str]:
    """Programs write text as bytes or strings, alone or in an array."""
    values = np.ravel(item.attrs.get(attribute, ())).tolist()
    return [value.decode(errors="replace") if isinstance(value, bytes) else str(value) for value in values]
