"""The closed surface of a phase, as triangles."""

import numpy as np
from skimage.measure import marching_cubes

from mottle.core.filters import blurred
from mottle.measure.grid import bounding_box

_SMOOTHING = 0.8  # voxels
_MARGIN = 0.05  # keeps the surface this far, in its level, from the centre of any voxel


def closed_mesh(inside: np.ndarray, spacing: tuple[float, ...]) -> tuple[np.ndarray, np.ndarray]:
    """Vertices as x, y, z from the volume's corner, and triangles that run anticlockwise as seen from outside.

    The staircase is smoothed, but every voxel's centre stays on its own side, so thin parts are not lost.
    """
    box = tuple(slice(max(span.start - 3, 0), span.stop + 3) for span in bounding_box(inside))
    inside = inside[box]
    level = blurred(inside, (_SMOOTHING**2,) * 3) - 0.5
    level = np.pad(np.where(inside, np.maximum(level, _MARGIN), np.minimum(level, -_MARGIN)), 1, "edge")
    # Mirrored values close the surface exactly in the faces of the volume.
    level = np.where(np.pad(np.ones(inside.shape, bool), 1), level, -abs(level))
    vertices, triangles, *_ = marching_cubes(level, 0)
    vertices = (vertices + [span.start - 0.5 for span in box]) * spacing
    return vertices[:, ::-1].astype(np.float32), triangles
