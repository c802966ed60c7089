"""The maps and numbers of one image, which the report and the saved folder read."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from mottle.core.image import Image
from mottle.core.progress import Progress, reporting
from mottle.core.records import Convergence, Estimate, Notice, Phase, Reading, Verdict, worst
from mottle.measure import registry
from mottle.measure.ensemble import Ensemble
from mottle.measure.material import Specimen
from mottle.measure.measurement import Quantity
from mottle.measure.metrics.fractions import FRACTIONS
from mottle.measure.rehearsal import Rehearsal
from mottle.measure.subject import Subject, Totals
from mottle.pipeline.enlargement import Enlargement
from mottle.result.moments import moment

if TYPE_CHECKING:  # it brings Dask with it
    from mottle.blocks.volume import StoredVolume


@dataclass(frozen=True, eq=False, repr=False)
class Segmentation:
    """All that `mottle.Result` holds, without its methods that measure, show and save. Its docstring has the fields."""

    image: Image
    labels: np.ndarray
    probabilities: np.ndarray
    phases: tuple[Phase, ...]
    fractions: Estimate
    draws: np.ndarray
    convergence: Convergence
    model: Mapping[str, Any]
    settings: Mapping[str, Any]
    warnings: tuple[Notice, ...]
    readings: tuple[Reading, ...] = ()
    best_verdict: Verdict = "sound"  # a result that was saved without a verdict was never judged to be sound
    # Maps a clean (channel, *shape) image to what the instrument would record of it, less the noise.
    instrument: Callable[[np.ndarray], np.ndarray] | None = None
    # Segments known structures like this one, to show the bias and spread of measurements.
    rehearse: Callable[[], Sequence[Rehearsal]] | None = None
    volume: "StoredVolume | None" = None
    measurements: tuple[str, ...] = registry.DEFAULT
    audits: list[Any] = field(default_factory=list)  # each `Audit` adds itself

    @classmethod
    def of_blocks(cls, volume: "StoredVolume", image: Image, **others: Any) -> Self:
        """The result of a run in blocks. The voxels of `image` are not used, since `volume` has a copy of them."""
        data, labels, probabilities = volume.maps()
        data = data[0] if image.channel_axis is None else np.moveaxis(data, 0, image.channel_axis)
        return cls(
            image=replace(image, data=data, mask=labels[0] != 0),
            labels=labels[0],
            probabilities=probabilities,
            fractions=Estimate(*(volume.sums["fractions"] / volume.sums["used"]).clip(0, 1)),
            draws=np.empty((0, *labels.shape[1:]), np.uint8),
            volume=volume,
            **others,
        )

    @property
    def verdict(self) -> Verdict:
        """One of "sound", "check" or "unreliable". The `warnings` of the same verdict give the reasons."""
        return worst([self.best_verdict, *(notice.verdict for notice in self.warnings)])

    @property
    def whole(self) -> bool:
        """False for a volume that was segmented in blocks."""
        return self.volume is None

    @cached_property
    def mean(self) -> np.ndarray:
        """The posterior mean of the clean image, in the image's units and layout; NaN outside the mask."""
        return self._moment("mean")

    @cached_property
    def variance(self) -> np.ndarray:
        """The posterior variance of the clean image, in the image's units and layout; NaN outside the mask."""
        return self._moment("variance")

    @cached_property
    def subject(self) -> Subject:
        """What the functions of `mottle.measure` take. It keeps what they have found."""
        shared: dict[str, Any] = {
            "values": tuple(phase.label for phase in self.phases),
            "fractions": self.fractions,
            "spacing": self.image.steps,
            "unit": self.image.length_unit,
            "letters": self.image.axis_letters,
            "rehearse": self.rehearse,
        }
        maps: dict[str, Any] = {"labels": self.labels, "probabilities": self.probabilities}
        if self.volume is not None:
            return Totals(sums=self.volume.sums, **maps, **shared)
        maps |= {"draws": self.draws, "channels": self.image.channels}
        if enlargement := self._enlargement:  # its steps would count as interface, and its specks as particles
            maps = {name: enlargement.original(values) for name, values in maps.items()}
            shared["spacing"] = tuple((enlargement.factors * shared["spacing"]).tolist())
        return Ensemble(phases=self.phases, **maps, **shared)

    def full_size(self, measured: np.ndarray) -> np.ndarray:
        """A map that was made of `subject`, at the size of the image."""
        return self._enlargement.repeated(measured) if self._enlargement else measured

    @cached_property
    def _enlargement(self) -> Enlargement | None:
        return Enlargement.find(self.image) if any(notice.code == "enlarged" for notice in self.warnings) else None

    def with_measurements(self, measurements: registry.Choice) -> Self:
        """This result with another choice of what `save`, `to_pandas`, `mottle.pool` and `mottle.compare` measure.

        Parameters
        ----------
        measurements : str or list of str
            Names such as "thickness" and "tortuosity", in a list or with commas between them. "default" stands for
            the quick ones and "all" for every one. The fractions are always measured.
        """
        result = replace(self, measurements=registry.choose(measurements))
        vars(result)["subject"] = self.subject
        return result

    def quantities(self, progress: bool | Progress = False) -> list[Quantity]:
        """The chosen measurements, each with its name, title and unit. `progress` is as for `segment`."""
        with reporting(progress) as report:
            return registry.quantities(self.subject, self.measurements, report)

    @cached_property
    def specimen(self) -> Specimen:
        """This image as the only field of a specimen; `mottle.pool` joins several."""
        data, labels = self.image.data, self.labels
        if self.volume is not None:
            data, labels = (level[:] for level in self.volume.level(len(self.volume.shapes) - 1)[:2])
        digest = hashlib.sha256(np.ascontiguousarray(data).view(np.uint8).data).hexdigest()
        places = np.random.default_rng(0).integers(labels.size, size=1024)
        footprint = frozenset(np.flatnonzero(labels.flat[places]).tolist())
        return Specimen([replace(FRACTIONS.of(self.subject).fields[0], digest=digest, footprint=footprint)])

    def _moment(self, name: str) -> np.ndarray:
        if self.volume is None:
            channels = moment(self.probabilities, self.labels, self.phases, name)
        else:
            channels = self.volume.mapped(partial(moment, phases=self.phases, name=name), self.image.channel_count)
        return channels[0] if self.image.channel_axis is None else np.moveaxis(channels, 0, self.image.channel_axis)
