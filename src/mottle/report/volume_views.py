"""The slices of a volume on disk, for the report and the figure."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from mottle.core.image import Image
from mottle.io.lazy import Window
from mottle.report.views import Plane, Views, Where
from mottle.result.segmentation import Segmentation


def views_of(result: Segmentation) -> Views:
    return Views(result) if result.volume is None else VolumeViews(result)


class VolumeViews(Views):
    """The coarsest level stands for the volume where a sample will do."""

    def __init__(self, result: Segmentation) -> None:
        assert result.volume is not None
        super().__init__(result)
        self._volume, self._shapes = result.volume, result.volume.shapes
        self._top = len(self._shapes) - 1
        self._coarse = Views(self._part(self._top, (slice(None),) * 3))
        if not self._coarse.result.labels.any():  # a mask so thin that the coarsest level misses it
            self._coarse.result.labels[...] = result.phases[0].label

    @cached_property
    def sample(self) -> tuple[np.ndarray, ...]:
        return self._coarse.sample

    @cached_property
    def windows(self) -> np.ndarray:
        return self._coarse.windows

    def doubt(self, where: Where) -> np.ndarray:
        return self._coarse.doubt(where)

    def spread(self, axis: int, count: int) -> list[int]:
        return [index * 2**self._top for index in self._coarse.spread(axis, count)]

    def plane(self, axis: int, index: int, step: int) -> Plane:
        """From the coarsest level that has these pixels."""
        level = max(n for n in range(len(self._shapes)) if step % 2**n == index % 2**n == 0)
        place = index // 2**level
        views = Views(self._part(level, tuple(slice(place, place + 1) if n == axis else slice(None) for n in range(3))))
        views.windows = self.windows
        return replace(views.plane(axis, 0, step // 2**level), step=step)

    def _part(self, level: int, window: Window) -> Segmentation:
        """The maps within a window of one level, in memory."""
        data, labels, probabilities = (array[:, *window] for array in self._volume.level(level))
        image = Image(data, 0, spacing=tuple(2**level * step for step in self.result.image.steps))
        return replace(self.result, image=image, labels=labels[0], probabilities=probabilities, volume=None)
