"""Score folders of images with masks, each image alone, beside a Gaussian filter and Otsu's threshold.

A folder holds pairs NAME_image.* and NAME_truth.*. A mask counts its phases from 0, and is 255 where it does not know.
Classes are matched to the mask's in the way that suits each method best.
"""

from pathlib import Path

import numpy as np
from scipy import ndimage, optimize
from skimage import filters

import mottle
from benchmarks.support.micrographs import IGNORED
from benchmarks.support.timing import print_table


def pairs(folder):
    for path in sorted(Path(folder).glob("*_image.*")):
        (mask,) = path.parent.glob(path.name.rpartition("_image.")[0] + "_truth.*")
        yield mottle.read_image(path), np.asarray(mottle.read_image(mask).data)


def otsu(image, phases):
    values = np.asarray(image.data, float)
    smooth = ndimage.gaussian_filter(values if image.channel_axis is None else values.mean(image.channel_axis), 1)
    return 1 + np.digitize(smooth, filters.threshold_multiotsu(smooth, phases))


def matched(labels, truth, phases):
    """The error, and the row of the result that stands for each of the mask's phases. Unlabelled pixels are wrong."""
    table = np.bincount(truth * (phases + 1) + labels, minlength=phases * (phases + 1)).reshape(phases, -1)[:, 1:]
    true, rows = optimize.linear_sum_assignment(table, maximize=True)
    return 1 - table[true, rows].sum() / truth.size, rows


def score(image, mask):
    known = mask != IGNORED
    _, truth, counts = np.unique(mask[known], return_inverse=True, return_counts=True)
    result = mottle.segment(image, len(counts), rng=0)
    error, rows = matched(np.asarray(result.labels)[known], truth, len(counts))
    low, high, shares = result.fractions.low[rows], result.fractions.high[rows], counts / counts.sum()
    peer = matched(otsu(image, len(counts))[known], truth, len(counts))[0]
    return error, peer, np.mean((low <= shares) & (shares <= high)), np.mean(high - low) / 2, result.verdict == "sound"


def row(folder):
    scores = [score(*pair) for pair in pairs(folder)]
    if not scores:
        raise SystemExit(f"{folder} has no pair of NAME_image and NAME_truth files")
    errors, peers, held, halves, sound = np.array(scores).T
    shares = f"{errors.mean():.1%}", f"{peers.mean():.1%}", f"{errors.mean() / peers.mean():.2f}", f"{held.mean():.0%}"
    return Path(folder).name, len(scores), *shares, f"{100 * np.median(halves):.1f}", int(sound.sum())


def run(*folders):
    print_table(("Set", "Images", "Error", "Otsu", "Ratio", "Held", "Half-width, points", "Sound"), map(row, folders))
