"""How often the intervals of size distributions and of the costly measurements hold."""

import itertools
from functools import partial

import numpy as np
from scipy import ndimage, optimize

import mottle
from benchmarks.measurements import known
from benchmarks.support import specimens
from benchmarks.support.timing import print_table
from mottle.measure.calibration import stacked
from mottle.measure.metrics.orientation import tensors
from mottle.measure.metrics.triple_boundary import junctions


def open_foam(rng, shape, size):
    """Pores that percolate even in a section."""
    return specimens.foam(rng, shape, size, 0.7 if len(shape) == 2 else 0.4)


def films(rng, shape, size, dark=False):
    """Bright grains, partly coated with a film a quarter of `size` thick: of middle grey, or else `dark`."""
    grains = specimens.foam(rng, shape, 1.5 * size, 0.5) == 1
    film = (ndimage.distance_transform_edt(~grains) <= size / 4) & (specimens.wavy(rng, shape, size) > -0.3)
    return np.where(grains, 2, film != dark)


# Name, structure, shape, repeats and options of the picture. Features are about 4 pixels in radius.
FLAT, SOLID = (128, 128), (40, 40, 40)
CASES = [
    ("open pores, noisy", open_foam, FLAT, 30, {"noise": 0.4}),
    ("open pores, blurred, correlated noise", open_foam, FLAT, 30, {"noise": 0.2, "blur": 1, "kind": "grainy"}),
    ("grains, noisy", specimens.blobs, FLAT, 35, {"noise": 0.35}),
    ("grains, blurred", specimens.blobs, FLAT, 30, {"noise": 0.15, "blur": 0.8}),
    ("polygons, noisy", specimens.polygons, FLAT, 30, {"noise": 0.3}),
    ("touching discs, blurred", specimens.spheres, FLAT, 20, {"noise": 0.2, "blur": 0.8}),
    ("fibres", specimens.fibres, FLAT, 10, {"noise": 0.25, "blur": 0.5}),
    ("films one pixel thick", films, FLAT, 10, {"noise": 0.2, "blur": 0.7}),
    ("dark films one pixel thick", partial(films, dark=True), FLAT, 10, {"noise": 0.2, "blur": 0.7}),
    ("open pores, 3D", open_foam, SOLID, 8, {"noise": 0.35, "blur": 0.5}),
    ("grains, 3D", specimens.blobs, SOLID, 8, {"noise": 0.2, "blur": 0.5}),
    ("films one voxel thick, 3D", films, SOLID, 4, {"noise": 0.2, "blur": 0.7}),
]
# Column, and its quantities. The truth is that of the true labels of the pixels, or else of the finer grid.
COLUMNS = {
    "D10": ["diameter_d10", "volume_diameter_d10"],
    "D50": ["diameter_d50", "volume_diameter_d50"],
    "D90": ["diameter_d90", "volume_diameter_d90"],
    "Split count": ["split_particle_count"],
    "Split D50": ["split_diameter_d50"],
    "Aspect ratio": ["aspect_ratio"],
    "Thickness": ["thickness"],
    "Its D10 to D90": ["thickness_d10", "thickness_d50", "thickness_d90"],
    "Tortuosity": ["tortuosity"],
    "Diffusivity": ["effective_diffusivity"],
    "Triple boundary": ["triple_boundary"],
    "Orientation": ["orientation_0", "orientation_1"],
    "Euler": ["euler_characteristic"],
}
MEASURED = "particles,particle_shapes,split_particles,thickness,tortuosity,triple_boundary,orientation,euler"


def trial(rng, make, shape, options):
    """A segmentation, and the true value of each quantity."""
    fine = 3 if len(shape) == 2 else 2
    structure = make(rng, tuple(fine * side for side in shape), 4 * fine)
    specimen = specimens.picture(structure, rng, fine=fine, **options)
    result = mottle.segment(specimen.image, phases=len(specimen.fractions), rng=rng, threads=1)
    # A phase that was not found has the last label, whatever its grey.
    overlap = np.histogram2d(specimen.truth.ravel(), result.labels.ravel() - 1, [range(len(result.phases) + 1)] * 2)[0]
    rows = optimize.linear_sum_assignment(overlap, maximize=True)[1]
    return result, truths(result, rows[structure], rows[specimen.truth], fine)


