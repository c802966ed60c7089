"""The hierarchical Potts model on one core: sampling, Swendsen-Wang, and the time and error of tables of log Z."""

import time

import numpy as np

from benchmarks.support import specimens
from benchmarks.support.timing import print_table, seconds, uniform_seconds
from mottle import potts
from mottle.potts.clusters import ClusterChain
from mottle.potts.graph import with_free_edges

FIELDS = [((64, 64), 1.0), ((512, 512), 1.0), ((4096, 4096), 1.0), ((128, 128, 128), 0.56)]
TABLES = [((64, 64), 3), ((512, 512), 3), ((512, 512), 6), ((16384, 16384), 6), ((128,) * 3, 3), ((2048,) * 3, 6)]
# Shape, levels, mask, and values of beta: one on each side of the transition, and three close to it.
EXTRAPOLATED = [
    ((512, 512), 3, None, (0.6, 0.99, 1.01, 1.03, 1.4)),
    ((512, 512), 6, None, (0.8, 1.22, 1.25, 1.28, 1.6)),
    ((512, 512), 3, "disc", (0.6, 0.99, 1.01, 1.03, 1.4)),
    ((512, 512), 3, "speckled", (0.6, 1.12, 1.15, 1.18, 1.5)),
    ((64, 64, 64), 3, None, (0.35, 0.54, 0.56, 0.58, 0.8)),
    ((64, 64, 64), 6, None, (0.5, 0.72, 0.77, 0.8, 1.0)),
    ((80, 80, 80), 3, "porous", (0.35, 0.6, 0.65, 0.7, 1.0)),
]


def cpu_seconds(job, repeats=3):
    return seconds(job, repeats, time.process_time)


def named(shape, mask=None):
    return "×".join(map(str, shape)) + f", {mask}" * bool(mask)


def mask_of(kind, shape):
    rng = np.random.default_rng(0)
    match kind:
        case "disc":
            return np.hypot(*(np.indices(shape) - shape[0] / 2)) < shape[0] / 2
        case "speckled":
            return rng.random(shape) < 0.9
        case "porous":
            return specimens.foam(rng, shape, 3, 0.5) > 0
    return np.ones(shape, bool)


def papers_run():
    rng = np.random.default_rng(0)
    images = [specimens.picture(specimens.blobs(rng, (64, 64), 6), rng, 0.8).image for _ in range(3)]
    model = potts.HierarchicalPotts(3, potts.ConjugatePrior(n0=1, u0=5890), potts.InverseGamma(shape=10, scale=1))
    spent = cpu_seconds(lambda: model.sample(images, draws=20_000, warmup=1000, chains=1, threads=1, rng=0))
    yield "21,000 iterations, 3 × 64×64", spent, *per_pixel(spent / (21_000 * 3 * 64**2))


def cluster_sweeps():
    for shape, beta in FIELDS:
        sweeps = max(20, 10**8 // np.prod(shape))
        spent = cpu_seconds(lambda: potts.simulate(shape, 3, beta, sweeps=sweeps, threads=1, rng=0), 2)  # noqa: B023
        yield f"{sweeps:,} Swendsen-Wang sweeps, {named(shape)}", spent, *per_pixel(spent / (sweeps * np.prod(shape)))


def per_pixel(spent):
    return float(1e9 * spent), float(spent / uniform_seconds())


def fresh_table(shape, levels, mask=None, method="integration"):
    """A seed of its own keeps the cache out of the time."""
    start = time.process_time()
    table = potts.partition_table(shape, levels, mask=mask, method=method, threads=1, rng=1)
    return table, time.process_time() - start


def table_times():
    fresh_table((2, 2), 2, method="mesh")
    yield "64×64, by the mesh", 3, fresh_table((64, 64), 3, method="mesh")[1], ""
    for shape, levels in TABLES:
        table, spent = fresh_table(shape, levels)
        yield named(shape), levels, spent, f"{table.error(table.beta).max() / np.prod(shape):.1e}"
    for shape, kind in ((4096, 4096), "disc"), ((256, 256, 256), "porous"):
        table, spent = fresh_table(shape, 6, mask := mask_of(kind, shape))
        yield named(shape, kind), 6, spent, f"{table.error(table.beta).max() / mask.sum():.1e}"


def extrapolation_error(shape, levels, kind, betas):
    """Simulate the whole lattice, and ask the table which beta gives the agreeing pairs that were seen."""
    mask, rng, grid = mask_of(kind, shape), np.random.default_rng(0), np.linspace(0, 3, 30_001)
    expected = np.sort(fresh_table(shape, levels, mask)[0].mean_pairs(grid))
    errors = []
    for beta in betas:
        field = potts.simulate(shape, levels, beta, sweeps=600, mask=mask, rng=rng)
        seen = ClusterChain(with_free_edges(field, 255), levels, rng).advance(beta, 600).mean()
        errors.append(f"{np.interp(seen, expected, grid) - beta:+.4f} at {beta}")
    return named(shape, kind), levels, *errors


def run():
    print_table(["Job", "CPU seconds", "ns a pixel", "NumPy uniforms a pixel"], [*papers_run(), *cluster_sweeps()])
    print_table(["Table of log Z", "Levels", "CPU seconds", "Largest standard error a site"], table_times())
    heading = ["Lattice", "Levels", "Error in β: disordered", "Near the transition", "", "", "Ordered"]
    print_table(heading, (extrapolation_error(*case) for case in EXTRAPOLATED))
