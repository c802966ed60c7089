"""What a segmentation returns."""

from collections.abc import Callable
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from mottle.core.errors import InputError
from mottle.core.progress import Progress
from mottle.core.records import Estimate
from mottle.core.validation import Seed, index_within, whole_number
from mottle.measure import custom, registry
from mottle.measure.calibration import part
from mottle.measure.distribution import Distribution
from mottle.measure.measurement import Curve, in_memory
from mottle.measure.metrics.chords import CHORDS
from mottle.measure.metrics.euler import EULER
from mottle.measure.metrics.orientation import ORIENTATION
from mottle.measure.metrics.particle_shapes import PARTICLE_SHAPES
from mottle.measure.metrics.particles import PARTICLES, SPLIT_PARTICLES, Particles, Percolation
from mottle.measure.metrics.profile import PROFILE
from mottle.measure.metrics.surfaces import SURFACES
from mottle.measure.metrics.thickness import THICKNESS, thickness_map
from mottle.measure.metrics.tortuosity import TORTUOSITY
from mottle.measure.metrics.triple_boundary import TRIPLE_BOUNDARY
from mottle.measure.metrics.two_point import TWO_POINT
from mottle.measure.regions.table import particle_map, particle_table
from mottle.measure.rehearsal import Rehearsal
from mottle.report.page import render_card, render_text
from mottle.report.table import data_frame
from mottle.result.audit.audit import Audit, open_audit
from mottle.result.segmentation import Segmentation
from mottle.saving.maps import export_draws
from mottle.saving.meshes import export_mesh
from mottle.saving.package import save

if TYPE_CHECKING:
    from matplotlib.figure import Figure
    from pandas import DataFrame