def truths(result, structure, pixels, fine):
    exact = known(result, structure, fine).with_measurements("thickness")
    listing = [*known(result, pixels).with_measurements(MEASURED).quantities(), *exact.quantities()]
    found = {quantity.name: quantity.estimate.value for quantity in listing}
    found |= {f"orientation_{axis}": row for axis, row in enumerate(tensors(exact.subject.best).swapaxes(0, 1))}
    return found | {"triple_boundary": junctions(exact.subject.best)}


def outcomes(result, truth):
    """For each column, the true value, the estimate and its limits as four rows, wherever both are defined."""
    found = {quantity.name: quantity.estimate for quantity in result.with_measurements(MEASURED).quantities()}
    for names in COLUMNS.values():
        parts = [np.array([truth[n], found[n].value, found[n].low, found[n].high]) for n in names if n in found]
        table = np.hstack(
            [np.empty((4, 0)), *(part.reshape(4, -1) if part.ndim < 4 else part[:, 0, 1, 2:] for part in parts)]
        )
        # A phase with no path, that was seen to have none, would be an easy hit.
        pathless = np.isin(table[:2], (0, np.inf)).all(0) & (names[0] in ("tortuosity", "effective_diffusivity"))
        yield table[:, ~np.isnan(table).any(0) & ~pathless]


def coverage_rows(trials_by_case):
    """Only resolved values count as held or missed. The last rows give their number and the share not resolved."""

    def resolved(table):
        return table[:, np.isfinite(table[3]) | np.isinf(table[1])]

    def row(name, images):
        tables = [resolved(np.hstack(column)) for column in zip(*images, strict=True)]
        shares = (
            np.mean((low - 1e-9 <= true) & (true <= high + 1e-9)) if true.size else None
            for true, _, low, high in tables
        )
        return name, len(images), *("–" if share is None else f"{share:.0%}" for share in shares)

    everything = []
    for name, trials in trials_by_case:
        images = [list(outcomes(*one)) for one in trials]
        everything += images
        yield row(name, images)
    yield row("all", everything)
    columns = list(zip(*everything, strict=True))
    yield "images with a resolved value", "", *(sum(resolved(table).size > 0 for table in column) for column in columns)
    tables = [np.hstack(column) for column in columns]
    yield "values not resolved", "", *(f"{1 - resolved(table).size / table.size:.0%}" for table in tables)
    finite = [table[:, np.isfinite(table).all(0) & (table[0] != 0)] for table in tables]
    yield "median half-width", "", *(f"{np.median((high - low) / abs(true)) / 2:.0%}" for true, _, low, high in finite)


def long_voxel_rows(rng, repeats=4):
    """Interfaces at spacing (4, 1, 1), against those of the same structure in cubic voxels."""
    structures = {
        "small pores": (specimens.foam, 4),
        "large pores": (specimens.foam, 7),
        "balls": (specimens.spheres, 5),
    }
    voxels = {"thin slices": lambda fine: fine[2::4], "averaged": lambda fine: fine.reshape(-1, 4, 48, 48).mean(1)}
    for (name, (make, size)), (kind, sliced) in itertools.product(structures.items(), voxels.items()):
        found = []
        for _ in range(repeats):
            structure = make(rng, (80, 48, 48), size)
            image = ndimage.gaussian_filter(sliced(structure.astype(float)), (0, 0.6, 0.6))
            result = mottle.segment(rng.normal(image, 0.15), 2, spacing=(4, 1, 1), rng=rng, threads=1)
            found.append(stacked(result.interface)[:, 0, 1] / known(result, structure).interface.value[0, 1])
        value, low, high = np.transpose(found)
        held = np.sum((low <= 1) & (high >= 1))
        yield name, kind, f"{value.mean() - 1:+.1%}", f"{np.mean(high - low) / 2:.1%}", f"{held} of {repeats}"


def run(seed=11):
    rng = np.random.default_rng(seed)
    trials = ((name, (trial(rng, make, shape, options) for _ in range(n))) for name, make, shape, n, options in CASES)
    print_table(["Images", "Count", *COLUMNS], coverage_rows(trials))
    print_table(["Structure", "Voxels", "Bias", "Half-width", "Held"], long_voxel_rows(np.random.default_rng(seed + 2)))
