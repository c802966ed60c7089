"""Large volumes: the cost of a voxel in memory, in blocks and on a cluster, and the error at the blocks' faces.

The peak memory is read as Linux reports it.
"""

import math
import re
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import distributed
import numpy as np
from scipy import ndimage
from skimage import filters

import mottle
from benchmarks.support import specimens
from benchmarks.support.timing import print_table, seconds
from mottle.core.lattice import boxes

SIDE, BLOCK = 192, 64
DISTANCES = (0, 0), (1, 1), (2, 3), (4, 7), (8, 15), (16, 31)
SMALL, CLUSTERED, LARGE = (256, 256, 256), (512, 512, 256), (1024, 512, 512)
BUDGET = "2GB"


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
        wrong, times, widths = [], [], []
        for memory in None, "200MB":
            with tempfile.TemporaryDirectory() as folder:
                start = time.process_time()
                result = mottle.segment(specimen.image, phases, rng=seed, threads=1, memory=memory, workspace=folder)
                times.append(time.process_time() - start)
                assert result.settings.get("block_side") == (memory and BLOCK)
                wrong.append(np.asarray(result.labels) != specimen.truth + 1)
                widths.append(np.mean(result.fractions.high - result.fractions.low))
        whole, cut = (errors.mean() for errors in wrong)
        by_distance = [f"{wrong[1][band].mean() / wrong[0][band].mean():.3f}" for band in bands]
        yield name, 100 * whole, 100 * cut, f"{cut / whole:.3f}", *by_distance, widths[1] / widths[0], *times


def write_scan(path, shape, rng):
    """Blurred pores in 8 bits, as a .npy file. Their structure, which is returned, repeats; the noise does not."""
    truth = specimens.foam(rng, SMALL, 5, 0.25).astype(np.uint8)
    clean = 80 + 80 * ndimage.gaussian_filter(truth.astype(np.float32), 1, mode="wrap")
    scan = np.lib.format.open_memmap(path, "w+", np.uint8, shape)
    for _, _, window in boxes(shape, SMALL[0], 0):
        scan[window] = (clean + 15 * rng.standard_normal(SMALL, np.float32)).round().clip(0, 255)
    return truth


def segment_scan(path, truth, workers=0):
    """Wall and CPU seconds, and the share of wrong voxels. `workers` are a cluster's processes, of one thread each."""
    with ExitStack() as stack:
        keywords = {"phases": 2, "rng": 0, "memory": BUDGET, "workspace": path.parent / f"work-{workers}"}
        if workers:
            cluster = distributed.LocalCluster(n_workers=workers, threads_per_worker=1, dashboard_address=None)
            keywords["scheduler"] = stack.enter_context(cluster)
        mottle.segment(np.load(path, "r")[:256, :16, :64], **keywords)  # loads the kernels
        start = time.perf_counter(), time.process_time()
        result = mottle.segment(path, **keywords)
        wall, cpu = time.perf_counter() - start[0], time.process_time() - start[1]
    windows = [window for _, _, window in boxes(result.labels.shape, SMALL[0], 0)]
    return wall, cpu, np.mean([np.mean(np.asarray(result.labels[window]) != truth + 1) for window in windows])


def with_peak(path, truth):
    """For a process of its own. Its peak in `getrusage` would be that of the process that started it."""
    found = segment_scan(path, truth)
    return *found, 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def filter_and_threshold(scan):
    smooth = ndimage.gaussian_filter(scan.astype(float), 1)
    return np.digitize(smooth, filters.threshold_multiotsu(smooth, 2))


def sizes(seed):
    first = None
    for shape in SMALL, LARGE:
        with tempfile.TemporaryDirectory() as folder, ProcessPoolExecutor(1, get_context("spawn")) as pool:
            path = Path(folder, "scan.npy")
            truth = write_scan(path, shape, np.random.default_rng(seed))
            wall, cpu, wrong, peak = pool.submit(with_peak, path, truth).result()
            each, stored = wall / math.prod(shape), sum(file.stat().st_size for file in Path(folder).glob("*/**/*"))
            first = first or (each, seconds(partial(filter_and_threshold, np.load(path))) / math.prod(shape))
        costs = 1e9 * each, each / first[0], each / first[1]
        yield "×".join(map(str, shape)), wall, cpu, *costs, peak / 1e9, stored / 1e9, f"{wrong:.2%}"


def cluster_row(seed):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "scan.npy")
        truth = write_scan(path, CLUSTERED, np.random.default_rng(seed))
        one, two = (segment_scan(path, truth, workers)[0] for workers in (1, 2))
    return "×".join(map(str, CLUSTERED)), one, two, one / two


def run_sizes(seed):
    heading = "Voxels", "Wall, s", "CPU, s", "ns a voxel", "Over the first", "Over filter and Otsu", "Peak, GB"
    print_table([*heading, "On disk, GB", "Error"], sizes(seed))


def run_cluster(seed):
    print_table(["Voxels", "One worker, s", "Two workers, s", "Gain"], [cluster_row(seed)])


def run_both_ways(seed):
    bands = [f"{near}" if near == far else f"{near}–{far}" for near, far in DISTANCES]
    heading = ["Whole, % wrong", "Blocks, % wrong", "Ratio", *(f"At {band}" for band in bands), "Interval ratio"]
    print_table([f"{SIDE}³ in blocks of {BLOCK}³", *heading, "Whole, CPU s", "Blocks, CPU s"], both_ways(seed))


def run(seed=23):
    run_sizes(seed)
    run_cluster(seed)
    run_both_ways(seed)
