"""What a segmentation returns."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.image import Image
from mottle.core.records import Convergence, Estimate, Notice, Phase
from mottle.core.validation import whole_number
from mottle.measure import curves, custom, regions
from mottle.measure.calibration import Z95
from mottle.measure.evidence import Evidence
from mottle.measure.material import Field, Specimen
from mottle.measure.rehearsal import Rehearsal
from mottle.measure.sampling import sampling
from mottle.measure.surfaces import Surfaces, surfaces
from mottle.report import table, wording
from mottle.report.views import Views

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """The phases of one image, with their uncertainty.

    Measurements are computed when first asked for. They are in the spacing's units, or pixels, with 95% intervals.

    Attributes
    ----------
    image : Image
        The input, with the mask and spacing that were used.
    labels : ndarray of uint8
        The most probable phase of each pixel; 0 outside the mask.
    probabilities : ndarray of float32, (K, *shape)
        0 outside the mask.
    phases : tuple of Phase
        The label, name and grey level of each of the K rows.
    fractions : Estimate, (K,)
        Each phase's share of this image's masked part.
    draws : ndarray of uint8, (n, *shape)
        A few label images from the posterior.
    convergence : Convergence
    model : mapping
        The fitted model as plain JSON values; its "description" is a list of plain sentences.
    settings : mapping
        The options of the run, with its seed, as plain JSON values.
    warnings : tuple of Notice
    """

    whole: ClassVar[bool] = True  # False for a volume that was segmented in blocks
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
    # Maps a clean (channel, *shape) image to what the instrument would record of it, less the noise.
    instrument: Callable[[np.ndarray], np.ndarray] | None = field(default=None)
    # Segments known structures like this one, to show the bias and spread of measurements.
    rehearse: Callable[[], Sequence[Rehearsal]] | None = field(default=None)

    @cached_property
    def mean(self) -> np.ndarray:
        """The posterior mean of the clean image, in the image's units and layout; NaN outside the mask."""
        return self._like_image(self._channel_means())

    @cached_property
    def variance(self) -> np.ndarray:
        """The posterior variance of the clean image, in the image's units and layout; NaN outside the mask."""
        means = self._channel_means()
        total = np.zeros_like(means)
        for phase, probability in zip(self.phases, self.probabilities, strict=True):
            for channel, (level, sd) in enumerate(zip(phase.level, phase.level_sd, strict=True)):
                total[channel] += probability * ((means[channel] - level) ** 2 + sd**2)
        return self._like_image(total)

    @cached_property
    def rehearsals(self) -> tuple[Rehearsal, ...]:
        """The segmentations of known structures that calibrate the measurements."""
        return self._evidence.rehearsals

    @cached_property
    def specimen(self) -> Specimen:
        """This image as the only field of a specimen; `mottle.pool` joins several."""
        grid, unit = self._evidence.best, wording.length_unit(self.image)
        return Specimen([Field(self.fractions, sampling(grid), grid.pixels, grid.extent, unit, self.labels.ndim)])

    @property
    def material_fractions(self) -> Estimate:
        """Each phase's share of the material that the image samples, (K,)."""
        return self.specimen.material_fractions

    def extra_area(self, precision: float) -> np.ndarray:
        """How much more area or volume would bring each material fraction to ± `precision`, (K,)."""
        return self.specimen.extra_area(precision)

    @property
    def interface(self) -> Estimate:
        """The length (2D) or area (3D) between each pair of phases, (K, K). The mask's edge adds none."""
        return self._surfaces.interface

    @property
    def specific_surface(self) -> Estimate:
        """Each phase's interface with all the others, over the whole masked area or volume, (K,)."""
        return self._surfaces.specific

    @property
    def chord_lengths(self) -> Estimate:
        """The mean length of each phase's chords along each axis, (K, axis)."""
        return self._surfaces.chord_lengths

    @property
    def particles(self) -> regions.Particles:
        """The count and equivalent diameters of each phase's particles or pores."""
        return self._regions[0]

    @property
    def percolation(self) -> regions.Percolation:
        """Whether, and with how much of itself, each phase spans the image along each axis."""
        return self._regions[1]

    def two_point(self, axis: int) -> curves.Curve:
        """The chance that two points a distance apart along `axis` both lie in a phase."""
        return self._curve(curves.two_point, axis)

    def chord_distribution(self, axis: int) -> curves.Curve:
        """The share of each phase's chords along `axis` that are no longer than each length."""
        return self._curve(curves.chord_distribution, axis)

    def profile(self, axis: int, bins: int | None = None) -> curves.Curve:
        """The fractions in `bins` slabs along `axis`; by default in each row or slice."""
        bins = max(self.labels.shape) if bins is None else whole_number(bins, "bins", 1)
        return self._curve(curves.profile, axis, bins)

    def measure(self, function: Callable[[np.ndarray], ArrayLike], *, rehearsed: bool = False) -> Estimate:
        """Any number or array that `function` computes from a label image, with an interval from the draws.

        `rehearsed=True` also corrects it by the rehearsals. That suits a positive quantity whose relative error would
        be the same in a small crop, so `function` must then take images of any shape.
        """
        return custom.measure(function, self._evidence, rehearsed)

    def to_pandas(self) -> "DataFrame":
        """The rows of measurements.csv."""
        return table.data_frame([self])

    def plot(self, index: int | None = None, axis: int = 0) -> "Figure":
        """The image, its phases, the uncertainty and the fractions. Of a volume, slice `index` across `axis`."""
        from mottle.report.figure import overview

        return overview(self, index, axis)

    def save(self, folder: str | PathLike[str], *, overwrite: bool = False) -> None:
        """Write what the command writes."""
        from mottle.saving import save

        save([self], folder, overwrite=overwrite)

    def export_draws(self, folder: str | PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write each posterior draw as a label image of its own, and return the paths."""
        from mottle.exporting import export_draws

        return export_draws(self.draws, self.image, Path(folder), overwrite)

    def _views(self) -> Views:
        return Views(self)

    def __repr__(self) -> str:
        return wording.overview(self)

    def _repr_html_(self) -> str:
        from mottle.report.page import render_card

        return render_card(self)

    @cached_property
    def _evidence(self) -> Evidence:
        values = tuple(phase.label for phase in self.phases)
        spacing = self.image.spacing or (1.0,) * self.labels.ndim
        sd = (self.fractions.high - self.fractions.low) / (2 * Z95)
        return Evidence(self.labels, self.probabilities, self.draws, values, spacing, self.rehearse, sd)

    @cached_property
    def _surfaces(self) -> Surfaces:
        return surfaces(self._evidence, self.fractions)

    @cached_property
    def _regions(self) -> tuple[regions.Particles, regions.Percolation]:
        return regions.particles_and_percolation(self._evidence)

    @cached_property
    def _curves(self) -> dict[tuple[Any, ...], curves.Curve]:
        return {}

    def _curve(self, compute: Callable[..., curves.Curve], axis: int, *options: int) -> curves.Curve:
        ndim = self.labels.ndim
        arguments = whole_number(axis, "axis", -ndim, ndim - 1) % ndim, *options
        if (key := (compute, *arguments)) not in self._curves:
            self._curves[key] = compute(self._evidence, self.fractions, *arguments)
        return self._curves[key]

    def _channel_means(self) -> np.ndarray:
        levels = np.array([phase.level for phase in self.phases])
        # Summing about a centre keeps the contrast of an image that sits on a large offset.
        centre = levels.mean(0)
        means = np.zeros((len(centre), *self.labels.shape))
        for level, probability in zip(levels - centre, self.probabilities, strict=True):
            means += np.multiply.outer(level, probability)
        return means + centre.reshape(-1, *[1] * self.labels.ndim)

    def _like_image(self, channels: np.ndarray) -> np.ndarray:
        channels[:, self.labels == 0] = np.nan
        axis = self.image.channel_axis
        return channels[0] if axis is None else np.moveaxis(channels, 0, axis)
