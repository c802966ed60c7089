"""The metadata of OME-Zarr images, to version 0.4 of the NGFF specification, which most viewers open."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, cast

import ngff_zarr as model
import zarr

from mottle import __version__
from mottle.blocks.ngff import LABELS, level_shapes
from mottle.core.image import Image
from mottle.io.maps import label_colours

VERSION = "0.4"
_UNITS: dict[str, Any] = {"nm": "nanometer", "um": "micrometer", "mm": "millimeter", "m": "meter"}


def describe_image(path: Path, image: Image, channels: Sequence[tuple[str, str, float, float]]) -> None:
    """Each channel has a name, a colour as #rrggbb, and the values to show as black and in full."""
    shown = [
        _plain(model.OmeroChannel(colour[1:].upper(), model.OmeroWindow(low, high, low, high), name)) | {"active": True}
        for name, colour, low, high in channels
    ]
    _group(path, multiscales=[_multiscales(image, image.name)], omero={"version": VERSION, "channels": shown})


def describe_labels(path: Path, image: Image, labels: Sequence[int], names: Sequence[str]) -> None:
    """`path` is the image that the labels lie over. ngff-zarr has no record for "image-label"."""
    holder, name = LABELS.split("/")
    _group(path / holder, labels=[name])
    named = {0: "left out", **dict(zip(labels, names, strict=True))}
    entries = {
        "version": VERSION,
        "colors": [{"label-value": n, "rgba": [*label_colours()[n].tolist(), 255 * (n > 0)]} for n in named],
        "properties": [{"label-value": n, "name": named[n]} for n in named],
        "source": {"image": "../../"},
    }
    _group(path / LABELS, multiscales=[_multiscales(image, name)], **{"image-label": entries})


def _multiscales(image: Image, name: str) -> dict[str, Any]:
    unit, letters = _UNITS.get(image.length_unit), cast(Any, "zyx")
    axes = [model.Axis("c", "channel"), *(model.Axis(letter, "space", unit) for letter in letters)]
    datasets = [
        model.Dataset(str(n), [model.Scale([1.0, *(2.0**n * step for step in image.spacing or (1, 1, 1))])])
        for n in range(len(level_shapes(image.shape)))
    ]
    method = model.MethodMetadata("Each level keeps every second voxel of the one before.", "mottle", __version__)
    return _plain(model.Metadata(axes, datasets, None, name=name, version=VERSION, type="nearest", metadata=method))


def _plain(record: Any) -> dict[str, Any]:
    return asdict(record, dict_factory=lambda pairs: {key: value for key, value in pairs if value not in (None, {})})


def _group(path: Path, **attributes: Any) -> None:
    zarr.open_group(path, mode="a", zarr_format=2).attrs.update(attributes)
