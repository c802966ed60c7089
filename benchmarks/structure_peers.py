"""Thickness, tortuosity and particle shapes of known labels, against their peers."""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from scipy import ndimage
from skimage import measure

import mottle
from benchmarks.measurements import known
from benchmarks.support import specimens
from benchmarks.support.timing import print_table
from benchmarks.support.timing import seconds as seconds_of
from mottle.measure.distance import local_thickness
from mottle.measure.metrics.tortuosity import efficiency


def timed(job, repeats=1):
    """What `job` returns, and the least CPU time that it took."""
    found = []
    spent = seconds_of(lambda: found.append(job()), repeats, time.process_time)
    return found[0], spent


def peer_rows(rng, template, side):
    """One label image of 40% pores. A peer's default settings are timed."""
    import porespy
    import taufactor

    structure = specimens.foam(rng, (side,) * 3, 2.5, 0.4)
    grid, pores, size = known(template, structure).subject.best, structure == 0, f"{side}³"
    ours, seconds = timed(lambda: local_thickness(grid, 0), 3)
    theirs, their_seconds = timed(lambda: porespy.filters.local_thickness(pores), 3)
    ours = ours[pores].mean(dtype=float)
    yield size, "Thickness", "porespy", ours, 2 * theirs[pores].mean(dtype=float), seconds, their_seconds
    if side <= 128:
        distances = ndimage.distance_transform_edt(pores)
        exact = {"dt": distances, "method": "legacy", "sizes": np.unique(distances)[1:] - 1e-4}
        theirs, their_seconds = timed(lambda: 2 * porespy.filters.local_thickness(pores, **exact)[pores].mean())
        yield size, "Thickness", "porespy, every radius", ours, theirs, seconds, their_seconds
    ours, seconds = timed(lambda: float(1 / efficiency(grid, 0, 0)))
    theirs, their_seconds = timed(lambda: taufactor.Solver(pores.astype("f4"), device="cpu").solve(verbose=False))
    yield size, "Tortuosity", "TauFactor", ours, float(theirs[0]), seconds, their_seconds


def particle_rows(rng, template, side):
    """The mean over the particles of 8% pores that no edge cuts and that are at least 8 voxels across."""
    result = known(template, specimens.foam(rng, (side,) * 3, 2.5, 0.08))
    table, seconds = timed(lambda: result.particle_table(1))
    kept = ~table["touches_edge"] & (table["diameter"] > 8)
    names = {"diameter": "equivalent_diameter_area", "feret_max": "feret_diameter_max"}
    names |= {"major_axis": "axis_major_length", "minor_axis": "axis_minor_length"}
    numbers = result.particle_map()
    numbers *= np.isin(numbers, table["number"][kept])
    theirs, their_seconds = timed(lambda: measure.regionprops_table(numbers, properties=list(names.values())))
    for name, other in names.items():
        yield f"{side}³", name, "scikit-image", table[name][kept].mean(), theirs[other].mean(), seconds, their_seconds


def scaling_rows(rng, template):
    results = [known(template, specimens.foam(rng, (side,) * 3, 2.5, 0.4)) for side in (119, 256)]
    jobs = {
        "Thickness": lambda result: local_thickness(result.subject.best, 0),
        "Tortuosity": lambda result: efficiency(result.subject.best, 0, 0),
        "Table of particles": lambda result: replace(result).particle_table(1),
    }
    for name, job in jobs.items():
        small, large = (timed(partial(job, result), 2)[1] for result in results)
        yield name, small, large, large / small


def run(seed=12):
    import torch

    torch.set_num_threads(1)
    rng = np.random.default_rng(seed)
    template = mottle.segment(specimens.picture(specimens.foam(rng, (32, 32), 3), rng, 0.1).image, phases=2, rng=rng)
    list(peer_rows(rng, template, 24))  # compiles
    rows = (row for side in (128, 256) for make in (peer_rows, particle_rows) for row in make(rng, template, side))
    rows = ((*row[:3], f"{row[3]:.4g}", f"{row[4]:.4g}", *row[5:]) for row in rows)
    print_table(["Size", "Quantity", "Peer", "mottle", "Peer's value", "mottle, s", "Peer, s"], rows)
    print_table(["", "119³, s", "256³, s", "Ratio"], scaling_rows(rng, template))
