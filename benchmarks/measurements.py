"""How often the measurements' 95% intervals hold the truth, and what measuring and the report cost."""

import time
from dataclasses import replace

import numpy as np
from scipy import ndimage, stats
from skimage import measure

import mottle
from benchmarks.support import specimens
from benchmarks.support.timing import print_table, seconds
from mottle.measure.crofton import area, projections
from mottle.measure.regions.regions import Regions
from mottle.report.page import render
from mottle.report.table import measurement_rows

# Name, structure, shape, repeats and options of the picture. Structures are drawn `fine` times finer than the pixels.
CASES = [
    ("pores, noisy", specimens.foam, (192, 192), 20, {"noise": 0.5}),
    ("grains, noisy", specimens.blobs, (192, 192), 20, {"noise": 0.7}),
    ("grains, blurred", specimens.blobs, (192, 192), 20, {"noise": 0.2, "blur": 1}),
    ("pores, blurred, correlated noise", specimens.foam, (192, 192), 20, {"noise": 0.25, "blur": 1, "kind": "grainy"}),
    ("touching discs, blurred", specimens.spheres, (192, 192), 20, {"noise": 0.25, "blur": 0.8}),
    ("polygons, noisy", specimens.polygons, (192, 192), 20, {"noise": 0.4}),
    ("pores, 3D, noisy", specimens.foam, (48, 48, 48), 8, {"noise": 0.5}),
    ("grains, 3D, blurred", specimens.blobs, (48, 48, 48), 8, {"noise": 0.2, "blur": 1}),
    ("grains, 640², noisy", specimens.blobs, (640, 640), 4, {"noise": 0.5}),
]
MEASURES = {
    "Interface": lambda r: (r.interface, np.triu_indices(len(r.phases), 1)),
    "Mean chord": lambda r: (r.chord_lengths, ...),
    "Profile": lambda r: (r.profile(0, 8), ...),
    "Particle count": lambda r: (r.particles.count, ...),
    "Mean diameter": lambda r: (r.particles.mean_diameter, ...),
    "Chord distribution": lambda r: (r.chord_distribution(1), np.s_[:, :8]),
    "Two-point": lambda r: (r.two_point(1), np.s_[:, 1:8]),
}


def known(result, structure, fine=1):
    """A result whose labels are the true structure, with `fine` cells to a pixel."""
    labels = (structure + 1).astype(np.uint8)
    shares = np.bincount(structure.ravel()) / structure.size
    image = mottle.Image(labels, spacing=(1 / fine,) * labels.ndim)
    fractions = mottle.Estimate(shares, shares, shares)
    certain = np.array([structure == row for row in range(len(shares))], np.float32)
    parts = {"labels": labels, "probabilities": certain, "draws": labels[None], "fractions": fractions}
    return replace(result, image=image, rehearse=None, **parts)


def trial(rng, make, shape, options):
    """A segmentation, and each measurement's true value: the first three from the fine cells, the rest by pixel."""
    fine = 3 if len(shape) == 2 else 2
    structure = make(rng, tuple(fine * side for side in shape), 4 * fine)
    specimen = specimens.picture(structure, rng, fine=fine, **options)
    result = mottle.segment(specimen.image, phases=len(specimen.fractions), rng=rng)
    exact = [known(result, structure, fine)] * 3 + [known(result, specimen.truth)] * 4
    return result, [pick(truth)[0].value for pick, truth in zip(MEASURES.values(), exact, strict=True)]


def outcomes(trials, column):
    """The true value, the estimate and its limits, as four rows, wherever both are defined."""
    rows = []
    for result, truths in trials:
        found, index = list(MEASURES.values())[column](result)
        rows.append([part[index].ravel() for part in (truths[column], found.value, found.low, found.high)])
    table = np.hstack(rows)
    return table[:, np.isfinite(table).all(0)]


def held(true, _, low, high):
    return f"{np.mean((low <= true) & (true <= high)):.0%}"


