"""Segmentation by texture: the pyramid against one resolution, against a random forest, and how honest its doubt is.

The real mosaics are cut from scikit-image's photographs of brick, grass and gravel. To score Outex_US_00000 too, set
OUTEX to a folder of its mosaics, named *_image.png, and their one mask, all_truth.png.
Times are CPU time on one thread.
"""

import os
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import skimage
from scipy import ndimage, optimize
from sklearn.ensemble import RandomForestClassifier
from threadpoolctl import threadpool_limits

import mottle
from benchmarks.support.specimens import blobs
from benchmarks.support.timing import print_table
from mottle import gmrf

MOSAICS = 6


@dataclass(frozen=True)
class Mosaic:
    image: np.ndarray
    truth: np.ndarray
    paint: np.ndarray | None = None
    fields: list | None = None

    def options(self, given):
        choices = {"paint": {"scribbles": self.paint}, "fields": {"textures": self.fields}}
        return choices.get(given, {"classes": self.truth.max() + 1})

    def truth_for(self, labels, given):
        """The true labels from 1. Classes that were found, not given, are matched one to one first."""
        if given != "number":
            return self.truth + 1
        table = np.zeros((self.truth.max() + 1,) * 2)
        np.add.at(table, (self.truth, labels - 1), 1)
        return optimize.linear_sum_assignment(table, maximize=True)[1][self.truth] + 1


def composed(rng, textures, size, fields=None):
    """Textures of one mean and variance in rounded regions, with four dabs of paint on each."""
    shape = textures[0].shape
    truth, paint = blobs(rng, shape, size, len(textures)), np.zeros(shape, np.uint8)
    radius = 10 if len(shape) == 2 else 4
    for k in np.unique(truth):
        depth = ndimage.distance_transform_edt(truth == k)
        for centre in rng.choice(np.argwhere(depth > min(radius, depth.max() / 2)), 4):
            paint[(radius >= np.linalg.norm(np.indices(shape).T - centre, axis=-1).T) & (truth == k)] = k + 1
    image = np.choose(truth, textures if fields else [(one - one.mean()) / one.std() for one in textures])
    return Mosaic(image, truth, paint, fields)


def generated(rng, shape=(512, 512), classes=4, size=45):
    offsets, fields = gmrf.neighbours(2, len(shape)), []
    for weights in rng.laplace(size=(classes, len(offsets))):
        theta = dict(zip(offsets, 0.48 * weights / np.abs(weights).sum(), strict=True))
        fields.append(gmrf.GMRF(theta, 1 / gmrf.GMRF(theta).covariance().flat[0]))
    return composed(rng, [field.sample(shape, rng) for field in fields], size, fields)


def twins(rng):
    fields = gmrf.GMRF({(0, 1): 0.22, (1, 0): 0.22}).twins()
    return composed(rng, [field.sample((512, 512), rng) for field in fields], 45, fields)


def photographed(rng):
    pictures = skimage.data.brick(), skimage.data.grass(), skimage.data.gravel()
    return composed(rng, [np.rot90(picture, rng.integers(4)).astype(float) for picture in pictures], 45)


def outex(folder):
    truth = mottle.read_image(folder / "all_truth.png").data
    return [Mosaic(mottle.read_image(path).data, truth) for path in sorted(folder.glob("*_image.png"))]


def measured(mosaics, given, **options):
    """The mean time, the error made and stated, and how many of the fractions' intervals held the truth."""
    times, made, stated, held = [], [], [], []
    for mosaic in mosaics:
        start = time.process_time()
        result = mottle.segment_texture(mosaic.image, **mosaic.options(given), **options, rng=0, threads=1)
        times.append(time.process_time() - start)
        truth = mosaic.truth_for(result.labels, given)
        shares = np.array([np.mean(truth == phase.label) for phase in result.phases])
        made.append(np.mean(result.labels != truth))
        stated.append(1 - result.probabilities.max(0).mean())
        held += list((result.fractions.low <= shares) & (shares <= result.fractions.high))
    return float(np.mean(times)), f"{np.mean(made):.1%}", f"{np.mean(stated):.1%}", f"{sum(held)} of {len(held)}"


def forest(mosaics):
    """A filter bank and a random forest on the painted pixels, as in ilastik and Trainable Weka."""
    start, errors = time.process_time(), []
    for mosaic in mosaics:
        bank = skimage.feature.multiscale_basic_features(mosaic.image.astype(np.float32), sigma_max=8)
        bank, paint = bank.reshape(mosaic.image.size, -1), mosaic.paint.ravel()
        trees = RandomForestClassifier(50, max_depth=12, random_state=0).fit(bank[paint > 0], paint[paint > 0])
        errors.append(np.mean(trees.predict(bank) != mosaic.truth.ravel() + 1))
    return (time.process_time() - start) / len(mosaics), f"{np.mean(errors):.1%}", "", ""


def pyramid_row(name, mosaics, given, method):
    pyramid, flat = (measured(mosaics, given, method=method, levels=levels) for levels in (None, 0))
    return name, given, method, *pyramid[:2], *flat[:2], flat[0] / pyramid[0]


def accuracy_rows(sets):
    for name, mosaics in sets.items():
        for given in ["number"] + ["paint"] * (name != "Outex") + ["fields"] * bool(mosaics[0].fields):
            yield name, given, *measured(mosaics, given)
        if name in ("generated", "real"):
            yield name, "paint, random forest", *forest(mosaics)


def run(seed=2024):
    rng = np.random.default_rng(seed)
    makers = {"generated": generated, "real": photographed, "twins": twins}
    sets = {name: [make(rng) for _ in range(MOSAICS)] for name, make in makers.items()}
    sets["96³ volumes"] = [generated(rng, (96, 96, 96), 3, 14) for _ in range(3)]
    if "OUTEX" in os.environ:
        sets["Outex"] = outex(Path(os.environ["OUTEX"]))
    measured(sets["real"][:1], "number")  # compiles
    cases = [(name, "paint", "rich") for name in ("generated", "real")]
    cases += [("generated", "fields", "gmrf"), ("real", "paint", "gmrf")]
    with threadpool_limits(1):
        heading = ["Mosaics", "Given", "Method", "Pyramid, s", "error", "One resolution, s", "error", "Speed-up"]
        print_table(heading, (pyramid_row(name, sets[name], *rest) for name, *rest in cases))
        print_table(
            ["Mosaics", "Given", "Time, s", "Error", "Stated error", "Intervals that held"], accuracy_rows(sets)
        )
