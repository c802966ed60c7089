"""The first step: which pixels are specimen, and the tiles that stand for them."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from mottle.core.image import Image
from mottle.core.lattice import Window, equal_neighbours
from mottle.evidence.marks import mark_notices
from mottle.evidence.options import Options
from mottle.evidence.protocol import Survey, Tile
from mottle.pipeline.enlargement import Enlargement
from mottle.pipeline.legends import legend_boxes
from mottle.pipeline.padding import Padding
from mottle.pipeline.surroundings import Surroundings
from mottle.pipeline.survey import Overview, survey_of

Exterior = Padding | Surroundings
_CONTEXT = 4  # pixels


@dataclass(frozen=True, eq=False)
class Prepared:
    """An image in memory, with its exterior masked and named. `tile` is what is segmented: all of its original."""

    image: Image
    tile: Tile
    survey: Survey
    enlargement: Enlargement | None
    outside: np.ndarray | None = None  # surroundings beside the specimen, which are sampled with it and then dropped

    @property
    def in_context(self) -> Tile:
        return with_context(self.tile, self.outside)


def prepare(
    image: Image, options: Options, painted: np.ndarray | None = None, prior_map: np.ndarray | None = None
) -> Prepared:
    """`image` is checked. What the user has painted is specimen."""
    # First, since a box with lettering in it looks like a porous specimen in air.
    if options.outliers and (boxes := legend_boxes(image)).any() and (painted is None or not painted[boxes].any()):
        notices = mark_notices({"stray-matter": np.count_nonzero(boxes)}, boxes.size)
        image = replace(image, mask=image.mask & ~boxes, notices=(*image.notices, *notices))
    overview, context = Overview.of(image), None
    if (exterior := find_exterior(overview, options)) is not None:
        outside = exterior.within(image, tuple(slice(0, size) for size in image.shape)) & image.mask
        if painted is None or not painted[outside].any():
            notices = mark_notices({exterior.code: np.count_nonzero(outside)}, outside.size)
            image = replace(image, mask=image.mask & ~outside, notices=(*image.notices, *notices))
            context = context_of(exterior, outside)
    tile = Tile.whole(image, painted, prior_map)
    if (enlargement := Enlargement.find(image)) is not None:
        image, tile = replace(image, notices=(*image.notices, enlargement.notice)), enlargement.reduced(tile)
        context = None
    if exterior or enlargement:
        overview = Overview.of(tile.image)
    return Prepared(image, tile, survey_of(overview, tile.part, tile.extent, tile.painted), enlargement, context)


def context_of(exterior: Exterior, outside: np.ndarray) -> np.ndarray | None:
    """The air beside a specimen darkens its rim, as a pore would. Padding was put there afterwards, and does not."""
    if exterior.code == "padding":
        return None
    return outside & ndimage.maximum_filter(~outside, 2 * _CONTEXT + 1)


def with_context(tile: Tile, context: np.ndarray | None) -> Tile:
    return tile if context is None else replace(tile, image=replace(tile.image, mask=tile.mask | context))


def specimen_tile(volume: Image, window: Window, exterior: Exterior | None) -> tuple[Tile, dict[str, np.ndarray]]:
    """A window of a lazy volume, in memory and with its exterior masked; and where that is, by its code."""
    tile = Tile.whole(volume).part(window)
    if exterior is None:
        return tile, {}
    outside = exterior.within(volume, window) & tile.mask
    return replace(tile, image=replace(tile.image, mask=tile.mask & ~outside)), {exterior.code: outside}


def survey_volume(volume: Image, overview: Overview, options: Options) -> tuple[Exterior | None, Survey]:
    """What `prepare` finds, for a lazy volume of which only an overview is in memory."""
    if (exterior := find_exterior(overview, options)) is not None:
        inside = replace(overview.image, mask=overview.image.mask & ~exterior.in_overview(overview))
        columns = overview.columns and replace(
            overview.columns, mask=overview.columns.mask & overview.at_columns(np.asarray(inside.mask))
        )
        overview = replace(overview, image=inside, columns=columns)
    return exterior, survey_of(overview, lambda window: specimen_tile(volume, window, exterior)[0], volume.shape)


def find_exterior(overview: Overview, options: Options) -> Exterior | None:
    """Padding is traced exactly, unless pores share its value and would be taken with it."""
    mask = np.asarray(overview.image.mask)
    padding = Padding.find(overview) if options.padding else None
    # Whoever has masked the corners has said where the specimen ends.
    open_corners = mask[(0,) * mask.ndim] or mask[(-1,) * mask.ndim]
    if (padding and padding.alone) or not options.surroundings or not open_corners:
        return padding
    found = Surroundings.find(overview)
    if found and found.code == "padding":  # unless it is the background of a drawing, in which nothing has noise
        inside = mask & (overview.image.channels[0] != overview.image.channels[0][mask][0])
        found = found if options.padding and equal_neighbours(overview.image.channels, inside) < 0.8 else None
    return found or padding
