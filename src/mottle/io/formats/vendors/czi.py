"""Zeiss CZI. czifile finds and decodes the tiles; they are put together here, so that a part can be read alone."""

import warnings
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

import imagecodecs
import numpy as np

from mottle.core.errors import InputError
from mottle.io.calibration import from_metres
from mottle.io.extras import require_extra
from mottle.io.formats.choice import chosen
from mottle.io.lazy import Window, relative, sides
from mottle.io.source import Request, Source

_AXES = "TCZYX"
_ZSTD, _ZSTD_WITH_HEADER = 5, 6


def open_czi(path: Path, request: Request) -> Source:
    """Describe the one scene, or the one that `request.select` numbers, at full resolution."""
    # czifile only warns of a lost directory, and then reads what it can find.
    with _opened(path) as file, warnings.catch_warnings(action="error", category=UserWarning):
        # The other tiles are the coarser levels of a pyramid. Later tiles of a mosaic lie on top.
        tiles = [tile for tile in file.subblock_directory if tile.stored_shape == tile.shape]
        tiles.sort(key=lambda tile: tile.mosaic_index or 0)
        scenes = sorted({_scene(tile) for tile in tiles})
        scene = scenes[chosen(path, [" ".join(names) or "scene" for names in scenes], request.select)]
        tiles = [tile for tile in tiles if _scene(tile) == scene]
        if any(tile.file_part or tile.dtype != tiles[0].dtype for tile in tiles):
            raise InputError(f"{path} is in several files or mixes types of pixel; export it from ZEN as one image.")
        distances = ElementTree.fromstring(file.metadata() or "<none/>").iterfind(".//Scaling/Items/Distance")
        sizes = {entry.get("Id", ""): entry.findtext("Value") for entry in distances}
    kind, numbers = np.dtype(tiles[0].dtype), [tile.file_position for tile in tiles]
    starts = np.array([[_along(tile, tile.start, letter, 0) for letter in _AXES] + [0] for tile in tiles])
    starts -= starts.min(0)
    stops = starts + [[_along(tile, tile.shape, letter, 1) for letter in _AXES] + [tile.shape[-1]] for tile in tiles]
    shape = tuple(stops.max(0).tolist())
    places = [tuple(map(slice, start, stop)) for start, stop in zip(starts.tolist(), stops.tolist(), strict=True)]

    def part(window: Window) -> np.ndarray:
        values = np.zeros(sides(window), kind.base)
        with _opened(path) as file:
            entries = {tile.file_position: tile for tile in file.subblock_directory}
            for number, place in zip(numbers, places, strict=True):
                shared = tuple(
                    slice(max(a.start, b.start), min(a.stop, b.stop)) for a, b in zip(place, window, strict=True)
                )
                if min(sides(shared)) > 0:
                    tile = _decoded(entries[number]).reshape(sides(place))
                    values[relative(shared, window)] = tile[relative(shared, place)]
        return values

    def covered() -> np.ndarray:
        inside = np.zeros(shape[2:5], bool)
        for place in places:
            inside[place[2:5]] = True
        return inside if shape[2] > 1 else inside[0]

    corners = np.unique(np.hstack([starts[:, :5], stops[:, :5]]), axis=0)
    areas = np.unique(corners[:, [3, 4, 8, 9]], axis=0)
    if len(corners) < len(areas) * np.prod(shape[:3]) and np.all(stops[:, :3] - starts[:, :3] == 1):
        raise InputError(f"{path} is incomplete: some of its planes or tiles were not recorded.")
    mosaic = len(areas) > 1
    return Source(
        "CZI",
        shape,
        kind.base,
        _AXES + "S",
        lambda: part(tuple(slice(0, size) for size in shape)),
        from_metres({axis: sizes.get(axis) for axis in "ZYX"}, "the CZI header's scaling"),
        alpha=shape[-1] == 4,
        read_mask=covered if mosaic else None,
        part=None if mosaic else part,
    )


def _opened(path: Path) -> Any:
    require_extra(f"{path} is a CZI file, which needs an extra", "czifile", extra="czi")
    import czifile

    return czifile.CziFile(str(path), multifile=False)


def _along(tile: Any, numbers: tuple[int, ...], letter: str, default: int) -> int:
    return numbers[tile.axes.index(letter)] if letter in tile.axes else default


def _scene(tile: Any) -> tuple[str, ...]:
    """Its place along the axes that part one image from another: scenes, views, illuminations and the like."""
    places = zip(tile.axes[:-1], tile.start, strict=False)
    return tuple(f"{letter}={start:03}" for letter, start in places if letter not in _AXES)


def _decoded(tile: Any) -> np.ndarray:
    """czifile lacks Zstandard, which ZEN now uses."""
    if tile.compression not in (_ZSTD, _ZSTD_WITH_HEADER):
        return tile.data_segment().data()
    packed = tile.data_segment().data(raw=True)
    header = packed[: packed[0]] if tile.compression == _ZSTD_WITH_HEADER else b""
    stored = np.frombuffer(imagecodecs.zstd_decode(packed[len(header) :]), np.uint8)
    if len(header) == 3 and header[2] & 1:  # all the low bytes come before the high ones
        stored = stored.reshape(2, -1).T.ravel()
    values = stored.view(np.dtype(tile.dtype).base).reshape(tile.shape)
    return values[..., [2, 1, 0, 3][: tile.shape[-1]]] if tile.shape[-1] > 1 else values
