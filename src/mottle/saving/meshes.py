"""Meshes as files."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io.transaction import check_vacant, staged
from mottle.measure.mesh import closed_mesh


def export_mesh(path: Path, inside: np.ndarray, image: Image, overwrite: bool) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise InputError(f"A mesh is written as {' or '.join(_WRITERS)}, not as {path.name}.")
    if inside.ndim != 3 or not inside.any():
        raise InputError("A mesh needs a 3D volume." if inside.ndim != 3 else "No voxel has that label.")
    check_vacant(path.parent, [path.name], overwrite)
    with staged(path.parent, overwrite) as stage:
        write_mesh(stage / path.name, inside, image)


def write_mesh(path: Path, inside: np.ndarray, image: Image) -> None:
    order = [image.axis_letters.index(letter) for letter in "zyx"]
    mesh = closed_mesh(inside.transpose(order), tuple(image.steps[axis] for axis in order))
    with path.open("wb") as stream:
        _WRITERS[path.suffix.lower()](stream, *mesh, f"mottle, unit {image.length_unit!a}")


def _stl(stream: BinaryIO, vertices: np.ndarray, triangles: np.ndarray, note: str) -> None:
    records = np.zeros(len(triangles), [("normal", "<f4", 3), ("corners", "<f4", (3, 3)), ("spare", "<u2")])
    records["corners"] = vertices[triangles]
    normals = np.cross(*np.diff(records["corners"].astype(float), axis=1).swapaxes(0, 1))
    records["normal"] = normals / np.maximum(np.linalg.norm(normals, axis=1, keepdims=True), 1e-300)
    stream.write(note.encode().ljust(80)[:80] + len(records).to_bytes(4, "little"))
    stream.write(records.data)


def _ply(stream: BinaryIO, vertices: np.ndarray, triangles: np.ndarray, note: str) -> None:
    header = ["ply", "format binary_little_endian 1.0", f"comment {note}", f"element vertex {len(vertices)}"]
    header += [*(f"property float {axis}" for axis in "xyz"), f"element face {len(triangles)}"]
    header += ["property list uchar int vertex_indices", "end_header", ""]
    records = np.zeros(len(triangles), [("corners", "u1"), ("vertices", "<i4", 3)])
    records["corners"], records["vertices"] = 3, triangles
    stream.write("\n".join(header).encode() + vertices.astype("<f4").tobytes() + records.tobytes())


_WRITERS = {".stl": _stl, ".ply": _ply}
