"""Painting: the error and the time from a stroke to its preview, beside a filter bank with a random forest.

The forest is the method of ilastik and Trainable Weka. Both keep their features. Times are CPU time on one thread.
"""

import sys
import time
from pathlib import Path

import numpy as np
import skimage
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import mottle
from benchmarks.support.timing import print_table

sys.path.append(str(Path(__file__).parents[1] / "tests"))
from paintings import corrected, dabs, error, rock


class Forest:
    def __init__(self, image):
        self.bank = skimage.feature.multiscale_basic_features(image, sigma_max=8)

    def paint(self, strokes):
        trees = RandomForestClassifier(50, max_depth=12, random_state=0)
        trees.fit(self.bank[strokes > 0], strokes[strokes > 0])
        return trees.predict(self.bank.reshape(strokes.size, -1)).reshape(strokes.shape)


def timed(job):
    start = time.process_time()
    return job(), time.process_time() - start


def session(painter, truth, seed):
    """The errors after four dabs a phase and after four rounds of six corrections, and the first and last times."""
    strokes, errors, times = dabs(truth, seed), [], []
    for _ in range(5):
        labels, seconds = timed(lambda: painter.paint(strokes))  # noqa: B023
        errors.append(error(labels, truth))
        times.append(seconds)
        strokes = corrected(strokes, labels, truth)
    return errors[0], errors[-1], times[0], times[-1]


def image_rows(first_seed):
    for name, make in ("mottle", lambda image: mottle.Painter(image, threads=1)), ("Random forest", Forest):
        runs = []
        for seed in first_seed, first_seed + 1:
            image, truth = rock(seed, (1024, 1024), 20)
            painter, seconds = timed(lambda: make(image))  # noqa: B023
            runs.append([seconds, *session(painter, truth, seed)])
        features, first, last, *times = np.mean(runs, 0).tolist()
        yield "1024²", name, features, *times, f"{first:.1%}", f"{last:.1%}"


def volume_row(seed):
    volume, truth = (np.tile(part, (2, 2, 2)) for part in rock(seed, (128, 128, 128), 12))
    painter, seconds = timed(lambda: mottle.Painter(volume, threads=1))
    strokes, errors, times = np.zeros_like(truth), [], []
    strokes[100] = dabs(truth[100])
    for index in 100, 40, 100, 40, 100:
        labels, spent = timed(lambda: painter.paint(strokes, index))  # noqa: B023
        errors.append(error(labels, truth[index]))
        times.append(spent)
        strokes[index] = corrected(strokes[index], labels, truth[index])
    return "A slice of 256³", "mottle", seconds, times[0], times[-1], f"{errors[0]:.1%}", f"{errors[-1]:.1%}"


def run(seed=0):
    mottle.Painter(rock()[0]).paint(dabs(rock()[1]))  # compiles
    with threadpool_limits(1):
        heading = ["Image", "Method", "Features, s", "First strokes, s", "Corrected, s", "First error", "Corrected"]
        print_table(heading, [*image_rows(seed), volume_row(seed)])