def coverage_rows(trials_by_case):
    everything = []
    for name, trials in trials_by_case:
        everything.append([outcomes(trials, column) for column in range(len(MEASURES))])
        yield coverage_row(name, len(trials), everything[-1])
    yield coverage_row("all", "", [np.hstack(column) for column in zip(*everything, strict=True)])


def coverage_row(name, count, tables):
    true, value, low, high = tables[0]
    bias, reach = np.mean(value / true - 1), np.mean((high - low) / true) / 2
    return name, count, f"{bias:+.1%}", f"{reach:.1%}", *(held(*table) for table in tables)


def material_row(rng, shape, size, share, fields, repeats=200):
    """Labels are known here, so that sampling is the only error."""
    template = mottle.segment(specimens.picture(specimens.foam(rng, (32, 32), 3), rng, 0.1).image, phases=2, rng=rng)
    sd = (2 * np.sqrt(np.pi) * size) ** (-len(shape) / 2)

    def field():
        wavy = ndimage.gaussian_filter(rng.standard_normal(np.add(shape, 8 * size)), size)
        structure = (wavy[(slice(4 * size, -4 * size),) * len(shape)] > sd * stats.norm.ppf(share)).astype(int)
        return known(template, structure)

    found = [mottle.pool([field() for _ in range(fields)]).material_fractions for _ in range(repeats)]
    value, low, high = np.array([(one.value[0], one.low[0], one.high[0]) for one in found]).T
    reach = np.mean(high - low) / 2 / np.sqrt(np.mean((value - share) ** 2))
    return f"{fields} of {'×'.join(map(str, shape))}", f"{share:.0%}", held(share, value, low, high), float(reach)


def peer(labels):
    """What scikit-image takes for the areas and particle sizes of one label image, without intervals."""
    for label in range(1, labels.max() + 1):
        phase = labels == label
        measure.perimeter_crofton(phase) if phase.ndim == 2 else measure.mesh_surface_area(
            *measure.marching_cubes(phase)[:2]
        )
    measure.regionprops_table(measure.label(labels, connectivity=1), properties=["equivalent_diameter_area"])


def time_row(rng, tile, repeats, phases):
    """A small segmentation is tiled to make the large one, as only the measuring is timed."""
    image = specimens.picture(specimens.blobs(rng, tile, 4, phases), rng, 0.3).image
    small = mottle.segment(image, phases=phases, rng=rng)
    parts = {name: np.tile(getattr(small, name), repeats) for name in ("labels", "probabilities", "draws")}
    result = replace(small, image=mottle.Image(np.tile(image, repeats)), rehearse=lambda: small.rehearsals, **parts)
    measurement_rows([result])

    def areas_and_particles():
        fresh = replace(result)
        return fresh.interface, fresh.particles

    def one_image():
        grid = replace(result).subject.best
        return area(projections(grid), grid.spacing), Regions.of(grid).diameter

    jobs = one_image, lambda: peer(result.labels), areas_and_particles, lambda: measurement_rows([replace(result)])
    times = [seconds(job, 2, time.process_time) for job in (*jobs, lambda: render([result]))]
    return "×".join(map(str, result.labels.shape)), phases, *times


def run(seed=7):
    rng = np.random.default_rng(seed)
    trials = ((name, [trial(rng, make, shape, options) for _ in range(n)]) for name, make, shape, n, options in CASES)
    print_table(["Images", "Count", "Interface bias", "Half-width", *MEASURES], coverage_rows(trials))
    materials = [((192, 192), 3, 0.2, 1), ((192, 192), 3, 0.02, 1), ((96, 96), 3, 0.2, 4), ((40, 40, 40), 2, 0.3, 1)]
    print_table(["Fields", "Pores", "Held", "Half-width / rms error"], (material_row(rng, *one) for one in materials))
    sizes = [((256, 256), (4, 4), 3), ((256, 256), (4, 4), 32), ((64, 64, 64), (4, 4, 4), 3)]
    heading = ["Size", "Phases", "One image, s", "scikit-image, s", "With intervals, s", "The default, s", "Report, s"]
    print_table(heading, (time_row(rng, *one) for one in sizes))
