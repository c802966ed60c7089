"""Fiji's selections, as one .roi file or the ROI Manager's RoiSet.zip, filled as ImageJ fills them."""

from collections import defaultdict
from collections.abc import Callable
from pathlib import Path

import numpy as np
from roifile import ROI_OPTIONS, ROI_TYPE, ImagejRoi, roiread
from scipy.interpolate import BPoly, CubicSpline

from mottle.core.errors import InputError
from mottle.core.image import Image
from mottle.io.limits import check_file, refusing
from mottle.io.orientation import swaps, upright
from mottle.io.overlays.alignment import slice_axis
from mottle.io.source import Source

_AREAS = (ROI_TYPE.RECT, ROI_TYPE.OVAL, ROI_TYPE.POLYGON, ROI_TYPE.FREEHAND, ROI_TYPE.TRACED)
_PATH_POINTS = (1, 1, 2, 3, 0)  # to move, for a line, a quadratic and a cubic curve, and to close
_ARC_POINTS = 512  # in a quarter of an ellipse; the chords of one 20,000 pixels wide are within 0.02 of it

Outlines = list[np.ndarray]  # closed, each as rows of (x, y); one within another is a hole


def read_selections(path: Path, image: Image) -> Callable[[int], np.ndarray]:
    """A function from a slice's index to the pixels within any of its selections.

    The ROI Manager notes the slice on which each was drawn. That counts only if they are on several.
    """
    check_file(path)
    on_slice: dict[int, list[Outlines]] = defaultdict(list)
    with refusing(path, "ImageJ selection"):
        found = roiread(path)
        for roi in found if isinstance(found, list) else [found]:
            on_slice[roi.z_position or roi.position].append(_outlines(path, roi))
    shape, code = list(image.shape), image.metadata.get("orientation", 1)
    depth = shape.pop(slice_axis(image)) if len(shape) == 3 else 1
    if len(on_slice.keys() - {0}) < 2:
        on_slice = {0: [outlines for several in on_slice.values() for outlines in several]}
    if max(on_slice) > depth:
        raise InputError(f"{path} has a selection on slice {max(on_slice)}, but {image.name} has {depth}.")
    transposed = "nifti" in image.metadata
    rows, columns = shape[::-1] if transposed or swaps(code) else shape

    def filled(selections: list[Outlines]) -> np.ndarray:
        inside = np.zeros((rows, columns), bool)
        for outlines in selections:
            _fill(inside, outlines)
        stored = Source("ImageJ selection", inside.shape, inside.dtype, "YX", lambda: inside, orientation=code)
        return inside.T if transposed else upright(stored).read()

    if not any(filled(selections).any() for selections in on_slice.values()):
        raise InputError(f"The selections in {path} hold no pixel of {image.name}, whose shape is {image.shape}.")
    everywhere = filled(on_slice.get(0, []))
    return lambda index: everywhere | filled(on_slice[index + 1]) if index + 1 in on_slice else everywhere


def _outlines(path: Path, roi: ImagejRoi) -> Outlines:
    if roi.roitype not in _AREAS:
        raise InputError(f"{path} holds a {roi.roitype.name.lower()} selection, which has no area.")
    if roi.multi_coordinates is not None:
        return _traced(roi.multi_coordinates)
    if roi.roitype in (ROI_TYPE.RECT, ROI_TYPE.OVAL):
        corner, size = np.array([[roi.left, roi.top], [roi.right - roi.left, roi.bottom - roi.top]])
        arcs = size if roi.roitype == ROI_TYPE.OVAL else np.minimum(size, roi.rounded_rect_arc_size)
        return [_rounded_box(corner, size, arcs / 2)]
    points = np.asarray(roi.coordinates(), float)
    return [_spline(points) if roi.options & ROI_OPTIONS.SPLINE_FIT else points]


def _traced(path: np.ndarray) -> Outlines:
    """A composite selection is Java's path, whose curves roifile does not follow. A step is a code and points."""
    outlines: list[list[np.ndarray]] = []
    at = 0
    while at < len(path):
        code, count = int(path[at]), _PATH_POINTS[int(path[at])]
        points, at = path[at + 1 : at + 1 + 2 * count].reshape(count, 2), at + 1 + 2 * count
        if code == 0:
            outlines.append([])
        elif count > 1:
            points = BPoly(np.vstack([outlines[-1][-1], points])[:, None], [0, 1])(np.linspace(0, 1, _ARC_POINTS))
        outlines[-1].extend(points)
    return [np.array(outline) for outline in outlines]


def _rounded_box(corner: np.ndarray, size: np.ndarray, radii: np.ndarray) -> np.ndarray:
    angles = np.linspace(0, np.pi / 2, _ARC_POINTS)
    quarter = size / 2 - radii + radii * np.column_stack([np.cos(angles), np.sin(angles)])
    half = np.vstack([quarter, quarter[::-1] * (-1, 1)])
    return corner + size / 2 + np.vstack([half, -half])


def _spline(points: np.ndarray) -> np.ndarray:
    """The file holds only the handles. ImageJ spaces their knots by the square root of their distance."""
    closed = np.vstack([points, points[:1]])
    knots = np.cumsum([0, *np.maximum(np.linalg.norm(np.diff(closed, axis=0), axis=1) ** 0.5, 1e-3)])
    return CubicSpline(knots, closed, bc_type="periodic")(np.linspace(0, knots[-1], 32 * len(points)))


def _fill(inside: np.ndarray, outlines: Outlines) -> None:
    """Set the pixels whose centres have an odd number of edges to their left."""
    starts = np.vstack(outlines).astype(float)
    ends = np.vstack([np.roll(outline, -1, axis=0) for outline in outlines])
    first, last = np.sort(np.floor([starts[:, 1] + 0.5, ends[:, 1] + 0.5]).clip(0, len(inside)).astype(int), axis=0)
    edges = np.repeat(np.arange(len(starts)), last - first)
    if not edges.size:
        return
    rows = first[edges] + np.arange(len(edges)) - np.searchsorted(edges, edges)
    (x, y), (across, down) = starts[edges].T, (ends - starts)[edges].T
    columns = np.floor(x + (rows + 0.5 - y) * across / down + 0.5 + 1e-8).clip(0, inside.shape[1]).astype(int)
    top, left = rows.min(), columns.min()
    crossings = np.zeros((rows.max() + 1 - top, columns.max() + 1 - left), bool)
    np.logical_xor.at(crossings, (rows - top, columns - left), True)
    inside[top : rows.max() + 1, left : columns.max()] |= np.logical_xor.accumulate(crossings, axis=1)[:, :-1]
