"""The first step: which pixels are specimen, and the tiles that stand for them."""

from dataclasses import dataclass, replace

import numpy as np

from mottle.core.image import Image
from mottle.core.lattice import Window, equal_neighbours
from mottle.evidence.marks import mark_notices
from mottle.evidence.options import Options
from mottle.evidence.protocol import Survey, Tile
from mottle.pipeline.enlargement import Enlargement
from mottle.pipeline.padding import Padding
from mottle.pipeline.surroundings import Surroundings
from mottle.pipeline.survey import Overview, survey_of

Exterior = Padding | Surroundings


@dataclass(frozen=True, eq=False)
class Prepared:
    """An image in memory, with its exterior masked and named. `tile` is what is segmented: all of its original."""

    image: Image
    tile: Tile
    survey: Survey
    enlargement: Enlargement | None


def prepare(
    image: Image, options: Options, painted: np.ndarray | None = None, prior_map: np.ndarray | None = None
) -> Prepared:
    """`image` is checked. What the user has painted is specimen."""
    overview = Overview.of(image)
    if (exterior := find_exterior(overview, options)) is not None:
        outside = exterior.within(image, tuple(slice(0, size) for size in image.shape)) & image.mask
        if painted is None or not painted[outside].any():
            notices = mark_notices({exterior.code: np.count_nonzero(outside)}, outside.size)
            image = replace(image, mask=image.mask & ~outside, notices=(*image.notices, *notices))
    tile = Tile.whole(image, painted, prior_map)
    if (enlargement := Enlargement.find(image)) is not None:
        image, tile = replace(image, notices=(*image.notices, enlargement.notice)), enlargement.reduced(tile)
    if exterior or enlargement:
        overview = Overview.of(tile.image)
    return Prepared(image, tile, survey_of(overview, tile.part, tile.extent, tile.painted), enlargement)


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
