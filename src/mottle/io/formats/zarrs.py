"""Zarr arrays and OME-Zarr images."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from mottle.core.errors import InputError
from mottle.io.calibration import PixelSize, calibrated
from mottle.io.extras import require_extra
from mottle.io.formats.arrays import named_axes, unnamed_axes
from mottle.io.formats.choice import listed
from mottle.io.source import Request, Source

_LETTERS = {"channel": "C", "time": "T"}


def open_zarr(path: Path, request: Request) -> Source:
    """Describe an array, the finest level of an OME-Zarr image, or the member of a group that is selected."""
    require_extra(f"{path} is a Zarr store, which needs an extra", "zarr")
    import zarr

    node: Any = zarr.open(path, mode="r")
    if request.select is not None and isinstance(node, zarr.Array):
        raise InputError(f"--select does not apply to {path}, which holds one image.")
    select = request.select
    while isinstance(node, zarr.Group) and (select is not None or not _pyramid(node)):
        node, select = _member(path, node, select), None
    if isinstance(node, zarr.Array):
        axes, scale = named_axes(getattr(node.metadata, "dimension_names", None) or (), node.ndim), PixelSize()
    else:
        pyramid = _pyramid(node)
        node = node[pyramid["datasets"][0]["path"]]
        axes, scale = _geometry(pyramid)
    unnamed = len(axes) != node.ndim
    axes, notices = unnamed_axes(path, node.shape) if unnamed else (axes, ())
    return Source(
        "Zarr",
        node.shape,
        np.dtype(node.dtype),
        axes,
        lambda: node[...],
        scale,
        notices=notices,
        part=node.__getitem__,
        chunks=dict(zip(axes, node.chunks, strict=True)),
        from_array=unnamed,
    )


def _pyramid(group: Any) -> Mapping[str, Any]:
    """The first image's description, if there is one. From version 0.5 it stands under "ome"."""
    return next(iter(group.attrs.get("ome", group.attrs).get("multiscales", ())), {})


def _member(path: Path, group: Any, select: str | None) -> Any:
    if select is not None and select.strip("/") in group:
        return group[select.strip("/")]
    names = sorted(set(group) - {"OME"})  # where bioformats2raw keeps its XML
    if select is None and len(names) == 1:
        return group[names[0]]
    if not names:
        raise InputError(f"{path} holds no array.")
    members = [f"{group.path}/{name}".lstrip("/") for name in names]
    raise InputError(f"{path} holds {listed(members)}; choose one with --select.")


def _geometry(pyramid: Mapping[str, Any]) -> tuple[str, PixelSize]:
    """ngff-zarr's reader drops the scale that a whole pyramid may have, and so would give a wrong voxel size."""
    # Before version 0.4 an axis was only a name, and before 0.3 there were always five. 0.6 nests them.
    entries = pyramid.get("coordinateSystems", [pyramid])[0].get("axes", "tczyx")
    axes: list[Any] = [{"name": axis} if isinstance(axis, str) else axis for axis in entries]
    letters = named_axes((_LETTERS.get(axis.get("type"), axis["name"]) for axis in axes), len(axes))
    steps = [step for owner in (pyramid["datasets"][0], pyramid) for step in owner.get("coordinateTransformations", ())]
    scales = [move["scale"] for step in steps for move in step.get("transformations", [step]) if "scale" in move]
    if not (letters and scales):
        return letters, PixelSize()
    sizes = zip(letters, np.prod(scales, axis=0), axes, strict=True)
    lengths = {letter: (size, axis.get("unit")) for letter, size, axis in sizes if letter in "ZYX"}
    return letters, calibrated(lengths, "the OME-Zarr scale")
