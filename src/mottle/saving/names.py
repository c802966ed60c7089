"""The names of the files in a folder of results."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from mottle.core.image import Image
from mottle.io.maps import map_suffix
from mottle.io.transaction import SEAL, STORE

_SHARED_FILES = (SEAL, "model.json", "measurements.csv", "report.html")
_MAPS = ("labels", "probabilities", "mean", "variance")
STORES = ("segmented", "probabilities")


def distinctly_named(images: Sequence[Image]) -> list[Image]:
    """With names that every file system takes and tells apart. A repeated name gains a number."""
    names = [re.sub(r'[\x00-\x1f/\\:*?"<>|]', "_", image.name)[:200] or "image" for image in images]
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


def output_names(images: Sequence[Image], whole: bool = True) -> list[str]:
    """The files that `save` writes for these images, if they are segmented `whole` or else in blocks."""
    return [*_SHARED_FILES, *(name for image in distinctly_named(images) for name in file_names(image, whole).values())]


def file_names(image: Image, whole: bool = True) -> dict[str, str]:
    suffixes = dict.fromkeys(_MAPS, map_suffix(image)) | {"draws": ".tif"} if whole else dict.fromkeys(STORES, STORE)
    return {kind: f"{image.name}_{kind}{suffix}" for kind, suffix in (suffixes | {"state": ".npz"}).items()}
