"""Posterior draws as separate label images, for programs that take one image a run."""

from pathlib import Path

import numpy as np

from mottle.core.image import Image
from mottle.io.maps import Map, map_suffix, write_map
from mottle.io.transaction import check_vacant, staged
from mottle.saving.names import distinctly_named


def export_draws(draws: np.ndarray, image: Image, folder: Path, overwrite: bool) -> list[Path]:
    stem = distinctly_named([image])[0].name
    names = [f"{stem}_draw_{number}{map_suffix(image)}" for number in range(1, len(draws) + 1)]
    check_vacant(folder, names, overwrite)
    with staged(folder, overwrite) as stage:
        for name, draw in zip(names, draws, strict=True):
            write_map(stage / name, Map.of(draw[None]), image)
    return [folder / name for name in names]