class Result(Segmentation):
    """The phases of one image, with their uncertainty.

    Measurements are computed when first asked for. They are in the spacing's units, or pixels, with 95% intervals.
    Of a volume that ran in blocks, the maps are Dask arrays that stay on disk, and no draws are kept.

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
    model : Model
        The fitted model, which `mottle.apply` takes.
    settings : mapping
        The options of the run, with its seed, as plain JSON values.
    warnings : tuple of Notice
        How the image was treated, and the reasons for the `verdict`.
    readings : tuple of Reading
        The fair ways to read the image, best first. `Options(reading=2)` chooses the second.
    measurements : tuple of str
        Those that are written, pooled and compared; see `with_measurements`.
    audits : list of Audit
        Those that have been begun on this image, alone or pooled with others.
    """

    @property
    def rehearsals(self) -> tuple[Rehearsal, ...]:
        """The parametric bootstrap's segmentations of known structures, which show the measurements' bias."""
        return self.subject.rehearsals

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
        return SURFACES.of(self.subject).interface

    @property
    def specific_surface(self) -> Estimate:
        """Each phase's interface with all the others, over the whole masked area or volume, (K,)."""
        return SURFACES.of(self.subject).specific

    @property
    def chord_lengths(self) -> Estimate:
        """The mean length of each phase's chords along each axis, (K, axis)."""
        return SURFACES.of(self.subject).chord_lengths

    @property
    def particles(self) -> Particles:
        """The count and equivalent diameters of each phase's particles or pores."""
        return PARTICLES.of(self.subject)[0]

    @property
    def percolation(self) -> Percolation:
        """Whether, and with how much of itself, each phase spans the image along each axis."""
        return PARTICLES.of(self.subject)[1]

    @property
    def split_particles(self) -> Particles:
        """As `particles`, after those that touch are split at their necks."""
        return SPLIT_PARTICLES.of(self.subject)

    def particle_table(self, label: int, split: bool = False) -> dict[str, np.ndarray]:
        """A row for each particle or pore of a phase, in the most probable labels.

        Parameters
        ----------
        label : int
            The phase.
        split : bool
            Whether touching particles are split at their necks.

        Returns
        -------
        dict of ndarray
            By column name, as `pandas.DataFrame` takes it: "diameter", "aspect_ratio", "touches_edge" and the rest.
        """
        value, table = self.phases[self._row(label)].label, particle_table(self.subject, bool(split))
        return {name: column[table["label"] == value] for name, column in table.items()}

    def particle_map(self, split: bool = False) -> np.ndarray:
        """Each pixel's "number" in `particle_table` with the same `split`; 0 for specks and outside the mask."""
        return self.full_size(particle_map(in_memory(self.subject, "A map of particles"), bool(split)))

    @property
    def aspect_ratio(self) -> Estimate:
        """The mean of the long over the short axis of each phase's particles, (K,)."""
        return PARTICLE_SHAPES.of(self.subject)

    @property
    def thickness(self) -> Estimate:
        """Each phase's mean local thickness, weighted by volume, (K,)."""
        return THICKNESS.of(self.subject).mean

    @property
    def thickness_distribution(self) -> Distribution:
        """The same as a distribution, with D10, D50 and D90. For pores it is the pore size distribution."""
        return THICKNESS.of(self.subject).distribution

    def thickness_map(self) -> np.ndarray:
        """The diameter of the largest ball that holds each pixel and lies within its phase; NaN outside the mask."""
        return self.full_size(thickness_map(in_memory(self.subject, "A map of thickness")))

    def tortuosity(self, label: int, axis: int = 0) -> Estimate:
        """The tortuosity factor of the phase `label` along `axis`: its share over its relative diffusivity.

        It is infinite where the phase does not join the two ends.
        """
        return TORTUOSITY.of(self.subject, self._row(label), self._axis(axis)).tortuosity

    def effective_diffusivity(self, label: int, axis: int = 0) -> Estimate:
        """The diffusivity or conductivity along `axis`, if only `label` conducts, over that of the pure phase."""
        return TORTUOSITY.of(self.subject, self._row(label), self._axis(axis)).diffusivity

    def triple_boundary(self, first: int, second: int, third: int) -> Estimate:
        """The length of the lines (3D) or number of points (2D) where the labels `first`, `second` and `third` meet."""
        rows = tuple(map(self._row, (first, second, third)))
        if len(set(rows)) < 3:
            raise InputError(f"A triple boundary needs three different labels, not {first}, {second} and {third}.")
        return part(TRIPLE_BOUNDARY.of(self.subject), rows)

    @property
    def orientation_tensor(self) -> Estimate:
        """Of each phase as long fibres, (K, axis, axis). Its diagonal sums to 1, and is 1 along aligned fibres."""
        return ORIENTATION.of(self.subject)

    @property
    def euler_characteristic(self) -> Estimate:
        """Each phase's regions, less its loops or holes, plus its cavities, (K,)."""
        return EULER.of(self.subject)

    def two_point(self, axis: int) -> Curve:
        """The chance that two points a distance apart along `axis` both lie in a phase."""
        return TWO_POINT.of(self.subject, self._axis(axis))

    def chord_distribution(self, axis: int) -> Curve:
        """The share of each phase's chords along `axis` that are no longer than each length."""
        return CHORDS.of(self.subject, self._axis(axis))

    def profile(self, axis: int, bins: int | None = None) -> Curve:
        """The fractions in `bins` slabs along `axis`; by default in each row or slice."""
        bins = max(self.labels.shape) if bins is None else whole_number(bins, "bins", 1)
        return PROFILE.of(self.subject, self._axis(axis), bins)

    def measure(self, function: Callable[[np.ndarray], ArrayLike], *, rehearsed: bool = False) -> Estimate:
        """Any number or array that `function` computes from a label image, with an interval from the draws.

        `rehearsed=True` also corrects it by the parametric bootstrap. That suits a positive quantity whose relative
        error would be the same in a small crop, so `function` must then take images of any shape.
        """
        return custom.measure(function, in_memory(self.subject, "A function of the labels"), rehearsed)

    def audit(self, rng: Seed = None) -> Audit:
        """Check the fractions by classifying a few points, for an interval that holds even if the map is wrong.

        Parameters
        ----------
        rng : int or numpy.random.Generator, optional
            Seeds a new audit. Without it, an audit that this result already has is continued.
        """
        return open_audit([self], rng)

    def to_pandas(self) -> "DataFrame":
        """The rows of measurements.csv."""
        return data_frame([self])

    def plot(self, index: int | None = None, axis: int = 0) -> "Figure":
        """The image, its phases, the uncertainty and the fractions. Of a volume, slice `index` across `axis`."""
        from mottle.report.figure import overview  # it brings Matplotlib with it

        return overview(self, index, axis)

    def save(
        self,
        folder: str | PathLike[str],
        *,
        overwrite: bool = False,
        measurements: registry.Choice | None = None,
        maps: registry.Choice = "default",
        progress: bool | Progress = False,
    ) -> None:
        """Write what the command writes, whole or not at all.

        Parameters
        ----------
        folder, overwrite, measurements, maps, progress
            As for `mottle.saving.save`.
        """
        save([self], folder, overwrite=overwrite, measurements=measurements, maps=maps, progress=progress)

    def export_draws(self, folder: str | PathLike[str], *, overwrite: bool = False) -> list[Path]:
        """Write each draw in `folder` as a label image, and return the paths. `overwrite` lets it replace files."""
        in_memory(self.subject, "Exporting draws")
        return export_draws(self.draws, self.image, Path(folder), overwrite)

    def export_mesh(
        self, path: str | PathLike[str], label: int, *, draw: int | None = None, overwrite: bool = False
    ) -> None:
        """Write the closed surface of a phase, in the spacing's units.

        Parameters
        ----------
        path : path
            Ends in .stl or .ply. Both are binary.
        label : int
            The phase.
        draw : int, optional
            Which of `draws` to take in place of `labels`, to carry the uncertainty through a simulation.
        overwrite : bool
            Whether the file may be replaced.
        """
        in_memory(self.subject, "A mesh")
        labels = self.labels if draw is None else self.draws[whole_number(draw, "draw", 0, len(self.draws) - 1)]
        export_mesh(Path(path), labels == self.phases[self._row(label)].label, self.image, overwrite)

    def __repr__(self) -> str:
        return render_text(self)

    def _repr_html_(self) -> str:
        return render_card(self)

    def _row(self, label: int) -> int:
        if (value := whole_number(label, "label", 0)) not in self.subject.values:
            raise InputError(f"There is no phase with the label {label}; the labels are {list(self.subject.values)}.")
        return self.subject.values.index(value)

    def _axis(self, axis: int) -> int:
        return index_within(axis, "axis", self.labels.ndim)
