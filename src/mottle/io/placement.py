"""Where a file puts its voxels in the world, as NIfTI, NRRD, MetaImage and DICOM can say."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

LPS = (-1, -1, 1)  # the signs that turn DICOM's and ITK's left, posterior and superior into NIfTI's directions


def placement(origin: ArrayLike, steps: ArrayLike, signs: ArrayLike = (1, 1, 1)) -> dict[str, Any]:
    """An entry for a source's metadata, from the first voxel's place and a row for the step along X, Y and Z.

    It is marked as `default` if it is what programs write for an array that has no place.
    """
    corner, moves = np.asarray(origin, float), np.asarray(steps, float)
    if corner.shape != (3,) or moves.shape[1:] != (3,) or not np.isfinite([corner, *moves]).all():
        return {}
    return {
        "placement": {
            "origin": (corner * signs).tolist(),
            "steps": dict(zip("XYZ", (moves * signs).tolist(), strict=False)),
            "default": not corner.any() and np.array_equal(np.sign(moves), np.eye(3)[: len(moves)]),
        }
    }


def turn_between(
    moving: Mapping[str, Any], axes: str, shape: tuple[int, ...], fixed: Mapping[str, Any], fixed_axes: str
) -> tuple[list[int], list[int]] | None:
    """The order of the moving grid's axes, and those to reverse, that lay it on the fixed one. None if none do."""
    steps = np.array([moving["steps"][letter] for letter in axes])
    wanted = np.array([fixed["steps"][letter] for letter in fixed_axes])
    lengths, wanted_lengths = np.linalg.norm(steps, axis=1), np.linalg.norm(wanted, axis=1)
    cosines = wanted @ steps.T / np.maximum(np.outer(wanted_lengths, lengths), np.finfo(float).tiny)
    order = np.abs(cosines).argmax(1).tolist()
    agreement = cosines[range(len(order)), order]
    if len(set(order)) < len(order) or np.abs(agreement).min() < 0.9:
        return None
    flipped = [axis for axis, cosine in zip(order, agreement, strict=True) if cosine < 0]
    if not flipped and [axes[axis] for axis in order] == list(fixed_axes):
        return order, flipped
    # Programs write careless headers, so axes are only turned if the grids then coincide.
    corner = np.add(moving["origin"], sum((shape[axis] - 1) * steps[axis] for axis in flipped))
    meet = np.linalg.norm(corner - fixed["origin"]) < wanted_lengths.min() / 2
    return (order, flipped) if meet and np.allclose(lengths[order], wanted_lengths, 0.01, 0) else None
