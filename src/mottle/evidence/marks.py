"""Pixels that were left out or treated apart, and the sentences that name them."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

from mottle.core.records import Notice

NOTICES = (
    Notice("padding", "{count} pixels ({share}) of one exact value surround the image as padding; they have label 0."),
    Notice(
        "surroundings",
        "The specimen is porous and lies in air or resin. Its surroundings, {count} pixels ({share}), have label 0, "
        "so the fractions are the specimen's own.",
    ),
    Notice("clipped", "{count} pixels ({share}) are at the end of the detector's range; they were taken as bounds."),
    Notice("outliers", "{count} isolated pixels ({share}) fit no phase; their neighbours stood in."),
    Notice(
        "stray-matter",
        "{count} pixels ({share}) are far brighter or darker than every phase, as lettering, dust and dense specks "
        "are. They have label 0.",
    ),
    Notice(
        "extreme-pixels",
        "{count} pixels ({share}) are much brighter or darker than every phase, and were counted with the nearest.",
    ),
    Notice(
        "extra-phase",
        "{count} pixels ({share}) are far brighter or darker than every phase, and were counted with the nearest. "
        "If they are a phase of their own, ask for one more.",
    ),
)


def mark_notices(counts: Mapping[str, Any], pixels: int) -> Iterator[Notice]:
    """`counts` gives the pixels of each code in an image of so many `pixels`."""
    for notice in NOTICES:
        if count := int(counts.get(notice.code, 0)):
            yield replace(notice, message=notice.message.format(count=count, share=f"{100 * count / pixels:.2g}%"))
