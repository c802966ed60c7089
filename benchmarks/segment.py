"""The whole of `segment`, with nothing tuned, from Python and from the command.

The peer is one graph cut that is given the true levels and noise. It is left out where it would take minutes.
"""

import os
import subprocess
import sys
import tempfile
import tracemalloc
from pathlib import Path

import numpy as np
import tifffile

import mottle
from benchmarks.support import peers, specimens
from benchmarks.support.timing import print_table, seconds

_LARGEST_CUT = 2**21
CASES = [
    *({"shape": (side,) * 2} for side in (64, 512, 2048)),
    *({"shape": (side,) * 3} for side in (64, 128)),
    *({"shape": shape, "blur": 1} for shape in ((512, 512), (128,) * 3)),
    *({"phases": phases} for phases in (2, 6, 16)),
    {"channels": 3},
    {"masked": True},
    {"shape": (64, 64), "count": 100},
]


def picture(rng, shape, phases=3, blur=0):
    return specimens.picture(specimens.blobs(rng, shape, 4, phases), rng, 0.2 if blur else 0.6, blur=blur)


def command_seconds(images, mask=None, phases=3, channels=1, environment=None):
    """It includes start-up, reading, all the measurements, the report and writing."""
    with tempfile.TemporaryDirectory() as folder:
        words = [
            sys.executable,
            "-m",
            "mottle",
            "segment",
            "--quiet",
            "--phases",
            str(phases),
            "--out",
            f"{folder}/out",
        ]
        words += ["--channel-axis", "0"] * (channels > 1)
        for n, image in enumerate(images):
            tifffile.imwrite(Path(folder, f"{n}.tif"), image, photometric="minisblack")
            words.append(f"{folder}/{n}.tif")
        if mask is not None:
            tifffile.imwrite(Path(folder, "mask.tif"), mask.astype(np.uint8))
            words += ["--mask", f"{folder}/mask.tif"]
        return seconds(lambda: subprocess.run(words, check=True, capture_output=True, env=environment), 1)


def row(shape=(512, 512), phases=3, blur=0, channels=1, masked=False, count=1):
    rng, found = np.random.default_rng(0), {}
    made = [picture(rng, shape, phases, blur) for _ in range(count)]
    images = [specimen.image for specimen in made]
    if channels > 1:
        images = [
            (specimen.truth + rng.normal(0, 0.6 * channels**0.5, (channels, *shape))).astype(np.float32)
            for specimen in made
        ]
    mask = np.hypot(*np.indices(shape) - shape[0] / 2) < shape[0] / 2 if masked else None
    keywords = {"mask": [mask] * count, "channel_axis": 0 if channels > 1 else None, "rng": 0}
    greys = [image.mean(0) if channels > 1 else image for image in images]
    variance, beta = np.var(greys[0] - made[0].truth), 2.4 / len(shape)

    def cut():
        found["cut"] = [peers.graph_cut(grey, range(phases), variance, beta) for grey in greys]

    def ours():
        found["ours"] = [result.labels for result in mottle.segment_jointly(images, phases, **keywords)]

    def error(name):
        wrong = [
            (labels != specimen.truth + 1)[... if mask is None else mask]
            for specimen, labels in zip(made, found[name], strict=True)
        ]
        return f"{np.mean(wrong):.1%}"

    notes = [f"{count} images"] * (count > 1) + ["blurred"] * bool(blur) + [f"{channels} channels"] * (channels > 1)
    name = ", ".join([f"{shape[0]}{'²³'[len(shape) - 2]}", f"{phases} phases", *notes, *["masked"] * masked])
    timings = seconds(ours, 1), command_seconds(images, mask, phases, channels), error("ours")
    return name, *timings, *((seconds(cut, 1), error("cut")) if greys[0].size <= _LARGEST_CUT else ("", ""))


def scaling_row(shape, blur):
    image = picture(np.random.default_rng(0), shape, blur=blur).image
    one, two = (seconds(lambda n=n: mottle.segment(image, 3, rng=0, threads=n), 1) for n in (1, 2))
    tracemalloc.start()
    mottle.segment(image, 3, rng=0, options=mottle.Options(sweeps=16))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return "×".join(map(str, shape)) + ", blurred" * bool(blur), one, two, one / two, peak / image.size


def start_up_row():
    images = [picture(np.random.default_rng(0), (64, 64)).image]
    with tempfile.TemporaryDirectory() as cache:
        runs = [command_seconds(images, environment=os.environ | {"NUMBA_CACHE_DIR": cache}) for _ in range(2)]
    return seconds(lambda: subprocess.run([sys.executable, "-m", "mottle", "--help"], capture_output=True)), *runs


def run():
    print_table(["--help, s", "First run on 64², s", "Later runs, s"], [start_up_row()])
    row(shape=(32, 32))  # compiles, and fills the disk cache
    print_table(["Input", "Python, s", "Command, s", "Error", "Graph cut, s", "Its error"], (row(**c) for c in CASES))
    heading = "Input", "1 thread, s", "2 threads, s", "Gain", "Peak bytes a pixel"
    print_table(heading, (scaling_row(*case) for case in (((4096, 4096), 0), ((200,) * 3, 1))))
