"""The names of the files in a folder of results."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace

from mottle.core.image import Image
from mottle.core.validation import chosen
from mottle.io.maps import map_suffix
from mottle.io.transaction import SEAL, STORE
from mottle.measure.registry import DEFAULT, MEASUREMENTS, Choice

SHARED_FILES = (SEAL, "model.json", "measurements.csv", "images.csv", "report.html")
DEFAULT_MAPS = ("labels", "probabilities", "mean", "variance", "draws", "state")
STORES = ("segmented", "probabilities")
# With the deepest chunk of a store, this leaves 100 of Windows' 260 characters for the output folder.
_LONGEST_NAME = 80


def chosen_maps(choice: Choice) -> tuple[str, ...]:
    known = (*DEFAULT_MAPS, *(one.name for one in MEASUREMENTS.values() if one.map), "meshes")
    return chosen(choice, known, DEFAULT_MAPS, "map")


def distinctly_named(images: Sequence[Image]) -> list[Image]:
    """With names that every file system takes and tells apart. A repeated name gains a number."""
    names = [_shortened(re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", image.name)) or "image" for image in images]
    counts = Counter(name.casefold() for name in names)
    taken = {name for name, count in counts.items() if count == 1}
    numbers: Counter[str] = Counter()
    for index, name in enumerate(list(names)):
        while counts[name.casefold()] > 1 and (names[index] == name or names[index].casefold() in taken):
            numbers[name.casefold()] += 1
            names[index] = f"{name}-{numbers[name.casefold()]}"
        taken.add(names[index].casefold())
    return [
        image if name == image.name else replace(image, name=name) for image, name in zip(images, names, strict=True)
    ]


def output_names(
    images: Sequence[Image],
    whole: bool = True,
    maps: Collection[str] = DEFAULT_MAPS,
    measurements: Collection[str] = DEFAULT,
) -> list[str]:
    """The files that `save` writes for these images, if they are segmented `whole` or else in blocks."""
    files = (file_names(image, whole, maps, measurements) for image in distinctly_named(images))
    return [*SHARED_FILES, *(name for names in files for name in names.values())]


def file_names(image: Image, whole: bool, maps: Collection[str], measurements: Collection[str]) -> dict[str, str]:
    """By kind. Meshes are not among them, as their number is that of the phases."""
    special = {"draws": ".tif", "state": ".npz"}
    suffixes = {kind: special.get(kind, map_suffix(image)) for kind in maps if kind != "meshes"}
    if not whole:
        suffixes = dict.fromkeys(STORES, STORE) | {"state": ".npz"}
    names = {kind: f"{image.name}_{kind}{suffix}" for kind, suffix in suffixes.items()}
    return names | {f"{name}_table": f"{image.name}_{name}.csv" for name in measurements if MEASUREMENTS[name].table}


def _shortened(name: str) -> str:
    """The middle goes, since the end often holds the number that tells a batch apart. Linux counts bytes."""
    half = _LONGEST_NAME // 2
    while len(name) > _LONGEST_NAME or len(name.encode(errors="replace")) > 2 * _LONGEST_NAME:
        half -= 1
        name = f"{name[:half]}~{name[-half:]}"
    return name
