"""Volumes in blocks: their error beside the whole run's, and the peak memory of a scan that does not fit."""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from scipy import ndimage

import mottle
from benchmarks.support import specimens
from benchmarks.support.timing import print_table

SIDE, BLOCK = 192, 64
DISTANCES = (0, 0), (1, 1), (2, 3), (4, 7), (8, 15), (16, 31)
LARGE, BUDGET, LARGE_SWEEPS = (1024, 512, 512), "2GB", 20


def scenes(rng):
    shape = (SIDE,) * 3
    yield (
        "3 phases, blur, hardening",
        3,
        specimens.picture(specimens.blobs(rng, shape, 3), rng, 0.35, blur=0.8, shading=0.2),
    )
    yield (
        "2 phases, grainy noise",
        2,
        specimens.picture(specimens.foam(rng, shape, 2.5), rng, 0.35, blur=0.6, kind="grainy"),
    )
    yield "2 phases, heavy noise", 2, specimens.picture(specimens.foam(rng, shape, 4), rng, 1.0)


def face_distances():
    """Of each voxel from the nearest face between two blocks."""
    along = np.abs(np.arange(SIDE)[:, None] + 0.5 - np.arange(BLOCK, SIDE, BLOCK)).min(1).astype(np.uint8)
    return np.minimum(np.minimum.outer(along, along)[..., None], along)


def both_ways(seed):
    distances = face_distances()
    bands = [(distances >= near) & (distances <= far) for near, far in DISTANCES]
    for name, phases, specimen in scenes(np.random.default_rng(seed)):
        wrong, seconds, widths = [], [], []
        for memory in None, "200MB":
            with tempfile.TemporaryDirectory() as folder:
                start = time.process_time()
                result = mottle.segment(specimen.image, phases, rng=seed, threads=1, memory=memory, workspace=folder)
                seconds.append(time.process_time() - start)
                assert result.settings.get("block_side") == (memory and BLOCK)
                wrong.append(np.asarray(result.labels) != specimen.truth + 1)
                widths.append(np.mean(result.fractions.high - result.fractions.low))
        whole, cut = (own.mean() for own in wrong)
        by_distance = [f"{wrong[1][band].mean() / wrong[0][band].mean():.3f}" for band in bands]
        yield name, 100 * whole, 100 * cut, f"{cut / whole:.3f}", *by_distance, widths[1] / widths[0], *seconds


def write_large(path, seed):
    """A core with beam hardening, in padding. Its structure repeats along the axis; its noise does not."""
    rng = np.random.default_rng(seed)
    truth = specimens.blobs(rng, (64, *LARGE[1:]), 3).astype(np.uint8)
    clean = ndimage.gaussian_filter(truth.astype(np.float32), 0.8, mode="wrap")
    radius = np.hypot(*np.ix_(*(np.linspace(-1, 1, size) for size in LARGE[1:])))
    with path.open("wb") as stream:
        for index in range(LARGE[0]):
            grey = (clean[index % 64] + 3) * (1 + 0.15 * radius**2) + 0.35 * rng.standard_normal(LARGE[1:], np.float32)
            (5000 * grey * (radius < 1)).astype(np.uint16).tofile(stream)
    return (truth + 1) * (radius < 1)


def large(seed, threads):
    with tempfile.TemporaryDirectory() as name:
        scan, out = Path(name, "core.raw"), Path(name, "out")
        truth = write_large(scan, seed)
        words = f"--shape {','.join(map(str, LARGE))} --dtype uint16 --phases 3 --memory {BUDGET} --threads {threads}"
        # From a small go-between, since a process inherits the peak of the one that it was forked from.
        command = [
            sys.executable,
            "-c",
            _MEASURED,
            "segment",
            scan,
            *words.split(),
            "--sweeps",
            str(LARGE_SWEEPS),
            "-o",
            out,
        ]
        peak, seconds = map(float, subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.split()[-2:])
        labels = mottle.load(out).labels
        wrong = sum(np.count_nonzero(np.asarray(labels[z : z + 64]) != truth) for z in range(0, LARGE[0], 64))
        stored = sum(path.stat().st_size for path in out.rglob("*"))
        error = 100 * wrong / (np.count_nonzero(truth) * LARGE[0] / 64)
        yield " × ".join(map(str, LARGE)), BUDGET, threads, peak / 1e9, round(seconds), error, stored / 1e9


_MEASURED = """
import resource, subprocess, sys
subprocess.run([sys.executable, "-m", "mottle", *sys.argv[1:]], check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(used.ru_maxrss * (1 if sys.platform == "darwin" else 1024), used.ru_utime + used.ru_stime)
"""


def run_both_ways(seed=23):
    bands = [f"{near}" if near == far else f"{near}–{far}" for near, far in DISTANCES]
    heading = ["Whole, % wrong", "Blocks, % wrong", "Ratio", *(f"At {band}" for band in bands), "Interval ratio"]
    print_table([f"{SIDE}³ in blocks of {BLOCK}³", *heading, "Whole, CPU s", "Blocks, CPU s"], both_ways(seed))


def run_large(seed=7, threads=2):
    print_table(["Voxels", "Budget", "Threads", "Peak, GB", "CPU s", "% wrong", "On disk, GB"], large(seed, threads))


def run():
    run_both_ways()
    run_large()
